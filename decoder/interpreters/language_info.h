/* decoder/interpreters/language_info.h: what must be written to show one more language. */
#pragma once

#include "common/interpreter.h"
#include "decoder/base/vector.h"

/* The instructions before index `end`, from the end of the range before, are on this line. */
struct hs_line_range {
	uint32_t end;
	uint32_t line; /* 0 if they have none. */
};

typedef HS_VECTOR(struct hs_line_range) hs_line_ranges;

struct hs_language_info {
	enum hs_language id;
	const char *name;     /* As JSON has it. */
	const char *module;   /* What its frames have in place of a path. It starts with '['. */
	const char *title;    /* For people. */
	const char *versions; /* Those that the tracer reads. */
	const char *pooled_objects; /* What a trace lacks if objects were pooled, and the remedy. */

	/* Adds the ranges of a table, which is untrusted; none if the format is not known. */
	void (*read_lines)(uint32_t format, struct hs_text table, uint32_t first_line,
	                   hs_line_ranges *ranges);

	/* Whether a file is the interpreter, or comes with it. */
	bool (*owns_module)(const char *path);
	/* Whether a function is the interpreter's, for one that is linked into another program. */
	bool (*owns_function)(const char *name);
	/* Whether a source file in the language is a part of the interpreter. */
	bool (*owns_file)(const char *path);

	/* The end of a source file's path by which people know it. */
	const char *(*short_path)(const char *path);
};
