#include "decoder/stacks/group.h"

#include "decoder/stacks/names.h"
#include "decoder/stacks/runtime.h"

const char *const hs_grouping_names[] = { "stack", "line", "function", NULL };

uint64_t hs_frame_key(struct hs_stacks *stacks, const struct hs_frame *frame, bool by_line,
                      bool full_names)
{
	const char *name = full_names ? frame->function : hs_frame_short_name(stacks, frame);
	const char *home = frame->file ? frame->file : frame->module;
	const uint64_t place = !name ? frame->offset : by_line ? frame->line : 0;
	return hs_mix(hs_mix(hs_mix((uintptr_t)name) ^ (uintptr_t)home) ^ place);
}

uint64_t hs_group_key_by(struct hs_stacks *stacks, uint32_t stack, enum hs_grouping grouping)
{
	if (grouping == HS_BY_STACK)
		return hs_site_key(stacks, stack);
	const char *label = hs_runtime_label(stacks, stack);
	if (label)
		return (uintptr_t)label;
	const struct hs_frame frame = hs_allocating_frame(stacks, stack);
	return hs_frame_key(stacks, &frame, grouping == HS_BY_LINE, stacks->groups_full_names);
}

uint32_t hs_heaviest_stack(const hs_shares *shares)
{
	const struct hs_share *heaviest = shares->items;
	hs_vector_for_each(share, shares) {
		if (share->value > heaviest->value)
			heaviest = share;
	}
	return heaviest->stack;
}

struct hs_frame hs_common_frame(struct hs_stacks *stacks, const hs_shares *shares)
{
	const struct hs_frame first = hs_allocating_frame(stacks, hs_heaviest_stack(shares));
	struct hs_frame common = first;
	hs_vector_for_each(share, shares) {
		const struct hs_frame frame = hs_allocating_frame(stacks, share->stack);
		if (frame.function != first.function)
			common.function = hs_frame_short_name(stacks, &first);
		if (frame.line != first.line)
			common.line = 0;
		if (frame.offset != first.offset && first.function)
			common.offset = 0;
	}
	return common;
}
