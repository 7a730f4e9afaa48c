/* decoder/output/timeline_json.c: docs/reference/json.md lists the members. */
#include "decoder/output/json/stack.h"
#include "decoder/output/timeline.h"

static void write_levels(struct hs_json *json, const struct hs_levels *levels, bool has_mappings)
{
	hs_json_uint(json, "heap_bytes", levels->heap_bytes);
	hs_json_uint_or_null(json, "mapped_bytes", levels->mapped_bytes, has_mappings);
	hs_json_uint_or_null(json, "rss_bytes", levels->rss_bytes, levels->rss_bytes != 0);
}

static void write_phase(struct hs_json *json, const struct hs_phase *phase,
                        struct hs_stacks *stacks)
{
	hs_json_begin_object(json, NULL);
	hs_json_string(json, "name", phase->name);
	hs_json_uint(json, "time_us", phase->start.time_us);
	hs_json_uint(json, "event", phase->start.event);
	hs_json_uint(json, "duration_us", phase->end.time_us - phase->start.time_us);
	hs_json_uint(json, "peak_bytes", phase->peak_bytes);
	hs_json_uint(json, "allocations", phase->allocated.blocks);
	hs_json_uint(json, "allocated_bytes", phase->allocated.bytes);
	hs_json_uint(json, "left_bytes", phase->left.bytes);
	hs_json_uint(json, "left_blocks", phase->left.blocks);
	hs_json_uint(json, "live_bytes", phase->live.bytes);
	hs_json_uint(json, "live_blocks", phase->live.blocks);
	if (phase->live.blocks) {
		hs_json_begin_object(json, "top_site");
		hs_json_uint(json, "live_bytes", phase->top_stack_bytes);
		hs_json_stack_members(json, stacks, phase->top_stack);
		hs_json_end_object(json);
	} else {
		hs_json_null(json, "top_site");
	}
	hs_json_end_object(json);
}

void hs_json_phases_members(struct hs_json *json, const struct hs_phases *phases,
                            struct hs_stacks *stacks)
{
	hs_json_begin_array(json, "phases");
	hs_vector_for_each(phase, &phases->list)
		write_phase(json, phase, stacks);
	hs_json_end_array(json);
	hs_json_uint(json, "dropped_marks", phases->dropped_marks);
}

void hs_json_timeline_members(struct hs_json *json, const struct hs_timeline *timeline,
                              const struct hs_timeline_view *view)
{
	bool has_mappings = view->input->process->records_mappings;
	hs_timeline_points points = hs_timeline_resample(timeline, view->axis, view->most_points);

	hs_json_string(json, "axis", hs_axis_names[view->axis]);
	hs_json_begin_object(json, "peak");
	hs_json_uint(json, "time_us", timeline->peak.time_us);
	hs_json_uint(json, "event", timeline->peak.event);
	write_levels(json, &timeline->highest, has_mappings);
	hs_json_end_object(json);

	hs_json_begin_array(json, "points");
	hs_vector_for_each(point, &points) {
		hs_json_begin_object(json, NULL);
		hs_json_uint(json, view->axis == HS_AXIS_TIME ? "time_us" : "event", point->start);
		write_levels(json, &point->highest, has_mappings);
		hs_json_uint(json, "live_bytes", point->last.heap_bytes);
		hs_json_uint(json, "allocations", point->allocated.blocks);
		hs_json_uint(json, "allocated_bytes", point->allocated.bytes);
		hs_json_end_object(json);
	}
	hs_json_end_array(json);
	hs_vector_free(&points);
	hs_json_phases_members(json, &timeline->phases, view->input->stacks);
}
