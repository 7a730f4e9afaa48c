/* decoder/replay/notes.c: the events that are not the heap's. */
#include "decoder/replay/player.h"
#include "decoder/replay/standing_notes.h"

static void play_thread(struct hs_player *player, struct hs_lane_state *lane,
                        const struct hs_thread_note *note, bool ends)
{
	struct hs_replay *replay = &player->replay;
	bool is_new;
	uint64_t *index = hs_hash_map_put(&player->thread_by_serial, note->serial, &is_new);
	if (is_new) {
		*index = replay->threads.count;
		hs_vector_push(&replay->threads, { .serial = note->serial,
		                                   .tid = note->tid,
		                                   .start_time_us = replay->now.time_us });
	}
	replay->thread = lane->thread = (uint32_t)*index;

	struct hs_thread *thread = &replay->threads.items[*index];
	char name[sizeof(thread->name)] = { 0 };
	memcpy(name, note->name.bytes, HS_MIN(note->name.size, sizeof(name) - 1));
	bool renamed = name[0] && strcmp(name, thread->name) != 0;
	if (renamed)
		memcpy(thread->name, name, sizeof(name));

	ends &= !thread->ended;
	if (ends) {
		thread->ended = true;
		thread->end_time_us = replay->now.time_us;
	}
	if (is_new || renamed || ends)
		HS_TELL(player, thread, thread);
}

static void unload_module(struct hs_player *player, struct hs_module_load *load)
{
	if (!load)
		return;
	hs_modules_unload(&player->replay.modules, load, player->replay.now.time_us);
	hs_resolver_module_unloaded(&player->resolver);
	HS_TELL(player, module_unload, load);
}

static void load_module(struct hs_player *player, const struct hs_module_note *note)
{
	struct hs_modules *modules = &player->replay.modules;
	for (struct hs_module_load *old; (old = hs_modules_overlap(modules, note));)
		unload_module(player, old);

	const struct hs_module_load *load =
		hs_modules_load(modules, player->replay.stacks, note, player->replay.now.time_us);
	hs_resolver_module_loaded(&player->resolver);
	HS_TELL(player, module_load, load);
}

static void play_failure(struct hs_player *player, const struct hs_call_note *call,
                         const struct hs_event *event)
{

	player->replay.totals.failed++;
	const struct hs_failed_allocation failure = {
		.size = call->size,
		.kept_address = call->address,
		.stack = hs_resolve(&player->resolver, event->backtrace),
		.function = event->function,
	};
	HS_TELL(player, failed, &failure);
}

static void play_memory(struct hs_player *player, const struct hs_memory_note *sample)
{
	struct hs_totals *totals = &player->replay.totals;
	totals->memory = *sample;
	if (sample->rss_bytes > totals->highest_sample_bytes) {
		totals->highest_sample_bytes = sample->rss_bytes;
		totals->peak_rss = player->replay.now;
	}
	totals->peak_rss_bytes = HS_MAX(totals->peak_rss_bytes, hs_highest_rss(sample));
	HS_TELL(player, memory, sample);
}

static void play_mark(struct hs_player *player, struct hs_text text)
{
	hs_auto_free char *name = hs_format("%.*s", (int)text.size, text.bytes);
	HS_TELL(player, mark, name);
}

static void play_pause(struct hs_player *player, bool paused)
{
	player->replay.totals.pauses += paused && !player->replay.paused;
	player->replay.paused = paused;
	HS_TELL(player, pause, paused);
}

void hs_player_note(struct hs_player *player, struct hs_lane_state *lane,
                    const struct hs_event *event)
{
	const struct hs_batch *batch = &player->batch;
	const struct hs_note *note = &batch->note;
	struct hs_resolver *resolver = &player->resolver;

	if (player->options.notes)
		hs_standing_notes_add(player->options.notes, note->type, batch->note_fields,
		                      batch->note_bytes);
	switch (note->type) {
	case HS_NOTE_THREAD:
	case HS_NOTE_THREAD_END:
		play_thread(player, lane, &note->thread, note->type == HS_NOTE_THREAD_END);
		break;
	case HS_NOTE_MODULE_LOAD:
		load_module(player, &note->module);
		break;
	case HS_NOTE_MODULE_UNLOAD:
		unload_module(player,
		              hs_modules_by_serial(&player->replay.modules, note->unloaded_module));
		break;
	case HS_NOTE_CODE:
		hs_resolver_define_code(resolver, &note->code);
		break;
	case HS_NOTE_INTERPRETER:
		player->replay.interpreter = note->interpreter;
		break;
	case HS_NOTE_PERF_MAP:
		hs_resolver_follow_perf_map(resolver, note->perf_map);
		break;
	case HS_NOTE_FAILED:
		play_failure(player, &note->call, event);
		break;
	case HS_NOTE_MAP:
		hs_player_map(player, lane, &note->call, hs_resolve(resolver, event->backtrace));
		break;
	case HS_NOTE_UNMAP:
		hs_player_unmap(player, lane, &note->call, hs_resolve(resolver, event->backtrace));
		break;
	case HS_NOTE_POOL_ALLOC:
		hs_player_pool_allocate(player, &note->call,
		                        hs_resolve(resolver, event->backtrace));
		break;
	case HS_NOTE_POOL_FREE:
		hs_player_pool_free(player, &note->call, hs_resolve(resolver, event->backtrace));
		break;
	case HS_NOTE_THREAD_CREATED: {
		const uint32_t stack = hs_resolve(resolver, event->backtrace);
		hs_stack_set_function(player->replay.stacks, stack, HS_FN_PTHREAD_CREATE);
		*hs_hash_map_put(&player->replay.creator_by_thread,
		                 note->call.address + note->call.pool, NULL) = stack;
		break;
	}
	case HS_NOTE_MEMORY:
		play_memory(player, &note->memory);
		break;
	case HS_NOTE_MARK:
		play_mark(player, note->name);
		break;
	case HS_NOTE_BYPASS:
		player->replay.has_bypass_note = true;
		break;
	case HS_NOTE_PAUSE:
	case HS_NOTE_RESUME:
		play_pause(player, note->type == HS_NOTE_PAUSE);
		break;
	default:
		HS_TELL(player, other_note, note->type, batch->note_fields, batch->note_bytes);
		break;
	}
}
