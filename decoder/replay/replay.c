#include "decoder/replay/replay.h"

#include "decoder/replay/checkpoint_reader.h"
#include "decoder/trace/checkpoint.h"

static void tell_other_block(void *context, const struct hs_block_header *header,
                             const void *payload)
{
	struct hs_player *player = context;
	HS_TELL(player, other_block, header, payload);
}

static struct hs_replay *open_replay(const char *path, struct hs_replay_options options,
                                     struct hs_error *err)
{
	struct hs_trace *trace = hs_trace_open(path, options.open, err);
	if (!trace)
		return NULL;

	struct hs_player *player = hs_new(struct hs_player);
	struct hs_replay *replay = &player->replay;
	replay->path = hs_trace_path(trace);
	replay->process = hs_trace_process(trace);
	replay->stacks = options.stacks ? hs_stacks_ref(options.stacks)
	                                : hs_stacks_new(NULL, (struct hs_wrappers){ 0 });

	player->options = options;
	player->trace = trace;
	player->resolver.modules = &replay->modules;
	player->resolver.stacks = replay->stacks;
	player->resolver.generated_code = hs_stacks_generated_code(replay->stacks, replay->process);
	hs_live_table_init(&player->live);
	hs_player_start_process(player, trace);
	return replay;
}

/*
 * A misuse is told by the events before it too, so the newest checkpoint will do only if no call
 * since the oldest may have been one. To know that, the events after the newest are played first.
 */
static bool may_skip_events(const char *path)
{
	struct hs_error unused;
	if (!hs_trace_is_bounded(path))
		return false;
	hs_auto_replay struct hs_replay *replay = open_replay(
		path, (struct hs_replay_options){ .open.skip_below_stamp = UINT64_MAX }, &unused);
	if (!replay)
		return false;

	struct hs_past past = { 0 };
	hs_replay_listen(replay, hs_past_listener(&past));
	hs_replay_run_to_event(replay, 0);
	bool may_skip = replay->now.event > replay->dropped.last.event && hs_replay_run(replay) &&
	                past.last_misuse_event <= replay->dropped.last.event;
	hs_past_free(&past);
	return may_skip;
}

struct hs_replay *hs_replay_open(const char *path, struct hs_replay_options options,
                                 struct hs_error *err)
{
	if (options.skips_events && may_skip_events(path))
		options.open.skip_below_stamp = UINT64_MAX;
	return open_replay(path, options, err);
}

void hs_replay_close(struct hs_replay *replay)
{
	if (!replay)
		return;
	struct hs_player *player = hs_player_of(replay);
	if (player->source)
		player->source->close(player);
	hs_live_table_free(&player->live);
	hs_pools_free(&player->pools);
	hs_player_drop_mappings(player);
	hs_resolver_free(&player->resolver);
	hs_hash_map_free(&player->thread_by_serial);
	hs_hash_map_free(&replay->creator_by_thread);
	hs_vector_free(&player->shortened_by_stack);
	hs_past_free(&player->past);
	hs_vector_free(&player->resumed_notes);
	hs_vector_free(&player->resumed_survey);
	hs_vector_free(&player->lanes);
	hs_vector_free(&player->listeners);
	hs_trace_close(player->trace);

	hs_stacks_unref(replay->stacks);
	hs_modules_free(&replay->modules);
	hs_vector_free(&replay->threads);
	free(player);
}

void hs_replay_listen(struct hs_replay *replay, struct hs_listener listener)
{
	struct hs_player *player = hs_player_of(replay);
	hs_vector_push(&player->listeners, listener);
	if (listener.other_block)
		hs_trace_on_other_block(player->trace, tell_other_block, player);
}

static void finish(struct hs_player *player)
{
	struct hs_replay *replay = &player->replay;
	replay->ending = *hs_trace_ending(player->trace);
	replay->was_overtaken = hs_trace_was_overtaken(player->trace);
	if (replay->ending.kind != HS_ENDING_RUNNING) {
		hs_player_reattach_all(player);
		hs_resolver_end(&player->resolver);
	}
	if (replay->ending.kind == HS_ENDING_RECORDED)
		replay->now.time_us = HS_MAX(replay->now.time_us, replay->ending.record.time_us);
	replay->ended = true;
	HS_TELL(player, end);
}

static bool run(struct hs_player *player, uint64_t stop_event, uint64_t stop_time_us)
{
	if (player->replay.ended)
		return true;

	bool begins = !player->begun;
	if (begins && !player->source)
		hs_player_start_with_inheritance(player);
	player->begun = true;
	player->stop_event = stop_event;
	player->stop_time_us = stop_time_us;
	if (begins)
		HS_TELL(player, begin);
	if (player->must_announce && player->replay.now.time_us > stop_time_us)
		return false;
	if (player->must_announce)
		hs_player_announce(player);

	if (player->source)
		return player->source->play(player);
	if (!hs_player_play(player, player->trace) || hs_trace_is_paused(player->trace))
		return false;
	finish(player);
	return true;
}

bool hs_replay_run(struct hs_replay *replay)
{
	return run(hs_player_of(replay), UINT64_MAX, UINT64_MAX);
}

bool hs_replay_run_to_event(struct hs_replay *replay, uint64_t event)
{
	return run(hs_player_of(replay), event, UINT64_MAX);
}

bool hs_replay_run_to_time(struct hs_replay *replay, uint64_t time_us)
{
	return run(hs_player_of(replay), UINT64_MAX, time_us);
}

bool hs_replay_run_until(struct hs_replay *replay, struct hs_instant limit)
{
	return run(hs_player_of(replay), limit.event, limit.time_us);
}

void hs_replay_stop(struct hs_replay *replay)
{
	hs_player_of(replay)->stop_event = 0;
}

bool hs_replay_follow(struct hs_replay *replay)
{
	struct hs_player *player = hs_player_of(replay);
	if (!replay->ended ||
	    !(player->source ? player->source->follow(player) : hs_trace_follow(player->trace)))
		return false;
	replay->ended = false;
	return true;
}

bool hs_replay_rewind(struct hs_replay *replay, struct hs_error *err)
{
	struct hs_player *player = hs_player_of(replay);
	player->listeners.count = 0;
	hs_trace_on_other_block(player->trace, NULL, NULL);
	if (!(player->source ? player->source->rewind(player, err)
	                     : hs_trace_rewind(player->trace, err)))
		return false;

	const struct hs_dropped dropped = replay->dropped;
	player->begun = false;
	hs_player_drop_heap(player);
	hs_player_start_process(player, player->trace);
	replay->dropped = dropped;
	return true;
}

struct hs_trace *hs_replay_trace(const struct hs_replay *replay)
{
	return hs_player_of(replay)->trace;
}

const struct hs_module *hs_replay_changed_module(const struct hs_replay *replay, size_t *position)
{
	while (*position < replay->modules.files.count) {
		const struct hs_module *module = replay->modules.files.items[(*position)++];
		if (module->has_locations && hs_symbol_module_has_changed(module->symbols))
			return module;
	}
	return NULL;
}
