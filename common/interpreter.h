/*
 * common/interpreter.h: an interpreter's frames in a trace.
 *
 * Such a frame stands in a stack where a return address would. It names a code object by its
 * address and an instruction in it. As with a module, a note says what lies at that address, and
 * holds until another note says otherwise.
 */
#pragma once

#include "common/fields.h"

/* The values of these three are part of the trace format. */

enum hs_language {
	HS_LANGUAGE_PYTHON = 1,
};

enum hs_line_format {
	HS_LINES_CPYTHON_3_9 = 1,
	HS_LINES_CPYTHON_3_10 = 2,
	HS_LINES_CPYTHON_3_11 = 3, /* And later. */
};

enum hs_interpreter_status {
	HS_INTERPRETER_READ = 0,
	HS_INTERPRETER_UNKNOWN_VERSION = 1,
	HS_INTERPRETER_UNKNOWN_BUILD = 2,
};

struct hs_interpreter_note {
	uint32_t language;
	uint32_t status;
	uint32_t major_version; /* Both are 0 if the version is not known. */
	uint32_t minor_version;
	bool pools_objects; /* It carves small objects out of mappings of its own. */
};

/* A line table that one note cannot hold comes in parts, in order and with no other between. */
struct hs_code_note {
	uint64_t address;
	uint32_t language;
	struct hs_text name;
	struct hs_text file;
	uint32_t first_line;
	uint32_t line_format;
	uint32_t table_bytes;
	uint32_t part_offset;
	struct hs_text part;
};

void hs_interpreter_note_fields(struct hs_fields *fields, struct hs_interpreter_note *note);
void hs_code_note_fields(struct hs_fields *fields, struct hs_code_note *note);

enum {
	HS_POSITION_BITS = 18,
	/* A position is one more than an instruction's index, or 0 before the first one. */
	HS_POSITION_UNKNOWN = (1 << HS_POSITION_BITS) - 1,
	HS_CODE_ALIGNMENT = 8,
};

/* No return address has this bit. */
#define HS_INTERPRETED_FRAME_BIT ((uint64_t)1 << 63)

HS_INLINE uint64_t hs_interpreted_frame(uint64_t code, uint64_t position)
{
	return HS_INTERPRETED_FRAME_BIT | code / HS_CODE_ALIGNMENT << HS_POSITION_BITS |
	       HS_MIN(position, (uint64_t)HS_POSITION_UNKNOWN);
}

HS_INLINE bool hs_is_interpreted_frame(uint64_t frame)
{
	return frame & HS_INTERPRETED_FRAME_BIT;
}

HS_INLINE uint64_t hs_interpreted_code(uint64_t frame)
{
	return ((frame & ~HS_INTERPRETED_FRAME_BIT) >> HS_POSITION_BITS) * HS_CODE_ALIGNMENT;
}

HS_INLINE uint32_t hs_interpreted_position(uint64_t frame)
{
	return frame & HS_POSITION_UNKNOWN;
}
