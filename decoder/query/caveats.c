#include "decoder/query/caveats.h"

#include "decoder/base/units.h"
#include "decoder/graph/owners.h"
#include "decoder/query/kept.h"

#define PAUSED "Recording was paused, and what was allocated meanwhile is not counted."

HS_PRINTF(3, 4) static void add(hs_caveats *caveats, const char *kind, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	hs_vector_push(caveats, { kind, hs_vformat(format, arguments) });
	va_end(arguments);
}

static char *end_record_text(const struct hs_end_record *end)
{
	switch (end->reason) {
	case HS_END_EXIT:
		return hs_format("exited with status %u", end->code & 0xff);
	case HS_END_IMMEDIATE_EXIT:
		return hs_format("called _exit with status %u", end->code & 0xff);
	case HS_END_EXEC:
		return hs_format("called exec for '%.*s'", (int)end->detail.size,
		                 end->detail.size ? end->detail.bytes : "");
	case HS_END_SIGNAL:
		return hs_format("was killed by %s", HS_SIGNAL(end->code));
	case HS_END_STOPPED:
		return hs_strdup("ran on when the tracer stopped");
	case HS_END_DETACHED:
		return hs_strdup("was detached from");
	default:
		return hs_strdup("ended");
	}
}

char *hs_ending_text(const struct hs_ending *ending)
{
	static const char *const phrases[] = {
		[HS_ENDING_LACKING] = "was killed or crashed",
		[HS_ENDING_RUNNING] = "is still running",
		[HS_ENDING_CUT_SHORT] = "has a trace that is cut short",
		[HS_ENDING_DAMAGED] = "has a trace that is damaged",
	};

	if (ending->kind == HS_ENDING_RECORDED)
		return end_record_text(&ending->record);
	return hs_strdup(phrases[ending->kind]);
}

static void add_sampled(hs_caveats *caveats, uint64_t sample_bytes)
{
	if (sample_bytes)
		add(caveats, "sampled",
		    "Sampled once in %s on average: the heap's figures are estimates.",
		    HS_SIZE(sample_bytes));
}

static void add_ending(hs_caveats *caveats, const struct hs_input *input)
{
	const struct hs_ending *ending = &input->ending;
	if ((input->replay && !input->has_ended) || hs_ending_is_complete(ending))
		return;
	hs_auto_free char *phrase = hs_ending_text(ending);
	if (hs_ending_is_broken(ending))
		add(caveats, "damaged", "The trace is %s, so only the start of the run was read.",
		    ending->kind == HS_ENDING_DAMAGED ? "damaged" : "cut short");
	else if (ending->kind == HS_ENDING_RECORDED && ending->record.reason == HS_END_STOPPED)
		add(caveats, "stopped", "The tracer stopped, and the program ran on unrecorded.");
	else if (ending->kind != HS_ENDING_RUNNING)
		add(caveats, "killed", "The process %s, so it had no chance to free what it held.",
		    phrase);
	else if (!(input->flags & HS_INPUT_MAY_BE_RUNNING))
		add(caveats, "running",
		    "The process had not ended, so this is what it had done so far.");
}

static void add_of_process(hs_caveats *caveats, const struct hs_input *input)
{
	const struct hs_process_record *process = input->process;
	if (process->blind_spots & HS_BLIND_OWN_MALLOC)
		add(caveats, "blind_spot",
		    "Not seen: '%s' defines its own malloc, which the tracer cannot reach. The "
		    "figures leave out that heap.",
		    basename(process->allocator.bytes));
	if (process->blind_spots & HS_BLIND_OWN_NEW)
		add(caveats, "blind_spot",
		    "The program has its own operator new, whose blocks count only where it takes "
		    "them from malloc.");
	if (process->blind_spots & HS_BLIND_NO_UNWINDER)
		add(caveats, "blind_spot",
		    "The tracer had no unwinder, so each stack has only one frame.");
	if (input->replay && hs_replay_is_bypassed(input->replay))
		add(caveats, "blind_spot",
		    "The trace is partial: some calls reach the allocator without passing a "
		    "patched "
		    "entry. Blocks may be missing, or be shown as live although they were freed.");
	if (process->is_attached)
		add(caveats, "attached",
		    "Recording began while the process ran, so the blocks that it had by then are "
		    "not "
		    "counted.");
	add_sampled(caveats, process->sample_bytes);
	add_ending(caveats, input);

	if (input->replay && input->replay->inheritance == HS_INHERITS_UNKNOWN)
		add(caveats, "forked",
		    "The process was forked, and what it inherited is not known without its "
		    "ancestors' traces.");
	else if (process->origin == HS_ORIGIN_FORK)
		add(caveats, "forked",
		    "The process was forked, so it also holds blocks that it did not allocate.");
}

static void add_of_trace(hs_caveats *caveats, const struct hs_replay *replay)
{
	if (replay->totals.pauses)
		add(caveats, "paused", PAUSED);
	else if (replay->ancestor_paused)
		add(caveats, "paused",
		    "Recording was paused before the fork, so some inherited blocks are not "
		    "known.");
	if (hs_replay_is_slim(replay))
		add(caveats, "slim",
		    "The trace is slim: it lacks the blocks' addresses and the snapshots.");

	hs_auto_free char *unread = hs_interpreter_unread(&replay->interpreter);
	if (unread)
		add(caveats, "interpreter", "%s", unread);
	if (hs_interpreter_unseen(&replay->interpreter))
		add(caveats, "pooled_objects", "%s", hs_interpreter_unseen(&replay->interpreter));

	const struct hs_module *module;
	for (size_t at = 0; (module = hs_replay_changed_module(replay, &at));)
		add(caveats, "changed_module",
		    "'%s' has changed or is missing, so its frames are shown as addresses.",
		    module->path);
}

static void add_of_snapshot(hs_caveats *caveats, const struct hs_graph *graph)
{
	if (graph->snapshot.note.running_threads)
		add(caveats, "partial_snapshot",
		    "%s did not stop for the snapshot, so a block in use may be shown as lost.",
		    HS_COUNTED(graph->snapshot.note.running_threads, "thread"));
	if (graph->snapshot.note.has_unread_memory)
		add(caveats, "partial_snapshot",
		    "Some shared or protected memory could not be read, so a block in use may be "
		    "shown as lost.");
	if (hs_snapshot_blind_spot(&graph->snapshot))
		add(caveats, "blind_spot", "%s", hs_snapshot_blind_spot(&graph->snapshot));
	if (!graph->process->records_mappings && !hs_uses_glibc_malloc(graph->process))
		add(caveats, "blind_spot",
		    "Mappings were not recorded, so pointers in the allocator's own memory may "
		    "hide leaks.");
	if (graph->is_excerpt)
		add(caveats, "excerpt", "This image holds only what some of the roots reach.");
	if (graph->image && graph->has_changed_module)
		add(caveats, "changed_module",
		    "A module had changed or was missing when this image was written, so its "
		    "frames are shown as addresses.");
}

/* The first release's reports have no list, but have members for the commonest kinds. */
static void add_of_saved_report(hs_caveats *caveats, const struct hs_saved_report *report)
{
	const json_t *members = report->members, *list = json_object_get(members, "caveats");
	for (size_t i = 0; i < json_array_size(list); i++) {
		const char *kind =
			json_string_value(json_object_get(json_array_get(list, i), "kind"));
		const char *text =
			json_string_value(json_object_get(json_array_get(list, i), "text"));
		if (kind && text)
			add(caveats, kind, "%s", text);
	}
	if (!list) {
		add_sampled(caveats,
		            (uint64_t)json_integer_value(json_object_get(members, "sample_bytes")));
		if (json_is_true(json_object_get(members, "paused")))
			add(caveats, "paused", PAUSED);
		if (!json_is_true(json_object_get(members, "complete")))
			add(caveats, "killed", "The trace lacked its end.");
	}
	const char *grouping = json_string_value(json_object_get(members, "group_by"));
	if (grouping && strcmp(grouping, "stack") != 0)
		add(caveats, "excerpt", "The report is by %s, so it has no callers.", grouping);
	if (report->is_partial || report->lacks_sites)
		add(caveats, "excerpt", "The report has only %s.",
		    report->is_partial ? "a part of the run" : "some of the stacks");
}

static size_t count_runs(const hs_members *members)
{
	struct hs_hash_map runs = { 0 };
	size_t count = 0;
	hs_vector_for_each(member, members) {
		bool is_new;
		hs_hash_map_put(&runs, (*member)->record.run_id, &is_new);
		count += is_new;
	}
	hs_hash_map_free(&runs);
	return count;
}

static void add_of_merged_replay(hs_caveats *caveats, const struct hs_replay *replay)
{
	size_t untimed = 0;
	hs_vector_for_each(member, &replay->members)
		untimed += (*member)->ending.kind == HS_ENDING_LACKING;
	if (untimed && replay->members.count > 1)
		add(caveats, "killed",
		    "A process that was killed counts until its parent started another, or else to "
		    "the end, since its trace cannot say when it died.");
	if (replay->inheritance == HS_INHERITS_UNKNOWN)
		add(caveats, "forked",
		    "Some processes were forked from one whose trace is slim or is not among "
		    "these, "
		    "so what they inherited may be left out.");
	if (count_runs(&replay->members) > 1)
		add(caveats, "several_runs",
		    "These traces are of %s, which are laid side by side by the clock.",
		    HS_COUNTED(count_runs(&replay->members), "run"));
}

static void add_of_members(hs_caveats *caveats, const struct hs_input *input)
{
	const size_t count = input->replay ? input->replay->members.count : input->judged.count;
	hs_vector_for_each(caveat, &input->member_caveats) {
		if (strcmp(caveat->kind, "changed_module") == 0 ||
		    (caveat->count == count && strcmp(caveat->kind, "sampled") == 0))
			add(caveats, caveat->kind, "%s", caveat->text);
		else
			add(caveats, caveat->kind, "For %s of %s: %s", HS_COUNT(caveat->count),
			    HS_COUNTED(count, "process"), caveat->text);
	}
	if (input->replay)
		add_of_merged_replay(caveats, input->replay);
	if (input->left_out_count)
		add(caveats, "left_out", "Left out, for the errors shown: %s.",
		    HS_COUNTED(input->left_out_count, "trace"));
}

hs_caveats hs_caveats_of(const struct hs_input *input)
{
	hs_caveats caveats = { 0 };
	if (input->chosen_among > 1)
		add(&caveats, "one_process", "This is only the heaviest of %s: %s",
		    HS_COUNTED(input->chosen_among, "process"), input->path);
	if (input->paths.count)
		add_of_members(&caveats, input);
	else if (input->process)
		add_of_process(&caveats, input);
	else
		add_of_saved_report(&caveats, &input->saved);
	if (input->replay && !input->paths.count)
		add_of_trace(&caveats, input->replay);
	char *dropped = hs_dropped_events_text(
		input->replay, input->filter.rules && hs_filter_is_active(&input->filter));
	if (dropped)
		hs_vector_push(&caveats, { "dropped_events", dropped });
	if (input->graph)
		add_of_snapshot(&caveats, input->graph);
	if (input->baseline) {
		hs_auto_caveats hs_caveats older = hs_caveats_of(input->baseline);
		hs_vector_for_each(caveat, &older)
			add(&caveats, caveat->kind, "In '%s': %s", input->baseline->path,
			    caveat->text);
	}
	return caveats;
}

void hs_caveats_free(hs_caveats *caveats)
{
	hs_vector_for_each(caveat, caveats)
		free(caveat->text);
	hs_vector_free(caveats);
}
