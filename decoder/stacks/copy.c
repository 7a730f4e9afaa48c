#include "decoder/stacks/copy.h"

struct hs_copy_step {
	struct hs_frame_cursor start;
	struct hs_frame_cursor frame; /* Beyond `start` if glue was passed over. */
};

static uint32_t copy_location(struct hs_stack_copier *copier, struct hs_frame_cursor at)
{
	const uint32_t id = hs_frame_id(copier->from, at);
	uint32_t *known = hs_vector_at_grown(&copier->location_by_frame, id);
	if (*known)
		return *known;

	const uint32_t source = hs_stack_location(copier->from, at.stack);
	if (copier->rewrite) {
		struct hs_frame frame = copier->from->frames.items[id];
		copier->rewrite(copier, &frame);
		*known = hs_location_of_frames(copier->to, &frame, 1);
	} else {
		const size_t count = hs_location_frames(copier->from, source).count - at.index;
		*known = hs_location_of_frames(copier->to, &copier->from->frames.items[id], count);
	}
	*hs_vector_at_grown(&copier->source_by_location, *known) = source;
	return *known;
}

static uint32_t label_stack(struct hs_stacks *stacks, const char *label)
{
	return hs_stack_child(
		stacks, HS_STACK_WHOLE,
		hs_location_of_frames(stacks, &(struct hs_frame){ .function = label }, 1));
}

/* Moves past what becomes one location. False if only glue was left. */
static bool step_outwards(const struct hs_stack_copier *copier, struct hs_frame_cursor *at,
                          struct hs_frame_cursor *passed)
{
	if (copier->trims)
		return hs_frame_next_shown(copier->from, at, passed);
	*passed = *at;
	if (copier->rewrite)
		return hs_frame_next_folded(copier->from, at, &(struct hs_frame){ 0 });
	*at = hs_all_frames_of(hs_stack_parent(copier->from, at->stack));
	hs_fold_interpreter(copier->from, passed->stack, at);
	return true;
}

/* 0 if the frames from there on have not been copied yet. */
static uint32_t known_copy(struct hs_stack_copier *copier, struct hs_frame_cursor at)
{
	return at.index ? 0 : *hs_vector_at_grown(&copier->copy_by_stack, at.stack);
}

uint32_t hs_stack_copy(struct hs_stack_copier *copier, struct hs_frame_cursor at)
{
	while (!hs_stack_is_root(at.stack) && !known_copy(copier, at)) {
		struct hs_copy_step step = { .start = at };
		if (step_outwards(copier, &at, &step.frame))
			hs_vector_push(&copier->steps, step);
	}

	uint32_t copy = hs_stack_is_root(at.stack) ? at.stack : known_copy(copier, at);
	if (copier->labels_cuts && hs_stack_is_root(copy) &&
	    (copy != HS_STACK_WHOLE || !copier->steps.count))
		copy = label_stack(copier->to, hs_stack_end_label(copy));
	while (copier->steps.count) {
		const struct hs_copy_step step = copier->steps.items[--copier->steps.count];
		copy = hs_stack_child(copier->to, copy, copy_location(copier, step.frame));
		if (!step.start.index)
			copier->copy_by_stack.items[step.start.stack] = copy;
	}
	return copy;
}

uint32_t hs_stack_copy_first(struct hs_stack_copier *copier, struct hs_frame_cursor at,
                             const char *label)
{
	if (hs_stack_is_root(at.stack))
		return hs_stack_copy(copier, at);
	const uint32_t parent = label_stack(copier->to, label);
	return hs_stack_child(copier->to, parent, copy_location(copier, at));
}

void hs_stack_copier_free(struct hs_stack_copier *copier)
{
	hs_vector_free(&copier->source_by_location);
	hs_vector_free(&copier->copy_by_stack);
	hs_vector_free(&copier->location_by_frame);
	hs_vector_free(&copier->steps);
}
