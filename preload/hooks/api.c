/* preload/hooks/api.c: the one function behind heapscribe.h. */
#include "preload/hooks/hook.h"
#include "preload/include/heapscribe.h"
#include "preload/process/control.h"
#include "preload/process/range_events.h"
#include "preload/process/snapshots.h"

struct request {
	struct hs_lane_writer *lane;
	enum hs_control_action action;
	const char *name;
};

static void act(void *argument)
{
	const struct request *request = argument;
	hs_control_act(request->lane, request->action, request->name);
}

static void send_request(enum hs_control_action action, const char *name,
                         const struct hs_hook_frame *frame)
{
	struct hs_recorder *recorder = hs_recorder_enter(frame);
	if (!recorder)
		return;
	hs_run_critical(&recorder->tracer_stack, act,
	                &(struct request){ &recorder->lane, action, name });
	hs_recorder_leave(recorder);
}

HS_EXPORT heapscribe_entry_type heapscribe_entry;

void heapscribe_entry(int request, const void *subject, const void *block, size_t size)
{
	const struct hs_call_note call = { .address = (uintptr_t)block,
		                           .size = size,
		                           .pool = (uintptr_t)subject };

	if (!hs_process_ready())
		return;
	switch (request) {
	case HEAPSCRIBE_REQUEST_MARK:
		send_request(HS_CONTROL_MARK, subject, HS_FRAME);
		break;
	case HEAPSCRIBE_REQUEST_SNAPSHOT:
		hs_snapshot_request(subject);
		break;
	case HEAPSCRIBE_REQUEST_PAUSE:
		send_request(HS_CONTROL_PAUSE, NULL, HS_FRAME);
		break;
	case HEAPSCRIBE_REQUEST_RESUME:
		send_request(HS_CONTROL_RESUME, NULL, HS_FRAME);
		break;
	case HEAPSCRIBE_REQUEST_POOL_ALLOC:
		if (block)
			hs_record_range_obtained(HS_ALLOCATION_POOL, call, HS_FRAME);
		break;
	case HEAPSCRIBE_REQUEST_POOL_FREE:
		if (block)
			hs_record_range_released(HS_ALLOCATION_POOL, call, HS_FRAME);
		break;
	default:
		/* A request from a later version of heapscribe.h is ignored. */
		break;
	}
	HS_KEEP_FRAME();
}
