/* decoder/symbols/types.h: the options and the answers of symbols.h, which its parts share. */
#pragma once

#include "common/note.h"
#include "common/process_record.h"
#include "decoder/base/error.h"
#include "decoder/base/string_pool.h"

/* The strings and the array are borrowed until hs_symbols_free(). All zeroes is valid. */
struct hs_symbol_options {
	const char *const *debug_dirs;
	size_t debug_dir_count;
	const char *sysroot; /* Or NULL. */
	bool trust_build_id;
	struct hs_warner warner;
};

/* About the file at the recorded path (under the sysroot, if it is there). */
enum hs_module_status {
	HS_MODULE_OK,
	HS_MODULE_CHANGED,
	HS_MODULE_MISSING,
	HS_MODULE_UNVERIFIED, /* The trace has no CRC for it. */
};

/* From worst to best. */
enum hs_symbol_quality {
	HS_SYMBOLS_NONE,
	HS_SYMBOLS_EXPORTED,  /* Only the functions that the module exports. */
	HS_SYMBOLS_FUNCTIONS, /* Every function, but no lines. */
	HS_SYMBOLS_LINES,     /* Functions, files, lines and inlined calls. */
};

struct hs_module_verdict {
	enum hs_module_status status;
	bool has_crc_now;
	uint32_t crc32_now;
	enum hs_symbol_quality quality;
	bool packed;             /* The trace carries the names; the rest is as of packing. */
	const char *symbol_file; /* Where the best symbols come from, or NULL. */
	const char *proof;       /* Why that file is trusted: "crc", "build-id" or "debuglink". */
	const char *advice;      /* One sentence on what would get better symbols, or NULL. */
};

/* What is not known is NULL or 0. */
struct hs_source_frame {
	const char *function; /* Demangled and qualified. */
	const char *file;
	uint32_t line;
	bool inlined; /* Into the next frame. */
};

/* Innermost first. There is always at least one, and the last is the only one not inlined. */
struct hs_source_frames {
	const struct hs_source_frame *items;
	size_t count;
};

struct hs_frame_list {
	struct hs_source_frame *items; /* An HS_VECTOR. */
	size_t count;
	size_t capacity;
};

struct hs_variable {
	const char *name;
	const char *file; /* Of its definition, or NULL. */
	uint32_t line;
	uint64_t offset; /* Of its first byte. */
	uint64_t size;
};
