/*
 * decoder/stacks/stacks.h: the store of modules, frames and stacks.
 *
 * A location is one physical frame: a call, after the calls that were inlined there. It is either a
 * return address in a module, which is named when a name is first asked for, or a list of frames
 * that came with their names, as from an interpreter, an image or a saved report. A stack is its
 * parent and one more location, so the stacks form a tree that grows from the outermost frames.
 *
 * Any number of traces, images and saved reports may share a store. Ids are dense, so figures can
 * be kept in a vector, and a stack's id is above its parent's. Equal strings are equal pointers.
 *
 *	struct hs_frame frame;
 *	struct hs_frame_cursor at = hs_all_frames_of(stack);
 *	while (hs_frame_next(stacks, &at, &frame))
 *		visit(&frame);
 */
#pragma once

#include "common/record.h"
#include "decoder/base/pair_table.h"
#include "decoder/interpreters/language.h"
#include "decoder/stacks/wrappers.h"
#include "decoder/symbols/symbols.h"

enum {
	/* The stacks without frames, one for each enum hs_stack_end, which is also its id. */
	HS_STACK_ROOTS = 3,
	/* Stands for a caller that is not known. It has one frame, of which nothing is known. */
	HS_NO_LOCATION = 0,
	HS_INTERPRETED = 1 << 30,
};

/* A file, or the generated code of one process. The same path and identity make one module. */
struct hs_module {
	uint32_t id;
	const char *path; /* NULL for generated code. */
	enum hs_module_role role;
	struct hs_identity identity;
	uint32_t crc_errno; /* Why there is no CRC. */
	uint32_t segment_count;
	struct hs_segment segments[HS_MODULE_MAX_SEGMENTS];
	struct hs_symbol_module *symbols;
	bool has_locations;
};

/* A return address, less its module's load bias. */
struct hs_location {
	struct hs_module *module; /* NULL if the location is not an address. */
	uint64_t offset;
};

/* What is not known is NULL or 0. */
struct hs_frame {
	const char *function;
	const char *file;
	uint32_t line;
	bool inlined;       /* Into the next frame. */
	const char *module; /* Its path; NULL for generated code; or a language's `module`. */
	uint64_t offset;
};

/* NULL for a native frame. */
static inline const struct hs_language_info *hs_frame_language(const struct hs_frame *frame)
{
	return hs_language_of_module(frame->module);
}

/* Where a location's frames lie among the store's. */
struct hs_frame_span {
	uint32_t first;
	uint32_t count; /* 0 until they are named. */
};

/* What one row of a ranking is: see group.h. */
enum hs_grouping {
	HS_BY_STACK,
	HS_BY_LINE,
	HS_BY_FUNCTION,
};

struct hs_stacks {
	struct hs_symbols *symbols;
	struct hs_wrappers wrappers;
	enum hs_grouping grouping;
	bool groups_full_names; /* Overloads and instances of a template stay apart. */

	HS_VECTOR(struct hs_module *) modules; /* By id. A module never moves. */
	HS_VECTOR(struct hs_frame) frames;
	HS_VECTOR(struct hs_frame_span) span_by_location;
	/* (module, offset), or else a hash of the frames; with HS_INTERPRETED or 0. */
	struct hs_pair_table locations;
	/* (parent, location), with depth * 4 + end, and HS_INTERPRETED if any location has it. */
	struct hs_pair_table nodes;

	HS_VECTOR(uint8_t) function_by_stack; /* Plus one. */
	struct hs_hash_map alias_by_path;     /* The name by which a module was loaded. */
	struct hs_hash_map module_by_symbols;
	struct hs_hash_map short_name_by_function;
	struct hs_hash_map is_wrapper_by_function;
	struct hs_hash_map owner_by_module;
	unsigned references;
	bool owns_symbols;
	bool has_scripts; /* Some location is interpreted. */
};

/* `symbols` must outlive the store. NULL gives it its own, with no options. */
struct hs_stacks *hs_stacks_new(struct hs_symbols *symbols, struct hs_wrappers wrappers);
struct hs_stacks *hs_stacks_ref(struct hs_stacks *stacks);
/* Frees it with the last reference. Takes NULL too. */
void hs_stacks_unref(struct hs_stacks *stacks);

/* Adding. Each of these finds what it is given, or else adds it. */

/* NULL gives NULL. */
const char *hs_stacks_string(struct hs_stacks *stacks, const char *text);
struct hs_module *hs_stacks_module(struct hs_stacks *stacks, const struct hs_module_note *note);
struct hs_module *hs_stacks_generated_code(struct hs_stacks *stacks,
                                           const struct hs_process_record *process);
uint32_t hs_location_id(struct hs_stacks *stacks, struct hs_location location);
/* At least one frame, innermost first. It copies their strings. */
uint32_t hs_location_of_frames(struct hs_stacks *stacks, const struct hs_frame *frames,
                               size_t count);
uint32_t hs_location_interpreted(struct hs_stacks *stacks, const struct hs_language_info *language,
                                 struct hs_text function, struct hs_text file, uint32_t line);

uint32_t hs_stack_child(struct hs_stacks *stacks, uint32_t parent, uint32_t location);

/* Stacks. */

static inline uint32_t hs_stack_count(const struct hs_stacks *stacks)
{
	return (uint32_t)stacks->nodes.pairs.count;
}

static inline bool hs_stack_is_root(uint32_t stack)
{
	return stack < HS_STACK_ROOTS;
}

/* The stack without its innermost frame. A root is its own parent. */
static inline uint32_t hs_stack_parent(const struct hs_stacks *stacks, uint32_t stack)
{
	return stacks->nodes.pairs.items[stack].owner;
}

/* Of the innermost frame; HS_NO_LOCATION for a root. */
static inline uint32_t hs_stack_location(const struct hs_stacks *stacks, uint32_t stack)
{
	return (uint32_t)stacks->nodes.pairs.items[stack].key;
}

/* In locations. */
static inline uint32_t hs_stack_depth(const struct hs_stacks *stacks, uint32_t stack)
{
	return stacks->nodes.pairs.items[stack].extra % HS_INTERPRETED >> 2;
}

/* Whether any of its frames is of an interpreted language. */
static inline bool hs_stack_is_interpreted(const struct hs_stacks *stacks, uint32_t stack)
{
	return stacks->nodes.pairs.items[stack].extra & HS_INTERPRETED;
}

static inline enum hs_stack_end hs_stack_end_of(const struct hs_stacks *stacks, uint32_t stack)
{
	return (enum hs_stack_end)(stacks->nodes.pairs.items[stack].extra & 3);
}

/* The allocation function that the stack calls, which suppressions can name. */
HS_INLINE void hs_stack_set_function(struct hs_stacks *stacks, uint32_t stack,
                                     enum hs_function function)
{
	*hs_vector_at_grown(&stacks->function_by_stack, stack) = (uint8_t)(function + 1);
}

/* HS_FN_LIMIT if it is not known. */
static inline enum hs_function hs_stack_function(const struct hs_stacks *stacks, uint32_t stack)
{
	const bool is_known =
		stack < stacks->function_by_stack.count && stacks->function_by_stack.items[stack];
	return is_known ? stacks->function_by_stack.items[stack] - 1 : HS_FN_LIMIT;
}

/* What is shown for a root: why the stack has no more frames. */
const char *hs_stack_end_label(enum hs_stack_end end);

/* Locations. */

static inline uint32_t hs_location_count(const struct hs_stacks *stacks)
{
	return (uint32_t)stacks->locations.pairs.count;
}

static inline bool hs_location_is_interpreted(const struct hs_stacks *stacks, uint32_t location)
{
	return stacks->locations.pairs.items[location].extra & HS_INTERPRETED;
}

struct hs_location hs_location_get(const struct hs_stacks *stacks, uint32_t location);
/* The path of its module, or NULL. This opens no file. */
const char *hs_location_module(const struct hs_stacks *stacks, uint32_t location);
/* The function of its last frame, or NULL. This seldom needs DWARF. */
const char *hs_location_function(struct hs_stacks *stacks, uint32_t location);

struct hs_frame_span hs_location_name(struct hs_stacks *stacks, uint32_t location);

HS_INLINE struct hs_frame_span hs_location_frames(struct hs_stacks *stacks, uint32_t location)
{
	const struct hs_frame_span span = stacks->span_by_location.items[location];
	return hs_likely(span.count) ? span : hs_location_name(stacks, location);
}

static inline struct hs_frame hs_location_frame(struct hs_stacks *stacks, uint32_t location,
                                                size_t index)
{
	const size_t first = hs_location_frames(stacks, location).first;
	return stacks->frames.items[first + index];
}

/* Frames. */

/* The next frame is number `index` of the innermost location of `stack`. */
struct hs_frame_cursor {
	uint32_t stack;
	uint32_t index;
};

/* Starts at the caller of the allocation function, wrapper or not. */
static inline struct hs_frame_cursor hs_all_frames_of(uint32_t stack)
{
	return (struct hs_frame_cursor){ .stack = stack };
}

/* A dense number for the next frame, whatever stack it is in. There must be one. */
static inline uint32_t hs_frame_id(struct hs_stacks *stacks, struct hs_frame_cursor cursor)
{
	return hs_location_frames(stacks, hs_stack_location(stacks, cursor.stack)).first +
	       cursor.index;
}

/* Moves outwards. False after the last frame, and the cursor is then at a root. */
static inline bool hs_frame_next(struct hs_stacks *stacks, struct hs_frame_cursor *cursor,
                                 struct hs_frame *frame)
{
	if (hs_stack_is_root(cursor->stack))
		return false;
	const struct hs_frame_span span =
		hs_location_frames(stacks, hs_stack_location(stacks, cursor->stack));
	*frame = stacks->frames.items[span.first + cursor->index];
	if (++cursor->index == span.count)
		*cursor = hs_all_frames_of(hs_stack_parent(stacks, cursor->stack));
	return true;
}

/* The next frame, or all zeroes. */
static inline struct hs_frame hs_frame_at(struct hs_stacks *stacks, struct hs_frame_cursor cursor)
{
	struct hs_frame frame = { 0 };
	hs_frame_next(stacks, &cursor, &frame);
	return frame;
}
