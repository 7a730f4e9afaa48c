#include "decoder/analysis/event_log.h"

static void add(struct hs_event_log *log, struct hs_replay *replay, struct hs_logged_event event)
{
	if (replay->is_announcing)
		return;
	event.instant = replay->now;
	event.tid = replay->threads.items[replay->thread].tid;
	event.name = event.name ? hs_strdup(event.name) : NULL;
	if (log->ring.count < HS_MAX(log->keep_last, 1)) {
		hs_vector_push(&log->ring, event);
		return;
	}

	struct hs_logged_event *oldest = &log->ring.items[log->oldest];
	if (!log->keep_last && !log->emit(log->context, oldest, false))
		hs_replay_stop(replay);
	free((void *)oldest->name);
	*oldest = event;
	log->oldest = (log->oldest + 1) % log->ring.count;
}

static struct hs_logged_event of_block(enum hs_logged_kind kind, const struct hs_live_block *block)
{
	return (struct hs_logged_event){ kind, .function = block->function,
		                         .address = block->address, .size = block->size,
		                         .stack = block->stack };
}

static struct hs_logged_event of_free(enum hs_logged_kind kind, const struct hs_free *freed)
{
	struct hs_logged_event event = of_block(kind, freed->block);
	event.function = freed->function;
	event.caller = freed->caller;
	event.inherited = freed->block->inherited;
	event.implicit = freed->implicit;
	return event;
}

static struct hs_logged_event of_mapping(enum hs_logged_kind kind, const struct hs_mapping *mapping)
{
	return (struct hs_logged_event){
		kind,
		.function = mapping->flags & HS_MAP_MOVED ? HS_FN_MREMAP : HS_FN_MMAP,
		.address = mapping->address,
		.size = mapping->size,
		.stack = mapping->stack,
		.map_flags = mapping->flags,
		.inherited = mapping->inherited,
	};
}

static struct hs_logged_event of_load(enum hs_logged_kind kind, const struct hs_module_load *load)
{
	return (struct hs_logged_event){ kind, .address = load->start, .size = load->size,
		                         .name = load->module->path };
}

static void on_allocate(void *log, struct hs_replay *replay, const struct hs_live_block *block)
{
	add(log, replay, of_block(HS_LOGGED_ALLOCATE, block));
}

static void on_free(void *log, struct hs_replay *replay, const struct hs_free *freed)
{
	add(log, replay, of_free(HS_LOGGED_FREE, freed));
}

static void on_reallocate(void *log, struct hs_replay *replay, const struct hs_free *old,
                          const struct hs_live_block *block)
{
	struct hs_logged_event event = of_block(HS_LOGGED_REALLOCATE, block);
	event.old_address = old->block->address;
	event.old_size = old->block->size;
	event.inherited = old->block->inherited;
	add(log, replay, event);
}

static void on_unmatched_free(void *log, struct hs_replay *replay,
                              const struct hs_unmatched_free *call)
{
	add(log, replay,
	    (struct hs_logged_event){ HS_LOGGED_UNMATCHED_FREE, .function = call->function,
	                              .address = call->address, .caller = call->caller });
}

static void on_failed(void *log, struct hs_replay *replay, const struct hs_failed_allocation *call)
{
	add(log, replay,
	    (struct hs_logged_event){ HS_LOGGED_FAILED, .function = call->function,
	                              .size = call->size, .old_address = call->kept_address,
	                              .stack = call->stack });
}

static void on_map(void *log, struct hs_replay *replay, const struct hs_mapping *mapping)
{
	add(log, replay, of_mapping(HS_LOGGED_MAP, mapping));
}

static void on_unmap(void *log, struct hs_replay *replay, const struct hs_unmap *unmap)
{
	struct hs_logged_event event = of_mapping(HS_LOGGED_UNMAP, &unmap->piece);
	event.function = unmap->function;
	event.caller = unmap->caller;
	add(log, replay, event);
}

static void on_pool_allocate(void *log, struct hs_replay *replay, uint64_t pool,
                             const struct hs_live_block *block)
{
	struct hs_logged_event event = of_block(HS_LOGGED_POOL_ALLOCATE, block);
	event.pool = pool;
	add(log, replay, event);
}

static void on_pool_free(void *log, struct hs_replay *replay, uint64_t pool,
                         const struct hs_free *freed)
{
	struct hs_logged_event event = of_free(HS_LOGGED_POOL_FREE, freed);
	event.pool = pool;
	add(log, replay, event);
}

static void on_mark(void *log, struct hs_replay *replay, const char *name)
{
	add(log, replay, (struct hs_logged_event){ HS_LOGGED_MARK, .name = name });
}

static void on_pause(void *log, struct hs_replay *replay, bool paused)
{
	add(log, replay,
	    (struct hs_logged_event){ .kind = paused ? HS_LOGGED_PAUSE : HS_LOGGED_RESUME });
}

static void on_module_load(void *log, struct hs_replay *replay, const struct hs_module_load *load)
{
	add(log, replay, of_load(HS_LOGGED_MODULE_LOAD, load));
}

static void on_module_unload(void *log, struct hs_replay *replay, const struct hs_module_load *load)
{
	add(log, replay, of_load(HS_LOGGED_MODULE_UNLOAD, load));
}

static void on_thread(void *log, struct hs_replay *replay, const struct hs_thread *thread)
{
	add(log, replay,
	    (struct hs_logged_event){ thread->ended ? HS_LOGGED_THREAD_END : HS_LOGGED_THREAD,
	                              .name = thread->name });
}

static void on_memory(void *log, struct hs_replay *replay, const struct hs_memory_note *sample)
{
	add(log, replay, (struct hs_logged_event){ HS_LOGGED_MEMORY, .size = sample->rss_bytes });
}

struct hs_listener hs_event_log_listener(struct hs_event_log *log)
{
	struct hs_listener listener = {
		.context = log,
		.hears_inherited = true,
		.allocate = on_allocate,
		.free = on_free,
		.reallocate = on_reallocate,
		.unmatched_free = on_unmatched_free,
		.failed = on_failed,
		.map = on_map,
		.unmap = on_unmap,
		.pool_allocate = on_pool_allocate,
		.pool_free = on_pool_free,
		.mark = on_mark,
		.pause = on_pause,
	};
	if (!log->omits_process_events) {
		listener.module_load = on_module_load;
		listener.module_unload = on_module_unload;
		listener.thread = on_thread;
		listener.memory = on_memory;
	}
	return listener;
}

void hs_event_log_finish(struct hs_event_log *log)
{
	for (size_t i = 0; i < log->ring.count; i++) {
		const struct hs_logged_event *event =
			&log->ring.items[(log->oldest + i) % log->ring.count];
		log->emit(log->context, event, i + 1 == log->ring.count);
		free((void *)event->name);
	}
	hs_vector_free(&log->ring);
}
