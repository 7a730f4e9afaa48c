/*
 * decoder/cli/attach/inject.h: having a thread of another process call functions.
 *
 * One change of its registers sends it into a stub, which makes the calls, puts everything back and
 * resumes what it was doing. It needs nothing more from us, so we may die at any point.
 */
#pragma once

#include "decoder/cli/attach/safe_moment.h"

enum {
	HS_MAX_INJECTED_CALLS = 3
};

struct hs_injection {
	struct hs_injected_call {
		uint64_t function; /* 0 ends the list. */
		uint64_t arguments[3];
	} calls[HS_MAX_INJECTED_CALLS];
	/* If not NULL, the first call is given a copy of this as the argument `text_at`. */
	const char *text;
	size_t text_at;
	bool will_load;

	uint64_t results[HS_MAX_INJECTED_CALLS];
	uint64_t pause_us; /* How long the thread was kept from its work, at most. */
};

/* Waits for the calls that a command which was killed has left under way. */
void hs_injection_await_earlier(const struct hs_tracee *tracee);

/* Nothing is written to the process before a safe moment has been found. */
bool hs_inject(struct hs_safety *safety, struct hs_injection *injection, struct hs_error *err);
