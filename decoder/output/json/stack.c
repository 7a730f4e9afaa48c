#include "decoder/output/json/stack.h"

void hs_json_frame(struct hs_json *json, const char *key, const struct hs_frame *frame)
{
	const struct hs_language_info *language = hs_frame_language(frame);

	hs_json_begin_object(json, key);
	hs_json_string(json, "function", frame->function);
	hs_json_string(json, "file", frame->file);
	hs_json_uint_or_null(json, "line", frame->line, frame->line != 0);
	hs_json_string(json, "module", language ? NULL : frame->module);
	hs_json_address(json, "offset", frame->offset);
	hs_json_bool(json, "inlined", frame->inlined);
	if (language)
		hs_json_string(json, "language", language->name);
	hs_json_end_object(json);
}

void hs_json_location(struct hs_json *json, const char *key, struct hs_stacks *stacks,
                      uint32_t location)
{
	if (location == HS_NO_LOCATION) {
		hs_json_null(json, key);
		return;
	}
	const struct hs_frame frame = hs_location_frame(stacks, location, 0);
	hs_json_frame(json, key, &frame);
}

void hs_json_stack(struct hs_json *json, const char *key, struct hs_stacks *stacks, uint32_t stack)
{
	struct hs_frame_cursor cursor = hs_frames_of(stacks, stack);
	struct hs_frame frame;

	hs_json_begin_array(json, key);
	while (hs_frame_next(stacks, &cursor, &frame))
		hs_json_frame(json, NULL, &frame);
	hs_json_end_array(json);
}

void hs_json_stack_members(struct hs_json *json, struct hs_stacks *stacks, uint32_t stack)
{
	static const char *const cuts[] = {
		[HS_STACK_WHOLE] = NULL,
		[HS_STACK_CUT_AT_DEPTH] = "depth",
		[HS_STACK_CUT_UNWINDING] = "unwinding",
	};
	hs_json_stack(json, "stack", stacks, stack);
	hs_json_string(json, "cut", cuts[hs_stack_end_of(stacks, stack)]);
}

void hs_json_row_members(struct hs_json *json, struct hs_stacks *stacks, const hs_shares *shares)
{
	const uint32_t heaviest = hs_heaviest_stack(shares);
	if (stacks->grouping == HS_BY_STACK) {
		hs_json_stack_members(json, stacks, heaviest);
		return;
	}
	const struct hs_frame frame = hs_common_frame(stacks, shares);
	hs_json_begin_array(json, "stack");
	if (!hs_stack_is_root(heaviest))
		hs_json_frame(json, NULL, &frame);
	hs_json_end_array(json);
	hs_json_string(json, "cut", "grouping");
	hs_json_begin_object(json, "heaviest");
	hs_json_stack_members(json, stacks, heaviest);
	hs_json_end_object(json);
}
