#include "decoder/query/snapshot.h"

#include <errno.h>
#include <inttypes.h>

#include "decoder/base/suggestion.h"
#include "decoder/base/units.h"
#include "decoder/query/caveats.h"
#include "decoder/query/warnings.h"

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
	if (replay->process->is_attached)
		return hs_fail(err,
		               "'%s' began with an attach, so it does not know every live block\n"
		               "A block that only an older one points to would seem to be lost.\n"
		               "To see what stays and grows, use 'heapscribe growth' or 'report "
		               "--by live'.",
		               replay->path);
	if (hs_replay_is_bypassed(replay))
		return hs_fail(err,
		               "'%s' is partial, so it does not know every live block\n"
		               "Build the allocator without -flto, or link it as a shared library.",
		               replay->path);
	if (replay->process->sample_bytes)
		return hs_fail(err,
		               "'%s' is sampled, so it does not know every live block\n"
		               "A chain of pointers would break at each block that was left out.\n"
		               "Record again without --sample.",
		               replay->path);
	return true;
}

static bool fail_for_none(const struct hs_input *input, const struct hs_snapshot_reader *found,
                          struct hs_error *err)
{
	const char *path = input->replay->path;
	if (found->snapshots.count) {
		const struct hs_snapshot_info *first = found->snapshots.items;
		return hs_fail_usage(
			err,
			"'%s' has no snapshot up to that moment\n"
			"Its first is '%.200s', after %s. Choose one with --at mark:NAME.",
			path, first->note.name.bytes, HS_DURATION(first->instant.time_us));
	}

	if (input->replay->dropped.last.event)
		return hs_fail(err,
		               "'%s' has no snapshot among the events that it has kept\n"
		               "--keep drops a snapshot in its turn. Take one with 'heapscribe "
		               "ctl' or --snapshot exit,\n"
		               "and save it with 'heapscribe image'.",
		               path);

	hs_auto_free char *ending = hs_ending_text(&input->ending);
	if (hs_ending_is_complete(&input->ending) && input->ending.record.reason != HS_END_EXEC)
		return hs_fail(err,
		               "'%s' has no snapshot\n"
		               "Only a snapshot tells what is lost from what is merely not freed.\n"
		               "Record one with: heapscribe run --snapshot exit -- PROGRAM%s",
		               path,
		               input->ending.record.reason == HS_END_IMMEDIATE_EXIT
		                       ? "\nIf it exits by a raw system call, as Go does, use "
		                         "--signal USR2 and send that."
		                       : "");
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

static bool take_graph(struct hs_input *input, struct hs_error *err)
{
	struct hs_replay *replay = input->replay;
	struct hs_snapshot_reader *reader = &input->snapshots;
	if (!refuse_blind(replay, err))
		return false;
	if (!input->chosen.note.serial)
		return fail_for_none(input, reader, err);
	if (!refuse_unusable(replay, &input->chosen, err))
		return false;
	if (!reader->graph)
		hs_replay_run_to_event(replay, input->chosen.instant.event);
	input->query->progress(NULL, 0, 0);
	if (!reader->graph)
		return hs_fail(err, "cannot read the snapshot in '%s'\n%.200s Record it again.",
		               input->path, reader->failure.message);
	input->graph = reader->graph;
	reader->graph = NULL;
	input->graph->has_changed_module = hs_replay_changed_module(replay, &(size_t){ 0 });
	return true;
}

struct hs_graph *hs_input_graph(struct hs_input *input, struct hs_error *err)
{
	if (!input->graph && !take_graph(input, err))
		return NULL;
	hs_warn_of_snapshot(&input->query->warner, input->graph, input->path);
	return hs_input_is_sound(input, err) ? input->graph : NULL;
}

bool hs_input_is_sound(const struct hs_input *input, struct hs_error *err)
{
	return !input->graph->damage ||
	       hs_fail(err, "'%s' is damaged: %s\nIf this is a copy, fetch it again.", input->path,
	               input->graph->damage);
}

bool hs_input_choose_roots(const struct hs_input *input, const char *name, bool *chosen,
                           struct hs_error *err)
{
	struct hs_graph *graph = input->graph;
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
	return hs_fail_usage(err,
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

bool hs_input_find_block(const struct hs_input *input, uint64_t address, uint32_t *block,
                         struct hs_error *err)
{
	*block = hs_graph_block_at(input->graph, address);
	return hs_input_is_sound(input, err) &&
	       (*block != HS_NO_NODE ||
	        hs_fail_usage(err,
	                      "no block of this snapshot holds the address 0x%" PRIx64 "\n"
	                      "It was free at that moment, or is not on the heap.",
	                      address));
}
