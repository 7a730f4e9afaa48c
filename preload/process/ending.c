#include "preload/process/ending.h"

#include "preload/base/libc.h"
#include "preload/base/lock.h"
#include "preload/process/environment.h"
#include "preload/process/memory.h"
#include "preload/process/recorder.h"
#include "preload/process/snapshots.h"
#include "preload/record/trace.h"
#include "preload/stack/rule_table.h"

static HS_THREAD_LOCAL bool ends_after_fork;

struct ending {
	struct hs_lane_writer *lane;
	struct hs_end_record record;
};

static void write_ending(void *argument)
{
	const struct ending *ending = argument;
	bool goes_on = ending->record.reason == HS_END_NONE;
	if (!goes_on)
		hs_memory_sample(ending->lane, HS_SAMPLE_END);

	/* When the first process ends, the tree has no more use for its cache. */
	if (!goes_on && hs_environment.first_pid != hs_process_pid)
		hs_rule_table_share();

	hs_lock(HS_LOCK_TRACE);
	if (!hs_trace_is_mapped()) {
		hs_lanes_write_through(!goes_on);
		hs_lanes_flush_locked();
	}
	hs_trace_write_end_locked(ending->record);
	hs_unlock(HS_LOCK_TRACE);
}

void hs_ending_announce(enum hs_end_reason reason, int status, const char *detail)
{
	if (!hs_process_ready() || hs_process_is_vfork_child())
		return;
	hs_snapshot_at_ending(reason);
	struct hs_recorder *recorder = hs_recorder_enter(__builtin_frame_address(0));
	if (!recorder)
		return;

	struct ending ending = {
		.lane = &recorder->lane,
		.record = { .reason = reason,
		            .code = (uint8_t)status,
		            .detail = hs_text_of(detail) },
	};
	hs_run_critical(recorder->lane.tracer_stack, write_ending, &ending);
	hs_recorder_leave(recorder);
}

static void at_exit(int status, void *unused)
{
	(void)unused;
	hs_ending_announce(HS_END_EXIT, status, NULL);
}

void hs_ending_start(void)
{
	/*
	 * Handlers run last first, and the one that runs destructors has not been registered yet.
	 */
	hs_libc.on_exit(at_exit, NULL);
}

void hs_ending_expect_after_fork(bool expects)
{
	ends_after_fork = expects;
}

void hs_ending_after_fork(void)
{
	if (ends_after_fork)
		hs_ending_announce(HS_END_IMMEDIATE_EXIT, 0, NULL);
}
