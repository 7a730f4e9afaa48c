#include "preload/process/steering.h"

#include "preload/base/fresh.h"
#include "preload/process/memory.h"
#include "preload/process/selection.h"
#include "preload/record/trace.h"

enum {
	MAX_NAME_BYTES = 1024
};

static void mark(struct hs_lane *lane, const char *name)
{
	hs_memory_sample(lane, HS_SAMPLE_MARK);
	size_t length = strlen(name);
	const struct hs_text text = { name, HS_MIN(length, MAX_NAME_BYTES) };
	hs_lane_note(lane, &(struct hs_note){ .type = HS_NOTE_MARK, .name = text });
}

static void act_locked(struct hs_lane *lane, enum hs_control_action action, const char *name)
{
	switch (action) {
	case HS_CONTROL_MARK:
		mark(lane, name);
		break;
	case HS_CONTROL_PAUSE:
	case HS_CONTROL_RESUME:
		hs_selection_set_paused(lane, action == HS_CONTROL_PAUSE);
		break;
	default:
		break;
	}
}

void hs_steering_act(struct hs_lane *lane, enum hs_control_action action, const char *name)
{
	hs_lock(HS_LOCK_CONTROL);
	act_locked(lane, action, name ? name : "");
	hs_unlock(HS_LOCK_CONTROL);
}

bool hs_steering_has_requests(void)
{
	const struct hs_control *control = hs_trace_control();
	return control && control->requested != control->done;
}

void hs_steering_serve_requests(struct hs_lane *lane)
{
	hs_lock(HS_LOCK_CONTROL);
	struct hs_control *control = hs_trace_control();

	/* Another process writes this memory, so nothing in it is trusted to be in range. */
	for (int served = 0; served < HS_CONTROL_REQUESTS && hs_steering_has_requests(); served++) {
		struct hs_control_request request =
			control->requests[control->done % HS_CONTROL_REQUESTS];
		request.name[sizeof(request.name) - 1] = '\0';
		act_locked(lane, request.action, request.name);
		control->done++;
	}
	hs_unlock(HS_LOCK_CONTROL);
}
