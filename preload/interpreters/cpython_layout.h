/*
 * preload/interpreters/cpython_layout.h: where each version of CPython keeps what is read of it.
 *
 * All are offsets in bytes, for a 64-bit build with the GIL. The comments give CPython's names.
 */
#pragma once

#include "common/interpreter.h"
#include "preload/base/symbols.h"

/* These have never changed. */
enum {
	HS_PY_OBJECT_REFERENCES = 0,
	HS_PY_OBJECT_TYPE = 8,
	HS_PY_OBJECT_SIZE = 16, /* Of a string or of bytes. */
	HS_PY_STRING_STATE = 32,
	HS_PY_BYTES_DATA = 32,
	HS_PY_TYPE_NAME = 24,
	HS_PY_TYPE_BASIC_SIZE = 32,
	HS_PY_TYPE_DEALLOC = 48,
};

/* What a version lacks is 0. */
struct hs_cpython_layout {
	enum hs_line_format line_format;
	uint16_t finalizing_thread; /* _PyRuntime._finalizing */

	struct {
		uint16_t id;
		uint16_t frame;
		uint16_t cframe;
	} thread;
	/* Each call of the interpreter's loop has one of these on the native stack. */
	struct {
		uint16_t frame;
		uint16_t previous;
	} cframe;
	struct {
		uint16_t previous;
		uint16_t code;
		uint16_t instruction; /* f_lasti, prev_instr or instr_ptr */
		uint16_t owner;
		uint16_t is_entry;
	} frame;
	struct {
		uint16_t basic_size;
		uint16_t name; /* co_qualname, where there is one. */
		uint16_t file;
		uint16_t first_line;
		uint16_t line_table;
		uint16_t first_traceable;
		uint16_t instructions;
	} code;
	struct {
		uint16_t ascii_bytes;   /* sizeof(PyASCIIObject) */
		uint16_t compact_bytes; /* sizeof(PyCompactUnicodeObject) */
	} string;
};

/* As PY_VERSION_HEX; 0 for one before 3.9. It reads nothing that needs relocation. */
uint32_t hs_cpython_version(const struct hs_dynamic_symbols *module);

/* `runtime` is _PyRuntime and `code_type` is PyCode_Type. The module must be relocated. */
enum hs_interpreter_status hs_cpython_layout_find(const struct hs_dynamic_symbols *module,
                                                  uint64_t runtime, uint64_t code_type,
                                                  struct hs_cpython_layout *layout);
