/* decoder/trace/ending.h: how a trace ended. */
#pragma once

#include "common/process_record.h"

enum hs_ending_kind {
	HS_ENDING_RECORDED,  /* `record` says how: exit, exec, a signal, or the tracer stopped. */
	HS_ENDING_LACKING,   /* No END: killed or crashed. All that was recorded has been read. */
	HS_ENDING_RUNNING,   /* The process still runs on this machine. */
	HS_ENDING_CUT_SHORT, /* Blocks are missing from `offset` on. */
	HS_ENDING_DAMAGED,   /* At `offset`. */
};

struct hs_ending {
	enum hs_ending_kind kind;
	/* Its reason is HS_END_NONE if none was read. A cut or damaged trace may have one too. */
	struct hs_end_record record;
	/* Of the damaged block, or else the end of the last whole one. */
	uint64_t offset;
	const char *problem; /* If cut or damaged: a phrase, such as "a checksum is wrong". */
	/* Events that threads had begun to record and never finished, where the stamps tell. */
	uint64_t unfinished_events;
};

/* Is something wrong with the trace itself, rather than with the process? */
static inline bool hs_ending_is_broken(const struct hs_ending *ending)
{
	return ending->kind == HS_ENDING_CUT_SHORT || ending->kind == HS_ENDING_DAMAGED;
}

/* JSON's "complete": true after exit, _exit, exec and a detach. */
static inline bool hs_ending_is_complete(const struct hs_ending *ending)
{
	return ending->kind == HS_ENDING_RECORDED &&
	       (ending->record.reason <= HS_END_EXEC || ending->record.reason == HS_END_DETACHED);
}

/* By boot id, pid and start ticks. A zombie does not run. */
bool hs_process_is_running(const struct hs_process_record *process);

/*
 * The pid under which it runs as seen from here, or 0. This finds a process in a container too, and
 * may have to look at all processes for that.
 */
uint32_t hs_process_local_pid(const struct hs_process_record *process);
