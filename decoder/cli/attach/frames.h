/* decoder/cli/attach/frames.h: the stack of a stopped thread of another process. */
#pragma once

#include "decoder/cli/attach/stop.h"

enum hs_frames_end {
	HS_FRAMES_COMPLETE,
	HS_FRAMES_AT_SIGNAL, /* The last is a signal handler's. */
	HS_FRAMES_CUT,       /* At code without unwind data, such as a JIT's. */
};

struct hs_tracee_frames {
	HS_VECTOR(uint64_t) code; /* An address in each frame's function, innermost first. */
	enum hs_frames_end end;
	uint64_t last_sp;
};

/* The caller frees `code`. */
struct hs_tracee_frames hs_tracee_unwind(const struct hs_tracee *tracee,
                                         const struct hs_stopped_thread *thread);

/* The extent of the function at the address, by its unwind data; empty if it has none. */
struct hs_address_range hs_tracee_function_at(const struct hs_tracee *tracee, uint64_t address);

/* The stack that the thread was born with, if it is on that; otherwise empty. */
struct hs_address_range hs_tracee_own_stack(const struct hs_tracee *tracee,
                                            const struct hs_stopped_thread *thread);

typedef HS_VECTOR(uint64_t) hs_address_list;

/*
 * Where the code was that signals have interrupted, by the frames that the kernel has left above
 * `sp`. It needs no unwind data, but also finds the remains of handlers that have long returned.
 * The caller frees it.
 */
hs_address_list hs_tracee_interrupted_code(const struct hs_tracee *tracee,
                                           const struct hs_stopped_thread *thread, uint64_t sp);
