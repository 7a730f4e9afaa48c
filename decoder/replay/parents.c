#include "decoder/replay/parents.h"

#include "decoder/replay/inheritance.h"
#include "decoder/replay/player.h"
#include "decoder/trace/checkpoint.h"

/* Moves the entry to the front. If there is none, the oldest is emptied and moved there. */
static struct hs_parent *entry_for(struct hs_parents *parents,
                                   const struct hs_process_record *child)
{
	struct hs_parent *all = parents->latest_first;
	size_t at = 0;
	while (at + 1 < HS_PARENTS_KEPT && all[at].replay &&
	       all[at].replay->process->trace_id != child->parent_trace_id)
		at++;

	struct hs_parent entry = all[at];
	if (entry.replay && (entry.replay->process->trace_id != child->parent_trace_id ||
	                     entry.stamp > child->parent_stamp)) {
		hs_replay_close(entry.replay);
		entry.replay = NULL;
	}
	memmove(all + 1, all, at * sizeof(*all));
	all[0] = entry;
	return all;
}

static bool has_ancestors(const struct hs_replay *replay)
{
	return replay->process->origin == HS_ORIGIN_FORK &&
	       !hs_player_of(replay)->options.skips_ancestors &&
	       !(hs_trace_packing(hs_replay_trace(replay))->flags & HS_PACKED_INHERITANCE);
}

static bool is_inside_realloc(const struct hs_replay *replay)
{
	hs_vector_for_each(lane, &hs_player_of(replay)->lanes) {
		if (lane->detached_block)
			return true;
	}
	return false;
}

static void hand_down(struct hs_parents *parents, struct hs_parent *parent, struct hs_replay *child)
{
	struct hs_replay *replay = parent->replay;
	parent->stamp = child->process->parent_stamp;
	hs_trace_pause_before(hs_replay_trace(replay), parent->stamp);

	const bool is_cut = hs_replay_run(replay) && !hs_ending_is_complete(&replay->ending);
	if (is_cut || replay->inheritance == HS_INHERITS_UNKNOWN || hs_replay_is_slim(replay) ||
	    is_inside_realloc(replay) ||
	    hs_trace_starts_after(hs_replay_trace(replay), parent->stamp))
		return;
	replay->ancestor_paused |= replay->totals.pauses > 0;
	hs_packing_free(&parents->inheritance);
	parents->inheritance = (struct hs_packing){ 0 };
	hs_replay_pack_inheritance(replay, &parents->inheritance);
	hs_player_of(child)->inheritance = &parents->inheritance;
}

static struct hs_replay *open_parent(struct hs_parents *parents, const struct hs_replay *child)
{
	struct hs_error unused;
	hs_auto_trace struct hs_trace *trace = hs_open_parent(hs_replay_trace(child), &unused);
	if (!trace)
		return NULL;
	struct hs_stacks *stacks = hs_stacks_new(child->stacks->symbols, (struct hs_wrappers){ 0 });
	struct hs_replay *parent = hs_replay_open(
		hs_trace_path(trace), (struct hs_replay_options){ .stacks = stacks }, &unused);
	hs_stacks_unref(stacks);

	for (size_t i = 0; parent && has_ancestors(parent) && i < HS_PARENTS_KEPT; i++) {
		struct hs_parent *elder = &parents->latest_first[i];
		if (elder->replay && elder->stamp <= parent->process->parent_stamp &&
		    elder->replay->process->trace_id == parent->process->parent_trace_id)
			hand_down(parents, elder, parent);
	}
	return parent;
}

void hs_parents_hand_down(struct hs_parents *parents, struct hs_replay *child)
{
	if (!has_ancestors(child))
		return;
	struct hs_parent *parent = entry_for(parents, child->process);
	if (!parent->replay)
		parent->replay = open_parent(parents, child);
	if (parent->replay)
		hand_down(parents, parent, child);
}

void hs_parents_free(struct hs_parents *parents)
{
	for (size_t i = 0; i < HS_PARENTS_KEPT; i++)
		hs_replay_close(parents->latest_first[i].replay);
	hs_packing_free(&parents->inheritance);
}
