#include "preload/process/control.h"

#include "preload/base/lock.h"
#include "preload/base/wiped_on_fork.h"
#include "preload/process/memory.h"
#include "preload/process/selection.h"
#include "preload/record/trace.h"

void hs_control_mark(struct hs_lane_writer *lane, const char *name)
{
	hs_memory_sample(lane, HS_SAMPLE_MARK);
	size_t length = strlen(name);
	const struct hs_text text = { name, HS_MIN(length, HS_MARK_MAX_BYTES) };
	hs_lane_note(lane, &(struct hs_note){ .type = HS_NOTE_MARK, .name = text });
}

static void act_locked(struct hs_lane_writer *lane, enum hs_control_action action, const char *name)
{
	switch (action) {
	case HS_CONTROL_MARK:
		hs_control_mark(lane, name);
		break;
	case HS_CONTROL_PAUSE:
	case HS_CONTROL_RESUME:
		hs_selection_set_paused(lane, action == HS_CONTROL_PAUSE);
		break;
	default:
		break;
	}
}

void hs_control_act(struct hs_lane_writer *lane, enum hs_control_action action, const char *name)
{
	hs_lock(HS_LOCK_CONTROL);
	act_locked(lane, action, name ? name : "");
	hs_unlock(HS_LOCK_CONTROL);
}

static bool is_requested(bool snapshot)
{
	const struct hs_control *control = hs_trace_control();
	if (!control)
		return false;
	uint32_t done = control->done;
	return control->requested != done &&
	       (control->requests[done % HS_CONTROL_REQUESTS].action == HS_CONTROL_SNAPSHOT) ==
	               snapshot;
}

bool hs_control_has_requests(void)
{
	return is_requested(false);
}

bool hs_control_awaits_snapshot(void)
{
	return is_requested(true) && !hs_wiped_on_fork.is_serving_snapshot;
}

/* Another process writes this memory, so nothing in it is trusted to be in range. */
static struct hs_control_request next_request(const struct hs_control *control)
{
	struct hs_control_request request = control->requests[control->done % HS_CONTROL_REQUESTS];
	request.name[sizeof(request.name) - 1] = '\0';
	return request;
}

bool hs_control_claim_snapshot(struct hs_control_request *request)
{
	const struct hs_control *control = hs_trace_control();
	if (!control || atomic_exchange(&hs_wiped_on_fork.is_serving_snapshot, true))
		return false;
	if (!is_requested(true)) {
		hs_wiped_on_fork.is_serving_snapshot = false;
		return false;
	}
	*request = next_request(control);
	return true;
}

void hs_control_finish_snapshot(void)
{
	struct hs_control *control = hs_trace_control();
	if (control)
		control->done++;
	hs_wiped_on_fork.is_serving_snapshot = false;
}

void hs_control_serve_requests(struct hs_lane_writer *lane)
{
	hs_lock(HS_LOCK_CONTROL);
	struct hs_control *control = hs_trace_control();

	for (int served = 0; served < HS_CONTROL_REQUESTS && hs_control_has_requests(); served++) {
		const struct hs_control_request request = next_request(control);
		act_locked(lane, request.action, request.name);
		control->done++;
	}
	hs_unlock(HS_LOCK_CONTROL);
}
