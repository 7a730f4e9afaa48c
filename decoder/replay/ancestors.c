/* decoder/replay/ancestors.c: what a forked child inherited, from its ancestors' traces. */
#include "decoder/replay/checkpoint_reader.h"
#include "decoder/trace/checkpoint.h"

enum {
	MAX_GENERATIONS = 10000
};

static struct hs_trace *open_if_parent(const char *path, const struct hs_process_record *child,
                                       struct hs_error *err)
{
	const struct hs_open_options options = { .regular_only = true,
		                                 .skip_below_stamp = child->parent_stamp };
	struct hs_trace *trace = hs_trace_open(path, options, err);
	if (!trace || hs_trace_process(trace)->trace_id == child->parent_trace_id)
		return trace;
	hs_fail(err, "'%s' is now the trace of another process", path);
	hs_trace_close(trace);
	return NULL;
}

struct hs_trace *hs_open_parent(const struct hs_trace *child, struct hs_error *err)
{
	const struct hs_process_record *process = hs_trace_process(child);
	const char *recorded = process->parent_trace.bytes;
	if (!*recorded) {
		hs_fail(err, "its parent's trace was not written to a file");
		return NULL;
	}
	struct hs_trace *parent = open_if_parent(recorded, process, err);

	static const char *const suffixes[] = { "", ".zst" };
	const char *path = hs_trace_path(child);
	for (size_t i = 0; !parent && i < HS_COUNT_OF(suffixes); i++) {
		struct hs_error ignored;
		hs_auto_free char *beside = hs_format("%.*s%s%s", (int)(basename(path) - path),
		                                      path, basename(recorded), suffixes[i]);
		parent = open_if_parent(beside, process, &ignored);
	}
	return parent;
}

static void inherit_block(struct hs_live_block *block)
{
	block->inherited = true;
	block->thread = 0;
	block->time_us = 0;
}

static void start_descendant(struct hs_player *player, struct hs_trace *trace)
{
	hs_player_start_process(player, trace);

	struct hs_inherited_totals *totals = &player->replay.totals.inherited;
	hs_vector_for_each(block, &player->live.blocks) {
		if (!block->in_use)
			continue;
		inherit_block(block);
		struct hs_weight weight = hs_replay_weight(&player->replay, block);
		hs_weight_add(&totals->live, weight);
	}
	totals->at_fork = totals->live;
	hs_vector_for_each(entry, &player->pools.blocks)
		inherit_block(&entry->block);
	hs_player_inherit_mappings(player);
}

/* False if the parent cannot be played up to the fork from there. */
static bool resume_parent(struct hs_player *player, struct hs_trace *parent,
                          const struct hs_trace *child, struct hs_byte_buffer *checkpoint,
                          struct hs_error *err)
{
	if (hs_trace_starts_after(parent, hs_trace_process(child)->parent_stamp))
		return hs_fail(err, "'%s' no longer has the events before the fork",
		               hs_trace_path(parent));
	if (!hs_player_resume(player, parent, checkpoint) ||
	    player->replay.inheritance == HS_INHERITS_UNKNOWN)
		return hs_fail(err, "'%s' does not know all that it held", hs_trace_path(parent));
	hs_player_announce(player);
	return true;
}

/* Plays the parent's events up to the fork. False if it does not have them all. */
static bool play_parent(struct hs_player *player, struct hs_trace *parent,
                        const struct hs_trace *child, struct hs_byte_buffer *checkpoint,
                        struct hs_error *err)
{
	if (hs_trace_packing(parent)->flags & HS_PACKED_SLIM)
		return hs_fail(err, "'%s' is slim, and so lacks its addresses",
		               hs_trace_path(parent));

	if (!checkpoint->count)
		start_descendant(player, parent);
	else if (!resume_parent(player, parent, child, checkpoint, err))
		return false;
	hs_trace_end_before(parent, hs_trace_process(child)->parent_stamp);
	hs_player_play(player, parent);
	hs_player_reattach_all(player);
	player->replay.ancestor_paused |= player->replay.totals.pauses > 0;

	return hs_trace_reached_its_limit(parent) ||
	       hs_fail(err, "'%s' ends before the fork", hs_trace_path(parent));
}

static bool carries_inheritance(const struct hs_trace *trace)
{
	return hs_trace_packing(trace)->flags & HS_PACKED_INHERITANCE;
}

static bool play_ancestors(struct hs_player *player, struct hs_error *err)
{
	struct hs_trace *line[MAX_GENERATIONS] = { player->trace };
	size_t count = 1;
	bool known = true;
	struct hs_byte_buffer checkpoint = { 0 }; /* The eldest's, which needs none before it. */
	while (known && !checkpoint.count &&
	       hs_trace_process(line[count - 1])->origin == HS_ORIGIN_FORK &&
	       !carries_inheritance(line[count - 1])) {
		if (count == MAX_GENERATIONS)
			known = hs_fail(err, "it is over %d forks from its exec",
			                MAX_GENERATIONS - 1);
		else if ((line[count] = hs_open_parent(line[count - 1], err)))
			checkpoint = hs_trace_take_checkpoint(line[count++]);
		else
			known = false;
	}

	const struct hs_trace *eldest = line[count - 1];
	if (carries_inheritance(eldest) &&
	    !hs_player_unpack_inheritance(player, hs_trace_packing(eldest))) {
		hs_player_drop_heap(player);
		known = hs_fail(err, "'%s' lacks a part of its list", hs_trace_path(eldest));
	}
	while (--count > 0) {
		/* What a trace that ends early leaves live may well have been freed by the fork. */
		if (!play_parent(player, line[count], line[count - 1], &checkpoint, err)) {
			hs_player_drop_heap(player);
			known = false;
		}
		hs_vector_free(&checkpoint);
		hs_trace_close(line[count]);
	}
	return known;
}

void hs_player_start_with_inheritance(struct hs_player *player)
{
	struct hs_replay *replay = &player->replay;
	struct hs_byte_buffer checkpoint = hs_trace_take_checkpoint(player->trace);
	const bool has_checkpoint = checkpoint.count > 0;
	if (has_checkpoint)
		hs_player_resume(player, player->trace, &checkpoint);
	hs_vector_free(&checkpoint);
	if (has_checkpoint)
		return;

	if (replay->process->origin == HS_ORIGIN_FORK && !player->options.skips_ancestors) {
		const __typeof__(player->listeners) listeners = player->listeners;
		const enum hs_inheritance before = replay->inheritance;
		struct hs_standing_notes *notes = player->options.notes;
		player->listeners.count = 0;
		player->options.notes = NULL;
		struct hs_error why = { .message = "its list is malformed" };
		bool known = player->inheritance
		                     ? hs_player_unpack_inheritance(player, player->inheritance)
		                     : play_ancestors(player, &why);

		player->listeners = listeners;
		player->options.notes = notes;

		/* A second pass has nothing new to say. */
		if (!known && before != HS_INHERITS_UNKNOWN)
			hs_warn(&player->options.warner,
			        "what '%s' inherited at its fork is not known\n"
			        "The reason: %s\n"
			        "Its own figures are right. Keep a run's traces in one folder to "
			        "see the rest.",
			        replay->path, why.message);
		replay->inheritance = known ? HS_INHERITS_KNOWN : HS_INHERITS_UNKNOWN;
	}
	start_descendant(player, player->trace);
}
