/* decoder/analysis/event_log.h: events as plain values, one by one or only the last few. */
#pragma once

#include "decoder/replay/replay.h"

enum hs_logged_kind {
	HS_LOGGED_ALLOCATE,
	HS_LOGGED_FREE,
	HS_LOGGED_REALLOCATE,
	HS_LOGGED_UNMATCHED_FREE,
	HS_LOGGED_FAILED,
	HS_LOGGED_MAP,
	HS_LOGGED_UNMAP,
	HS_LOGGED_POOL_ALLOCATE,
	HS_LOGGED_POOL_FREE,
	HS_LOGGED_MARK,
	HS_LOGGED_PAUSE,
	HS_LOGGED_RESUME,
	HS_LOGGED_MODULE_LOAD,
	HS_LOGGED_MODULE_UNLOAD,
	HS_LOGGED_THREAD,
	HS_LOGGED_THREAD_END,
	HS_LOGGED_MEMORY,
};

/* What its kind does not have is zero. */
struct hs_logged_event {
	enum hs_logged_kind kind;
	struct hs_instant instant;
	uint32_t tid;
	enum hs_function function;
	uint64_t address;
	uint64_t size;        /* For HS_LOGGED_MEMORY, the RSS. */
	uint64_t old_address; /* Of a realloc, failed or not. */
	uint64_t old_size;
	uint64_t pool;
	uint32_t stack;     /* That allocated the block, also where it is freed. */
	uint32_t caller;    /* The location that frees. */
	uint32_t map_flags; /* enum hs_map_flag */
	bool inherited;     /* The block that is freed. */
	bool implicit;      /* See struct hs_free. */
	const char *name;   /* Of a mark, a module or a thread. */
};

/* Set the first four members, and leave the rest zero. */
struct hs_event_log {
	/* The event holds only during the call. Returns false to stop the replay. */
	bool (*emit)(void *context, const struct hs_logged_event *event, bool is_last);
	void *context;
	/* If not 0, nothing is emitted before the finish. Otherwise each is as the next one comes.
	 */
	uint64_t keep_last;
	bool omits_process_events; /* Modules, threads and memory samples. */

	HS_VECTOR(struct hs_logged_event) ring;
	size_t oldest;
};

struct hs_listener hs_event_log_listener(struct hs_event_log *log);

/* Emits the events that were kept, and frees them. */
void hs_event_log_finish(struct hs_event_log *log);
