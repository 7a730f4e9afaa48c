#include "decoder/cli/heap.h"

#include <errno.h>
#include <inttypes.h>

#include "decoder/cli/context.h"
#include "decoder/cli/diagnostics.h"
#include "decoder/cli/suggestion.h"
#include "decoder/graph/image.h"
#include "decoder/graph/territory.h"
#include "decoder/output/process.h"

static bool refuse_blind(const struct hs_replay *replay, struct hs_error *err)
{
	if (hs_replay_is_slim(replay))
		return hs_fail(err,
		               "'%s' is slim, and so has no snapshot\n"
		               "Use the original trace, or a copy that was packed without --slim.",
		               replay->path);
	if (replay->process->blind_spots & HS_BLIND_OWN_MALLOC)
		return hs_fail(err,
		               "'%s' does not know the program's blocks\n"
		               "The program has its own malloc. Link that as a shared library.",
		               replay->path);
	if (replay->process->sample_bytes)
		return hs_fail(err,
		               "'%s' is sampled, so it does not know every live block\n"
		               "A chain of pointers would break at each block that was left out.\n"
		               "Record again without --sample.",
		               replay->path);
	return true;
}

static bool fail_for_none(const struct hs_input_trace *input, const struct hs_recording *found,
                          struct hs_error *err)
{
	const char *path = input->replay->path;
	if (found->snapshots.count) {
		const struct hs_snapshot_info *first = found->snapshots.items;
		input->call->status = HS_STATUS_USAGE;
		return hs_fail(err,
		               "'%s' has no snapshot up to that moment\n"
		               "Its first is '%.200s', after %s. Choose one with --at mark:NAME.",
		               path, first->note.name.bytes, HS_DURATION(first->instant.time_us));
	}

	hs_auto_free char *ending = hs_ending_text(&input->whole.ending);
	if (hs_ending_is_complete(&input->whole.ending) &&
	    input->whole.ending.record.reason != HS_END_EXEC)
		return hs_fail(err,
		               "'%s' has no snapshot\n"
		               "Only a snapshot tells what is lost from what is merely not freed.\n"
		               "Record one with: heapscribe run --snapshot exit -- PROGRAM",
		               path);
	return hs_fail(err,
	               "'%s' has no snapshot\n"
	               "The process %s, so none could be taken at its exit.\n"
	               "To take one while it runs, record with --signal USR2 and send that signal.",
	               path, ending);
}

static bool refuse_unusable(const struct hs_replay *replay, const struct hs_snapshot_info *info,
                            struct hs_error *err)
{
	if (info->note.error)
		return hs_fail(err,
		               "the snapshot in '%s' could not be taken: %s\n"
		               "The tracer needs /proc, a free descriptor and 2 MiB of memory.",
		               replay->path, strerror((int)info->note.error));
	if (info->knows_every_block)
		return true;
	return hs_fail(
		err, "'%s' does not know every live block\n%s", replay->path,
		replay->inheritance == HS_INHERITS_UNKNOWN
			? "The process was forked, and the trace of an ancestor is missing.\n"
			  "Put that beside this one."
			: "Recording was paused before the snapshot, so a chain of pointers "
			  "may break.\nRecord again without a pause.");
}

static void warn_of_weaknesses(const struct hs_graph *graph)
{
	const struct hs_snapshot_note *note = &graph->snapshot.note;
	const struct hs_replay *replay = graph->names->replay;

	if (note->running_threads)
		hs_print_warning("the snapshot in '%s' is partial: %s did not stop\n"
		                 "A block that such a thread was using may be shown as lost.",
		                 replay->path, HS_COUNTED(note->running_threads, "thread"));
	if (hs_snapshot_blind_spot(&graph->snapshot))
		hs_print_warning("leaks in '%s' may be missed\n%s", replay->path,
		                 hs_snapshot_blind_spot(&graph->snapshot));
	if (!replay->process->records_mappings && !hs_uses_glibc_malloc(replay->process))
		hs_print_warning("leaks in '%s' may be missed\n"
		                 "The allocator's memory cannot be told from the program's. Record "
		                 "without --no-mmap.",
		                 replay->path);
}

/* The rewind at the end makes the replay drop the listener. */
static bool play(struct hs_input_trace *input, struct hs_recording *recording, struct hs_error *err)
{
	if (input->replay->now.event && !hs_input_trace_rewind(input, err))
		return false;
	hs_recording_listen(recording, input->replay);
	hs_replay_run(input->replay);
	return hs_input_trace_rewind(input, err);
}

static struct hs_graph *take_graph(struct hs_input_trace *input, struct hs_recording *found,
                                   struct hs_recording *second, struct hs_error *err)
{
	if (!refuse_blind(input->replay, err) || !play(input, found, err))
		return NULL;

	const struct hs_snapshot_info *chosen = NULL;
	hs_vector_for_each(info, &found->snapshots)
		chosen = info->instant.event <= input->to.event ? info : chosen;
	if (!chosen) {
		fail_for_none(input, found, err);
		return NULL;
	}
	if (!refuse_unusable(input->replay, chosen, err))
		return NULL;

	struct hs_recording *holder = found;
	if (!found->graph || found->graph->snapshot.note.serial != chosen->note.serial) {
		holder = second;
		second->serial = chosen->note.serial;
		if (!play(input, second, err))
			return NULL;
	}
	struct hs_graph *graph = holder->graph;
	holder->graph = NULL;
	if (graph)
		warn_of_weaknesses(graph);
	else
		hs_fail(err, "cannot read the snapshot in '%s'\n%.200s Record it again.",
		        input->replay->path, holder->failure.message);
	return graph;
}

struct hs_graph *hs_input_trace_graph(struct hs_input_trace *input, unsigned parts,
                                      struct hs_error *err)
{
	struct hs_recording found = { &input->names, parts,
		                      .wants_at_exit = input->to.event == UINT64_MAX };
	struct hs_recording second = { .names = &input->names, .parts = parts };
	struct hs_graph *graph = take_graph(input, &found, &second, err);
	hs_recording_free(&found);
	hs_recording_free(&second);
	return graph;
}

static bool open_image(struct hs_input_heap *heap, const char *path, struct hs_error *err)
{
	struct hs_invocation *call = heap->call;
	struct hs_context *context = hs_context_get(call, err);
	if (!context || !(heap->graph = hs_image_open(path, err)))
		return false;
	if (call->options->at.kind != HS_MOMENT_NONE && call->options->at.kind != HS_MOMENT_END)
		return hs_fail_usage(call, err,
		                     "--at does not apply to '%s'\nAn image holds one snapshot.",
		                     path);

	struct hs_names *names = heap->graph->names;
	names->symbols = context->symbols;
	names->wrappers = hs_wrappers_asked_for(call->options, !call->options->json);
	heap->style = hs_style_asked_for(call->options, names);
	heap->image_filter = (struct hs_filter){ .rules = &context->rules, .names = names };
	heap->filter = &heap->image_filter;
	heap->ending = &names->replay->ending;

	const char *unused = hs_filter_choose_threads(heap->filter);
	if (unused)
		hs_print_warning("no thread in '%s' is '%s'", path, unused);
	warn_of_weaknesses(heap->graph);
	return hs_input_heap_is_sound(heap, err);
}

bool hs_input_heap_open(struct hs_input_heap *heap, struct hs_invocation *call, const char *path,
                        unsigned parts, struct hs_error *err)
{
	*heap = (struct hs_input_heap){ .call = call };
	if (hs_is_image(path))
		return open_image(heap, path, err);

	heap->trace = hs_input_trace_open(call, path, HS_INPUT_REWINDABLE, err);
	if (!heap->trace)
		return false;
	heap->filter = &heap->trace->filter;
	heap->style = heap->trace->style;
	heap->ending = &heap->trace->whole.ending;
	heap->graph = hs_input_trace_graph(heap->trace, parts, err);
	return heap->graph;
}

void hs_input_heap_close(struct hs_input_heap *heap)
{
	hs_filter_free(&heap->image_filter);
	hs_graph_free(heap->graph);
	hs_input_trace_close(heap->trace);
}

bool hs_input_heap_is_sound(const struct hs_input_heap *heap, struct hs_error *err)
{
	return !heap->graph->damage ||
	       hs_fail(err, "'%s' is damaged: %s\nIf this is a copy, fetch it again.",
	               heap->graph->names->replay->path, heap->graph->damage);
}

void hs_input_heap_begin_answer(const struct hs_input_heap *heap)
{
	const struct hs_replay *replay = heap->graph->names->replay;
	const struct hs_snapshot_info *snapshot = &heap->graph->snapshot;
	const struct hs_snapshot_note *note = &snapshot->note;
	const bool is_excerpt = heap->graph->image && hs_image_is_excerpt(heap->graph->image);

	if (heap->call->options->json) {
		struct hs_json *json = &heap->call->json;
		hs_json_begin_document(json);
		hs_json_process_members(json, replay, heap->ending);
		hs_json_begin_object(json, "snapshot");
		hs_json_string(json, "name", note->name.bytes);
		hs_json_uint(json, "time_us", snapshot->instant.time_us);
		hs_json_uint(json, "pause_us", note->pause_us);
		hs_json_uint(json, "threads", note->threads);
		hs_json_bool(json, "partial", note->running_threads != 0);
		hs_json_string(json, "blind_spot", hs_snapshot_blind_spot(snapshot));
		hs_json_bool(json, "contents", note->has_contents);
		hs_json_bool(json, "excerpt", is_excerpt);
		hs_json_end_object(json);
		return;
	}

	const struct hs_printer *out = &heap->call->out;
	hs_auto_free char *command = hs_command_text(replay->process);
	hs_print_fitted(out, HS_STYLE_HEADING, command, out->width);
	hs_print(out, "\nSnapshot '%s' of process %u after %s, with %s.\n", note->name.bytes,
	         replay->process->pid, HS_DURATION(snapshot->instant.time_us),
	         HS_COUNTED(note->threads, "thread"));
	if (is_excerpt)
		hs_print(out, "This image holds only what some of the roots reach.\n");
	if (hs_filter_is_active(heap->filter))
		hs_print(out, "Only the blocks that pass the filters are counted.\n");
}

bool hs_input_heap_choose_roots(const struct hs_input_heap *heap, const char *name, bool *chosen,
                                struct hs_error *err)
{
	struct hs_graph *graph = heap->graph;
	struct hs_suggestion suggestion = { .typed = name };
	bool found = false;

	for (uint32_t node = graph->block_count; node < graph->node_count; node++) {
		if (hs_graph_root_is_named(graph, node, name))
			found = chosen[node - graph->block_count] = true;
		hs_suggestion_consider(&suggestion, hs_graph_root(graph, node).name);
	}
	if (found)
		return true;
	hs_auto_free char *hint = suggestion.best
	                                  ? hs_format("Did you mean '%s'?\n", suggestion.best)
	                                  : hs_strdup("");
	return hs_fail_usage(heap->call, err,
	                     "no root that points to a block is called '%s'\n"
	                     "%sTo list the roots: heapscribe retainers --top 0",
	                     name, hint);
}

bool hs_parse_address(const char *text, uint64_t *address)
{
	if (strncasecmp(text, "0x", 2) != 0 || !text[2] ||
	    text[2 + strspn(text + 2, "0123456789abcdefABCDEF")])
		return false;
	errno = 0;
	*address = strtoull(text, NULL, 16);
	return errno == 0;
}

bool hs_input_heap_find_block(const struct hs_input_heap *heap, uint64_t address, uint32_t *block,
                              struct hs_error *err)
{
	*block = hs_graph_block_at(heap->graph, address);
	return hs_input_heap_is_sound(heap, err) &&
	       (*block != HS_NO_NODE ||
	        hs_fail_usage(heap->call, err,
	                      "no block of this snapshot holds the address 0x%" PRIx64 "\n"
	                      "It was free at that moment, or is not on the heap.",
	                      address));
}
