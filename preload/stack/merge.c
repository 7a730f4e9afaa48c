#include "preload/stack/merge.h"

struct merge {
	const struct hs_merge_request *request;
	const struct hs_stack_word *end; /* Of the native words. */
};

/* The first word from `word` on that is a frame, or the end. */
static const struct hs_stack_word *frame_from(const struct merge *merge,
                                              const struct hs_stack_word *word)
{
	while (word < merge->end && !hs_stack_word_is_frame(word))
		word++;
	return word;
}

/* In words from the origin. It wraps around, as the offsets do on a stack that is far off. */
static uint32_t bottom_of(const struct hs_stack_word *frame)
{
	return (uint32_t)frame->offset + frame->sp_distance;
}

/* The native frame, from `from` on, that has the address among its variables; or the end. */
static const struct hs_stack_word *holder_of(const struct merge *merge,
                                             const struct hs_stack_word *from, uint64_t address)
{
	uint32_t offset = (uint32_t)((address - (uintptr_t)merge->request->origin) / 8);
	for (const struct hs_stack_word *frame = frame_from(merge, from), *caller;
	     frame < merge->end; frame = caller) {
		caller = frame_from(merge, frame + 1);
		if (caller < merge->end && (int32_t)(offset - bottom_of(frame)) >= 0 &&
		    (int32_t)(offset - bottom_of(caller)) < 0)
			return frame;
	}
	return merge->end;
}

static const struct hs_stack_word *first_within(const struct merge *merge,
                                                const struct hs_stack_word *from,
                                                struct hs_address_range one,
                                                struct hs_address_range other)
{
	const struct hs_stack_word *frame = frame_from(merge, from);
	while (frame < merge->end && !hs_range_holds(one, hs_stack_word_frame(frame) - 1) &&
	       !hs_range_holds(other, hs_stack_word_frame(frame) - 1))
		frame = frame_from(merge, frame + 1);
	return frame;
}

/* The native frame that runs `frame`. `inner` runs the one before it, and is NULL for the first. */
static const struct hs_stack_word *runner_of(const struct merge *merge,
                                             const struct hs_script_frame *frame,
                                             const struct hs_stack_word *inner)
{
	const struct hs_merge_request *request = merge->request;
	const struct hs_interpreter *interpreter = request->interpreter;
	const struct hs_stack_word *first = request->native->words;
	if (inner && (inner == merge->end || (frame->anchor && frame->anchor == frame[-1].anchor)))
		return inner;

	const struct hs_stack_word *runner =
		frame->anchor ? holder_of(merge, inner ? inner : first, frame->anchor)
			      : first_within(merge, inner ? inner + 1 : first, interpreter->loop,
	                                     interpreter->cold_loop);
	if (runner < merge->end || request->native->end != HS_STACK_WHOLE)
		return runner;

	/* No native frame runs it, as when an extension has made it up for a profiler. */
	return inner ? inner : first_within(merge, first, interpreter->module, interpreter->module);
}

/* These two say whether there was room. */

static bool add_frame(struct hs_cached_stack *merged, uint64_t frame)
{
	if (hs_unlikely(merged->depth == HS_MAX_DEPTH))
		return false;
	merged->words[merged->depth++] =
		(struct hs_stack_word){ .value = frame, .kind = HS_WORD_MERGED };
	return true;
}

static bool add_native(struct hs_cached_stack *merged, const struct hs_stack_word *word,
                       const struct hs_stack_word *end)
{
	for (; word < end; word++) {
		if (hs_stack_word_is_frame(word) && !add_frame(merged, hs_stack_word_frame(word)))
			return false;
	}
	return true;
}

/* Says whether all frames have been added. */
static bool add_all(const struct merge *merge, struct hs_cached_stack *merged)
{
	const struct hs_merge_request *request = merge->request;
	const struct hs_stack_word *next = request->native->words, *runner = NULL;

	for (size_t i = 0; i < request->frame_count; i++) {
		runner = runner_of(merge, &request->frames[i], runner);
		if (!add_native(merged, next, runner) || i == request->max_depth ||
		    !add_frame(merged, request->frames[i].frame))
			return false;
		next = runner;
	}
	return add_native(merged, next, merge->end);
}

void hs_merge_frames(const struct hs_merge_request *request, struct hs_cached_stack *merged)
{
	const struct hs_cached_stack *native = request->native;
	const struct merge merge = { request, native->words + native->word_count };

	*merged = (struct hs_cached_stack){ .function = native->function };
	merged->end = add_all(&merge, merged) ? native->end : HS_STACK_CUT_AT_DEPTH;
	merged->word_count = merged->depth;
}
