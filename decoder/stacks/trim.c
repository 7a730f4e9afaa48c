#include "decoder/stacks/trim.h"

#include "decoder/stacks/interpreter.h"
#include "decoder/stacks/runtime.h"

enum {
	/* A stripped library's wrapper may reach malloc through this many unnamed helpers. */
	MOST_UNNAMED_HELPERS = 2
};

static bool is_wrapper(struct hs_stacks *stacks, const struct hs_frame *frame)
{
	if (!frame->function)
		return false;

	/* A script's function is no common wrapper, though it may have the name of one. */
	bool added, is_native = !hs_frame_language(frame);
	struct hs_wrappers wrappers = stacks->wrappers;
	wrappers.common &= is_native;
	uint64_t *known = hs_hash_map_put(&stacks->is_wrapper_by_function,
	                                  (uintptr_t)frame->function * 2 + is_native, &added);
	if (added)
		*known = hs_is_wrapper(&wrappers, frame->function,
		                       hs_frame_short_name(stacks, frame));
	return *known || hs_is_wrappers_file(&stacks->wrappers, frame->file);
}

/* Moves past the next frame if it is a wrapper, or past the unnamed helpers of one and itself. */
static bool skip_wrapper(struct hs_stacks *stacks, struct hs_frame_cursor *cursor,
                         struct hs_frame *wrapper)
{
	struct hs_frame_cursor ahead = *cursor;
	struct hs_frame frame;
	if (!hs_frame_next(stacks, &ahead, &frame))
		return false;

	const char *module = frame.module;
	for (size_t i = 0; i < MOST_UNNAMED_HELPERS && !frame.function; i++) {
		if (!hs_frame_next(stacks, &ahead, &frame) || frame.module != module)
			return false;
	}
	/* The outermost frame stays, so that something is left to charge. */
	if (!is_wrapper(stacks, &frame) || hs_stack_is_root(ahead.stack))
		return false;
	*cursor = ahead;
	*wrapper = frame;
	return true;
}

static bool folds_interpreter(const struct hs_stacks *stacks, uint32_t stack)
{
	return stacks->wrappers.common && hs_stack_is_interpreted(stacks, stack);
}

static struct hs_frame_cursor skip_wrappers(struct hs_stacks *stacks, uint32_t stack,
                                            struct hs_frame *outermost)
{
	struct hs_frame_cursor cursor = hs_all_frames_of(stack);
	/* What the C runtime keeps for itself must not become one site with a script's blocks. */
	bool has_script = folds_interpreter(stacks, stack) && !hs_runtime_label(stacks, stack);
	do {
		if (has_script)
			hs_skip_to_script(stacks, &cursor);
	} while (hs_wrappers_any(&stacks->wrappers) && skip_wrapper(stacks, &cursor, outermost));
	return cursor;
}

void hs_wrappers_read_ahead(struct hs_stacks *stacks, uint32_t stack)
{
	if (!hs_wrappers_any(&stacks->wrappers) || hs_stack_is_root(stack))
		return;
	const struct hs_module *module =
		hs_location_get(stacks, hs_stack_location(stacks, stack)).module;
	if (module && module->symbols)
		hs_symbol_module_read_ahead(module->symbols);
}

struct hs_frame_cursor hs_frames_of(struct hs_stacks *stacks, uint32_t stack)
{
	struct hs_frame skipped;
	return skip_wrappers(stacks, stack, &skipped);
}

/* One line of a script has many native stacks: each instruction calls from a place of its own. */
static uint64_t script_site_key(struct hs_stacks *stacks, struct hs_frame_cursor caller)
{
	uint64_t key = hs_mix(hs_pair_key(hs_stack_location(stacks, caller.stack), caller.index));
	uint32_t stack = hs_stack_parent(stacks, caller.stack);
	for (; !hs_stack_is_root(stack); stack = hs_stack_parent(stacks, stack)) {
		if (!hs_stack_is_interpreters(stacks, stack))
			key = hs_mix(key ^ hs_stack_location(stacks, stack));
	}
	return hs_mix(key ^ stack);
}

uint64_t hs_site_key(struct hs_stacks *stacks, uint32_t stack)
{
	const struct hs_frame_cursor caller = hs_frames_of(stacks, stack);
	return folds_interpreter(stacks, caller.stack) ? script_site_key(stacks, caller)
	                                               : hs_pair_key(caller.stack, caller.index);
}

struct hs_frame hs_allocating_frame(struct hs_stacks *stacks, uint32_t stack)
{
	return hs_frame_at(stacks, hs_frames_of(stacks, stack));
}

struct hs_frame hs_calling_frame(struct hs_stacks *stacks, uint32_t location)
{
	struct hs_frame frame = hs_location_frame(stacks, location, 0);
	for (size_t i = 1; frame.inlined && is_wrapper(stacks, &frame); i++)
		frame = hs_location_frame(stacks, location, i);
	return frame;
}

/* The innermost named function of an extension before `end`; all zeroes if there is none. */
static struct hs_frame extensions_frame(struct hs_stacks *stacks, uint32_t stack, uint32_t end)
{
	struct hs_frame frame;
	struct hs_frame_cursor at = hs_all_frames_of(hs_runtime_caller(stacks, stack));
	while (hs_stack_depth(stacks, at.stack) > hs_stack_depth(stacks, end)) {
		if (hs_stack_is_interpreters(stacks, at.stack))
			at = hs_all_frames_of(hs_stack_parent(stacks, at.stack));
		else if (hs_frame_next(stacks, &at, &frame) && frame.function &&
		         !is_wrapper(stacks, &frame))
			return frame;
	}
	return (struct hs_frame){ 0 };
}

struct hs_frame hs_skipped_frame(struct hs_stacks *stacks, uint32_t stack)
{
	struct hs_frame skipped = { 0 };
	uint32_t charged = skip_wrappers(stacks, stack, &skipped).stack;
	if (!skipped.function && hs_stack_is_interpreted(stacks, stack))
		return extensions_frame(stacks, stack, charged);
	return skipped;
}

bool hs_frame_is_main(const struct hs_frame *frame)
{
	return frame->function && strcmp(frame->function, "main") == 0 && !hs_frame_language(frame);
}

void hs_fold_interpreter(struct hs_stacks *stacks, uint32_t left, struct hs_frame_cursor *cursor)
{
	/* A coroutine library hides the script that started a stack, but not the interpreter. */
	if (!stacks->wrappers.common || !stacks->has_scripts ||
	    (!hs_stack_is_interpreted(stacks, left) && hs_stack_is_interpreters(stacks, left)))
		return;
	while (!hs_stack_is_root(cursor->stack) &&
	       hs_stack_is_interpreters(stacks, cursor->stack)) {
		uint32_t location = hs_stack_location(stacks, cursor->stack);
		uint32_t caller = hs_stack_parent(stacks, cursor->stack);
		/* Names are looked up only outside the script, where main() can be. */
		const char *function = hs_stack_is_interpreted(stacks, caller)
		                               ? NULL
		                               : hs_location_function(stacks, location);
		bool is_main = function && strcmp(function, "main") == 0;
		*cursor = hs_all_frames_of(is_main ? HS_STACK_WHOLE : caller);
	}
}

bool hs_frame_next_folded(struct hs_stacks *stacks, struct hs_frame_cursor *cursor,
                          struct hs_frame *frame)
{
	uint32_t left = cursor->stack;
	if (!hs_frame_next(stacks, cursor, frame))
		return false;
	hs_fold_interpreter(stacks, left, cursor);
	return true;
}

bool hs_frame_next_shown(struct hs_stacks *stacks, struct hs_frame_cursor *cursor,
                         struct hs_frame_cursor *shown)
{
	struct hs_frame frame;
	do {
		*shown = *cursor;
		if (!hs_frame_next_folded(stacks, cursor, &frame))
			return false;
		/* Asking about main() first saves reading libc's debug file for its caller. */
		if (hs_frame_is_main(&frame) || hs_is_at_startup(stacks, *cursor))
			*cursor = hs_all_frames_of(HS_STACK_WHOLE);
	} while (stacks->wrappers.common && hs_frame_is_glue(stacks, &frame));
	return true;
}
