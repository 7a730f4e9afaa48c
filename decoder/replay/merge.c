/*
 * decoder/replay/merge.c: whose turn it is among the processes of a merged replay.
 *
 * Each has a turn in a heap, by the time of its next step. A trace is open only from its process's
 * start to its end. Times are as coarse as the kernel's tick, so a fork is placed by its stamp: the
 * parent pauses there, and only then does the child get its first turn.
 */
#include "decoder/replay/merge.h"

#include <sys/stat.h>

#include "decoder/replay/merged_events.h"
#include "decoder/trace/checkpoint.h"

enum stage {
	STAGE_UNBORN,
	STAGE_PLAYING,
	STAGE_IDLE, /* Its events are over, and it holds its memory until its turn, if any. */
	STAGE_EXITED,
};

/* What outlasts a pass. */
struct process {
	struct hs_member member; /* First, so that the two convert. */
	struct hs_replay *piped; /* Stays open, since it cannot be opened again. */
	uint64_t events;         /* Once it has ended: a later pass plays no more. */
	bool has_failed;
	struct process *parent;
	struct process *successor;            /* The next that its parent started. */
	HS_VECTOR(struct process *) children; /* By their stamps. */

	enum stage stage;
	size_t forks;
	struct hs_feeder feeder;
};

struct turn {
	uint64_t time_us;
	uint64_t rank; /* Among those of one time: an end comes before a start. */
	struct process *process;
};

struct merge {
	struct hs_source source; /* First, so that the two convert. */
	struct hs_merge_hooks hooks;
	struct hs_merged merged;
	struct hs_process_record record;
	struct hs_hash_map paths;
	HS_VECTOR(struct turn) turns;
	bool has_started;
	uint64_t read_bytes, total_bytes;
};

static struct merge *merge_of(const struct hs_player *player)
{
	return (struct merge *)player->source;
}

static struct process *process_at(const struct hs_replay *whole, size_t index)
{
	return (struct process *)whole->members.items[index];
}

static bool comes_before(const struct turn *a, const struct turn *b)
{
	return a->time_us != b->time_us ? a->time_us < b->time_us : a->rank < b->rank;
}

static void give_turn(struct merge *merge, struct process *process, uint64_t time_us)
{
	const struct turn added = {
		time_us, hs_pair_key(process->stage != STAGE_IDLE, process->feeder.index), process
	};
	hs_vector_push(&merge->turns, added);
	struct turn *heap = merge->turns.items;
	size_t at = merge->turns.count - 1;
	for (; at > 0 && comes_before(&added, &heap[(at - 1) / 2]); at = (at - 1) / 2)
		heap[at] = heap[(at - 1) / 2];
	heap[at] = added;
}

static struct turn take_turn(struct merge *merge)
{
	struct turn *heap = merge->turns.items;
	const struct turn first = heap[0], moved = heap[--merge->turns.count];
	size_t at = 0;
	for (size_t child = 1; child < merge->turns.count; child = 2 * at + 1) {
		child += child + 1 < merge->turns.count &&
		         comes_before(&heap[child + 1], &heap[child]);
		if (!comes_before(&heap[child], &moved))
			break;
		heap[at] = heap[child];
		at = child;
	}
	heap[at] = moved;
	return first;
}

static struct hs_replay_options member_options(const struct hs_player *player)
{
	return (struct hs_replay_options){ .open = player->options.open,
		                           .stacks = player->replay.stacks,
		                           .skips_ancestors = true };
}

static void fork_next(struct merge *merge, struct process *parent)
{
	struct process *child = parent->children.items[parent->forks++];
	hs_feeder_fork(&parent->feeder, &child->feeder);
	give_turn(merge, child, child->member.start_us);
}

static void close_member(struct process *process)
{
	if (process->feeder.replay != process->piped)
		hs_replay_close(process->feeder.replay);
	process->feeder.replay = NULL;
}

static struct hs_text copy_text(struct hs_text text)
{
	text.bytes = memcpy(hs_alloc(text.size + 1, 1), text.size ? text.bytes : "", text.size);
	return text;
}

static void note_end(struct merge *merge, struct process *process)
{
	struct hs_member *member = &process->member;
	struct hs_replay *own = process->feeder.replay;
	if (member->has_ended)
		return;
	merge->hooks.ended(merge->hooks.context, own);
	free((void *)member->ending.record.detail.bytes);
	merge->merged.player->replay.was_overtaken |= own->was_overtaken;
	member->has_ended = true;
	member->ending = own->ending;
	member->ending.record.detail = copy_text(own->ending.record.detail);
	member->duration_us = own->now.time_us;
	member->totals = own->totals;
	process->events = own->now.event;

	uint64_t read_bytes, total_bytes;
	hs_trace_progress(hs_replay_trace(own), &read_bytes, &total_bytes);
	merge->read_bytes += total_bytes;
}

/*
 * A process that was killed has left no time of death. It is taken to have lived until its parent
 * started another, which is how workers are replaced; and else to the end.
 */
static void become_idle(struct merge *merge, struct process *process)
{
	const struct hs_member *member = &process->member;
	const uint64_t last_us = member->start_us + member->duration_us;
	process->stage = STAGE_IDLE;
	while (process->forks < process->children.count)
		fork_next(merge, process);

	if (member->ending.kind == HS_ENDING_RUNNING)
		return;
	if (process->has_failed || (member->ending.kind == HS_ENDING_RECORDED &&
	                            member->ending.record.reason != HS_END_STOPPED)) {
		give_turn(merge, process, last_us);
		return;
	}
	const struct process *next = process->successor;
	while (next && next->member.start_us <= last_us)
		next = next->successor;
	if (next)
		give_turn(merge, process, next->member.start_us);
}

/* A bounded trace may start after some of its forks. Those children then share nothing with it. */
static void start_lost_children(struct merge *merge, struct process *parent)
{
	struct hs_replay *own = parent->feeder.replay;
	hs_replay_run_until(own, (struct hs_instant){ 0, 0 });
	for (; parent->forks < parent->children.count; parent->forks++) {
		struct process *child = parent->children.items[parent->forks];
		if (!hs_trace_starts_after(hs_replay_trace(own), child->member.record.parent_stamp))
			break;
		merge->merged.player->replay.inheritance = HS_INHERITS_UNKNOWN;
		give_turn(merge, child, child->member.start_us);
	}
}

static bool open_member(struct hs_player *player, struct process *process)
{
	struct merge *merge = merge_of(player);
	struct hs_error err;
	struct hs_replay *own = process->piped;
	if (!own && !process->has_failed &&
	    !(own = hs_replay_open(process->member.path, member_options(player), &err))) {
		merge->hooks.failed(merge->hooks.context, &err);
		process->has_failed = true;
	}
	if (!process->feeder.layer)
		hs_feeder_start(&process->feeder);
	if (!own)
		return false;

	if (!process->member.has_ended)
		merge->hooks.opened(merge->hooks.context, own);
	if (own->process->origin == HS_ORIGIN_FORK &&
	    (!process->parent || process->parent->has_failed || hs_replay_is_slim(own)))
		player->replay.inheritance = HS_INHERITS_UNKNOWN;
	process->feeder.replay = own;
	hs_replay_listen(own, hs_feeder_listener(&process->feeder));
	start_lost_children(merge, process);
	return true;
}

/* The replay has stopped before a later time, or else at an event of the caller's choosing. */
static uint64_t next_time_us(const struct hs_replay *own)
{
	const struct hs_player *player = hs_player_of(own);
	const struct hs_event *next = &player->batch.events[player->next_in_batch];
	return player->next_in_batch < player->batch.count && next->kind == HS_EVENT_TIME
	               ? next->time_us
	               : own->now.time_us;
}

static void play_turn(struct hs_player *player, struct process *process, uint64_t time_us)
{
	struct merge *merge = merge_of(player);
	struct hs_replay *own = process->feeder.replay;
	const struct hs_member *member = &process->member;
	struct hs_trace *trace = hs_replay_trace(own);
	hs_trace_pause_before(
		trace, process->forks < process->children.count
			       ? process->children.items[process->forks]->member.record.parent_stamp
			       : UINT64_MAX);

	/* A process that still runs has recorded more since the first pass. */
	const bool is_capped = member->has_ended && member->ending.kind == HS_ENDING_RUNNING;
	const uint64_t own_us =
		HS_MAX(time_us - HS_MIN(time_us, member->start_us), own->now.time_us);
	if (hs_replay_run_until(
		    own, (struct hs_instant){ is_capped ? process->events : UINT64_MAX, own_us }) ||
	    (is_capped && own->now.event >= process->events)) {
		note_end(merge, process);
		become_idle(merge, process);
		return;
	}
	if (hs_trace_is_paused(trace))
		fork_next(merge, process);
	give_turn(merge, process, member->start_us + next_time_us(own));
}

static void start_pass(struct hs_player *player)
{
	struct merge *merge = merge_of(player);
	merge->merged = (struct hs_merged){ .player = player };
	hs_merged_start(&merge->merged);
	merge->has_started = true;
	for (size_t i = 0; i < player->replay.members.count; i++) {
		struct process *process = process_at(&player->replay, i);
		process->feeder = (struct hs_feeder){ &merge->merged, .index = (uint32_t)i };
		process->stage = STAGE_UNBORN;
		process->forks = 0;
		if (!process->parent)
			give_turn(merge, process, process->member.start_us);
	}
}

static void end_pass(struct hs_player *player)
{
	struct merge *merge = merge_of(player);
	merge->merged.is_closing = true;
	for (size_t i = 0; merge->has_started && i < player->replay.members.count; i++) {
		struct process *process = process_at(&player->replay, i);
		if (process->feeder.layer)
			hs_feeder_exit(&process->feeder);
		hs_feeder_free(&process->feeder);
		close_member(process);
	}
	hs_merged_free(&merge->merged);
	merge->turns.count = 0;
	merge->has_started = false;
}

/* The run still runs if any process does. Else it ends as the first did, through its execs. */
static struct hs_ending ending_of_all(const struct hs_replay *whole)
{
	const struct hs_member *first = whole->members.items[0];
	struct hs_ending ending = first->ending;
	hs_vector_for_each(member, &whole->members) {
		if ((*member)->ending.kind == HS_ENDING_RUNNING)
			return (*member)->ending;
		if ((*member)->record.pid == first->record.pid &&
		    ending.record.reason == HS_END_EXEC)
			ending = (*member)->ending;
	}
	return ending;
}

static bool any_runs(const struct hs_replay *whole)
{
	return ending_of_all(whole).kind == HS_ENDING_RUNNING;
}

static bool play(struct hs_player *player)
{
	struct merge *merge = merge_of(player);
	struct hs_replay *whole = &player->replay;
	if (!merge->has_started)
		start_pass(player);

	while (merge->turns.count) {
		if (whole->now.event >= player->stop_event ||
		    merge->turns.items->time_us > player->stop_time_us)
			return false;
		const struct turn turn = take_turn(merge);
		struct process *process = turn.process;
		whole->now.time_us = HS_MAX(whole->now.time_us, turn.time_us);
		if (player->options.progress)
			player->options.progress(player->options.progress_context,
			                         merge->read_bytes, merge->total_bytes);

		if (process->stage == STAGE_UNBORN) {
			process->stage = STAGE_PLAYING;
			if (!open_member(player, process)) {
				become_idle(merge, process);
				continue;
			}
		}
		if (process->stage == STAGE_PLAYING) {
			play_turn(player, process, turn.time_us);
		} else if (merge->turns.count || any_runs(whole)) {
			/* The last one keeps its heap, as a single trace does. */
			hs_feeder_exit(&process->feeder);
			close_member(process);
			process->stage = STAGE_EXITED;
		}
	}
	whole->ending = ending_of_all(whole);
	whole->ended = true;
	HS_TELL(player, end);
	return true;
}

static bool follow(struct hs_player *player)
{
	struct merge *merge = merge_of(player);
	for (size_t i = 0; i < player->replay.members.count; i++) {
		struct process *process = process_at(&player->replay, i);
		if (process->stage == STAGE_IDLE && process->feeder.replay &&
		    hs_replay_follow(process->feeder.replay)) {
			process->member.has_ended = false;
			process->stage = STAGE_PLAYING;
			give_turn(merge, process,
			          process->member.start_us + process->feeder.replay->now.time_us);
		}
	}
	return merge->turns.count > 0;
}

static bool rewind_all(struct hs_player *player, struct hs_error *err)
{
	end_pass(player);
	merge_of(player)->read_bytes = 0;
	for (size_t i = 0; i < player->replay.members.count; i++) {
		struct hs_replay *piped = process_at(&player->replay, i)->piped;
		if (piped && !hs_replay_rewind(piped, err))
			return false;
	}
	return true;
}

static void free_process(struct process *process)
{
	hs_replay_close(process->piped);
	free(process->member.path);
	free((void *)process->member.record.executable.bytes);
	free((void *)process->member.record.arguments.bytes);
	free((void *)process->member.ending.record.detail.bytes);
	hs_vector_free(&process->children);
	free(process);
}

static void close_all(struct hs_player *player)
{
	struct merge *merge = merge_of(player);
	end_pass(player);
	for (size_t i = 0; i < player->replay.members.count; i++)
		free_process(process_at(&player->replay, i));
	hs_vector_free(&player->replay.members);
	hs_vector_free(&merge->turns);
	hs_hash_map_free(&merge->paths);
	free(merge);
}

/* NULL if it cannot be read. */
static struct process *read_process(struct merge *merge, const char *path,
                                    struct hs_replay_options options, struct hs_error *err)
{
	struct stat status = { 0 };
	const bool is_piped =
		strcmp(path, "-") == 0 || (stat(path, &status) == 0 && !S_ISREG(status.st_mode));
	struct hs_replay *piped = is_piped ? hs_replay_open(path, options, err) : NULL;
	hs_auto_trace struct hs_trace *trace =
		is_piped ? NULL : hs_trace_open(path, options.open, err);
	if (!piped && !trace)
		return NULL;

	struct process *process = hs_new(struct process);
	struct hs_process_record *record = &process->member.record;
	process->member.path = hs_strdup(path);
	process->piped = piped;
	*record = piped ? *piped->process : *hs_trace_process(trace);
	record->executable = copy_text(record->executable);
	record->arguments = copy_text(record->arguments);
	record->boot_id = record->host = record->tracer_version = record->directory =
		record->allocator = record->parent_trace = hs_text_of("");

	hs_hash_map_put(&merge->paths, hs_hash_bytes(path, strlen(path)), NULL);
	merge->total_bytes += (uint64_t)status.st_size;
	return process;
}

static void enlist(struct merge *merge, struct hs_replay *whole, struct process *process)
{
	const struct hs_process_record *record = &process->member.record;
	process->member.start_us = (record->start_unix_ns -
	                            HS_MIN(record->start_unix_ns, merge->record.start_unix_ns)) /
	                           1000;
	merge->record.sample_bytes = HS_MAX(merge->record.sample_bytes, record->sample_bytes);
	merge->record.records_mappings &= record->records_mappings;
	merge->record.blind_spots |= record->blind_spots;
	merge->record.is_attached |= record->is_attached;
	/* Each process is judged by its own calls that do not match, and not by their sum. */
	merge->record.patched_entries = 0;
	hs_vector_push(&whole->members, &process->member);
}

void hs_replay_add_member(struct hs_replay *replay, const char *path)
{
	struct merge *merge = merge_of(hs_player_of(replay));
	if (hs_hash_map_find(&merge->paths, hs_hash_bytes(path, strlen(path))))
		return;
	/* One whose header is still being written is tried again the next time. */
	struct hs_error unused;
	struct process *process =
		read_process(merge, path, member_options(hs_player_of(replay)), &unused);
	if (!process)
		return;
	process->feeder =
		(struct hs_feeder){ &merge->merged, .index = (uint32_t)replay->members.count };
	enlist(merge, replay, process);
	give_turn(merge, process, process->member.start_us);
}

static int compare_starts(const void *left, const void *right)
{
	const struct hs_member *a = *(struct hs_member *const *)left;
	const struct hs_member *b = *(struct hs_member *const *)right;
	int order = hs_compare_u64(a->record.start_unix_ns, b->record.start_unix_ns);
	return order ? order : strcmp(a->path, b->path);
}

static int compare_stamps(const void *left, const void *right)
{
	const struct process *a = *(struct process *const *)left;
	const struct process *b = *(struct process *const *)right;
	int order = hs_compare_u64(a->member.record.parent_stamp, b->member.record.parent_stamp);
	return order ? order : compare_starts(left, right);
}

/* A parent has started earlier than its child, so no trace can make a circle. */
static void link_processes(struct hs_replay *whole)
{
	struct hs_hash_map by_trace_id = { 0 }, latest_by_ppid = { 0 };
	for (size_t i = 0; i < whole->members.count; i++) {
		struct process *process = process_at(whole, i);
		const struct hs_process_record *record = &process->member.record;
		const uint64_t *parent = hs_hash_map_find(&by_trace_id, record->parent_trace_id);
		if (record->origin == HS_ORIGIN_FORK && parent) {
			process->parent = process_at(whole, *parent);
			hs_vector_push(&process->parent->children, process);
		}
		*hs_hash_map_put(&by_trace_id, record->trace_id, NULL) = i;

		bool is_first;
		uint64_t *latest = hs_hash_map_put(
			&latest_by_ppid, hs_mix(record->run_id) + record->ppid, &is_first);
		if (!is_first)
			process_at(whole, *latest)->successor = process;
		*latest = i;
	}
	for (size_t i = 0; i < whole->members.count; i++)
		hs_vector_sort(&process_at(whole, i)->children, compare_stamps);
	hs_hash_map_free(&by_trace_id);
	hs_hash_map_free(&latest_by_ppid);
}

/* A trace that is named twice, or lies beside its packed copy, counts once. */
static hs_members read_members(struct merge *merge, const char *const *paths, size_t count,
                               struct hs_replay_options options, struct hs_error *err)
{
	hs_members members = { 0 };
	struct hs_hash_map trace_ids = { 0 };
	for (size_t i = 0; i < count; i++) {
		struct process *process = read_process(merge, paths[i], options, err);
		bool is_new = false;
		if (process)
			hs_hash_map_put(&trace_ids, process->member.record.trace_id, &is_new);
		else if (members.count || i + 1 < count)
			merge->hooks.failed(merge->hooks.context, err);
		if (is_new)
			hs_vector_push(&members, &process->member);
		else if (process)
			free_process(process);
	}
	hs_hash_map_free(&trace_ids);
	hs_vector_sort(&members, compare_starts);
	return members;
}

struct hs_replay *hs_replay_open_merged(const char *const *paths, size_t count,
                                        struct hs_replay_options options,
                                        struct hs_merge_hooks hooks, struct hs_error *err)
{
	struct merge *merge = hs_new(struct merge);
	*merge = (struct merge){ { play, follow, rewind_all, close_all }, .hooks = hooks };
	const struct hs_replay_options of_member = { .open = options.open,
		                                     .stacks = options.stacks,
		                                     .skips_ancestors = true };
	hs_members members = read_members(merge, paths, count, of_member, err);

	/* It needs a trace of its own, for the texts of its process. */
	struct hs_replay *whole = NULL;
	for (size_t i = 0; !whole && i < members.count; i++) {
		if (!((struct process *)members.items[i])->piped)
			whole = hs_replay_open(members.items[i]->path, options, err);
		else
			hs_fail(err, "traces cannot be merged if all come through pipes\n"
			             "Save one of them as a file.");
	}
	if (whole) {
		merge->record = *whole->process;
		merge->record.start_unix_ns = members.items[0]->record.start_unix_ns;
		merge->record.origin = HS_ORIGIN_EXEC;
		whole->process = &merge->record;
		hs_player_of(whole)->source = &merge->source;
	}
	hs_vector_for_each(member, &members) {
		if (whole)
			enlist(merge, whole, (struct process *)*member);
		else
			free_process((struct process *)*member);
	}
	hs_vector_free(&members);
	if (whole) {
		link_processes(whole);
		return whole;
	}
	hs_hash_map_free(&merge->paths);
	free(merge);
	return NULL;
}
