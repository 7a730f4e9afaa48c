#include "decoder/output/export/frames.h"

#include "decoder/output/escape.h"
#include "decoder/output/stack_text.h"

static const char *const label_by_end[HS_STACK_ROOTS] = {
	[HS_STACK_WHOLE] = "[no stack]",
	[HS_STACK_CUT_AT_DEPTH] = "[cut at the depth limit]",
	[HS_STACK_CUT_UNWINDING] = "[not unwound further]",
};

struct hs_step hs_step_at(const struct hs_names *names, struct hs_frame_cursor at)
{
	/* `first` tells the labels apart in hs_step_key(). */
	if (hs_stack_is_root(at.stack))
		return (struct hs_step){ .first = at.stack, .label = label_by_end[at.stack] };
	return (struct hs_step){ .location = hs_stack_location(&names->replay->stacks, at.stack),
		                 .first = at.index };
}

void hs_steps_of(hs_steps *steps, struct hs_names *names, uint32_t stack)
{
	const struct hs_stacks *stacks = &names->replay->stacks;
	struct hs_frame_cursor at = hs_frames_of(names, stack);

	steps->count = 0;
	for (; !hs_stack_is_root(at.stack);
	     at = hs_all_frames_of(hs_stack_parent(stacks, at.stack)))
		hs_vector_push(steps, hs_step_at(names, at));
	if (at.stack != HS_STACK_WHOLE || !steps->count)
		hs_vector_push(steps, hs_step_at(names, at));
}

uint64_t hs_step_key(struct hs_step step)
{
	return hs_pair_key(step.label ? UINT32_MAX : step.location, step.first);
}

size_t hs_step_frame_count(struct hs_names *names, struct hs_step step)
{
	return step.label ? 1 : hs_location_frame_count(names, step.location) - step.first;
}

struct hs_frame hs_step_frame(struct hs_names *names, struct hs_step step, size_t index)
{
	if (step.label)
		return (struct hs_frame){ .function = step.label };
	return hs_location_frame(names, step.location, step.first + index);
}

char *hs_export_name(struct hs_names *names, const struct hs_frame *frame, bool full)
{
	const struct hs_stack_style style = { .names = names,
		                              .full_names = full && frame->function };
	return hs_frame_name(&style, frame);
}

char *hs_escape_reserved(const char *text, const char *reserved)
{
	hs_auto_free char *escaped = hs_escape(text);
	char *result = hs_alloc(strlen(escaped) + 1, strlen("\\xNN"));
	char *end = result;

	for (const char *at = escaped; *at; at++) {
		if (strchr(reserved, *at))
			end += snprintf(end, sizeof("\\xNN"), "\\x%02x", (uint8_t)*at);
		else
			*end++ = *at;
	}
	return result;
}

uint32_t hs_number_of(struct hs_numbering *numbering, const char *text, bool *added)
{
	const char *kept = hs_string_pool_add(&numbering->pool, text);
	uint64_t *number = hs_hash_map_put(&numbering->number_by_string, (uintptr_t)kept, added);
	if (!*number) {
		hs_vector_push(&numbering->strings, kept);
		*number = numbering->strings.count;
	}
	return (uint32_t)*number;
}

void hs_numbering_free(struct hs_numbering *numbering)
{
	hs_string_pool_free(&numbering->pool);
	hs_hash_map_free(&numbering->number_by_string);
	hs_vector_free(&numbering->strings);
}
