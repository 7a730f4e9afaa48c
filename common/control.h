/*
 * common/control.h: how `heapscribe ctl` controls a running tracer through its trace file.
 *
 * The controller locks the file against other controllers, fills in the request at `requested`
 * modulo the ring's size, and raises `requested`. The tracer looks at the first event after each
 * tick of the kernel's clock (10 ms at most), acts, and raises `done`.
 */
#pragma once

#include <stdatomic.h>

#include "common/base.h"

enum hs_control_action {
	HS_CONTROL_MARK = 1,
	HS_CONTROL_PAUSE = 2,
	HS_CONTROL_RESUME = 3,
	HS_CONTROL_SNAPSHOT = 4,
};

enum hs_control_state {
	HS_CONTROL_RECORDING = 0,
	HS_CONTROL_PAUSED = 1,
	HS_CONTROL_STOPPED = 2,
};

enum {
	HS_CONTROL_REQUESTS = 8
};

struct hs_control_request {
	uint32_t action;
	char name[252]; /* NUL-terminated. */
};

struct hs_control {
	_Atomic uint32_t requested;
	_Atomic uint32_t done;
	_Atomic uint32_t state;
	/* This program has ended, although its process may live on by exec. */
	_Atomic uint32_t has_ended;
	struct hs_control_request requests[HS_CONTROL_REQUESTS];
};
