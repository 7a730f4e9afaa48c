#include "decoder/stacks/trim.h"

#include "decoder/stacks/runtime.h"

enum {
	/* A stripped library's wrapper may reach malloc through this many unnamed helpers. */
	MOST_UNNAMED_HELPERS = 2
};

static bool is_wrapper(struct hs_stacks *stacks, const struct hs_frame *frame)
{
	if (!frame->function)
		return false;

	bool added;
	uint64_t *known = hs_hash_map_put(&stacks->is_wrapper_by_function,
	                                  (uintptr_t)frame->function, &added);
	if (added)
		*known = hs_is_wrapper(&stacks->wrappers, frame->function,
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

static struct hs_frame_cursor skip_wrappers(struct hs_stacks *stacks, uint32_t stack,
                                            struct hs_frame *outermost)
{
	struct hs_frame_cursor cursor = hs_all_frames_of(stack);
	while (hs_wrappers_any(&stacks->wrappers) && skip_wrapper(stacks, &cursor, outermost))
		continue;
	return cursor;
}

struct hs_frame_cursor hs_frames_of(struct hs_stacks *stacks, uint32_t stack)
{
	struct hs_frame skipped;
	return skip_wrappers(stacks, stack, &skipped);
}

uint64_t hs_site_key(struct hs_stacks *stacks, uint32_t stack)
{
	const struct hs_frame_cursor caller = hs_frames_of(stacks, stack);
	return hs_pair_key(caller.stack, caller.index);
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

struct hs_frame hs_skipped_frame(struct hs_stacks *stacks, uint32_t stack)
{
	struct hs_frame skipped = { 0 };
	skip_wrappers(stacks, stack, &skipped);
	return skipped;
}

bool hs_frame_is_main(const struct hs_frame *frame)
{
	return frame->function && strcmp(frame->function, "main") == 0;
}

bool hs_frame_next_shown(struct hs_stacks *stacks, struct hs_frame_cursor *cursor,
                         struct hs_frame_cursor *shown)
{
	struct hs_frame frame;
	do {
		*shown = *cursor;
		if (!hs_frame_next(stacks, cursor, &frame))
			return false;
		/* Asking about main() first saves reading libc's debug file for its caller. */
		if (hs_frame_is_main(&frame) || hs_is_at_startup(stacks, *cursor))
			*cursor = hs_all_frames_of(HS_STACK_WHOLE);
	} while (stacks->wrappers.common && hs_frame_is_glue(stacks, &frame));
	return true;
}
