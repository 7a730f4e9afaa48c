/*
 * preload/interpreters/interpreters.h: the interpreter of this process, and its frames.
 *
 * Nothing outside this folder knows which interpreter that is. A process may have several, and the
 * first to be loaded is followed.
 */
#pragma once

#include "preload/interpreters/codes.h"
#include "preload/interpreters/reader.h"
#include "preload/modules/modules.h"

/* NULL if there is none, or its frames are not to be read. */
extern HS_HIDDEN const struct hs_interpreter *_Atomic hs_interpreter;

/*
 * Each thread calls this before it writes to a trace, in a critical section. `trace` is a number
 * above 0 that changes with the trace, since a new one has none of the notes.
 */
void hs_interpreters_follow_trace(uint32_t trace, bool is_wanted);

/*
 * For each load and unload, under HS_LOCK_MODULES. Gives the interpreter if this is its load, so
 * that the caller can fill in `cold_loop`.
 */
struct hs_interpreter *hs_interpreters_follow_module(const struct hs_loaded_module *module,
                                                     bool is_loaded);

/*
 * Call when a stack has shown that the interpreter runs. Says whether its frames can be read, and
 * if they cannot, tells the trace why.
 */
bool hs_interpreter_admit(struct hs_lane_writer *lane);

/* Frames may be read, and their code objects written, only between these two. */
void hs_interpreter_begin_reading(void);
void hs_interpreter_end_reading(void);

/* Writes a note for each of the frames' code objects that lacks one. Not amid an event. */
void hs_interpreter_write_codes(struct hs_lane_writer *lane, const struct hs_script_frame *frames,
                                size_t count);

void hs_interpreter_await_readers(void);

/*
 * An interpreter that shuts down unmaps the frames of threads that still run. Those that were
 * reading theirs when it began must finish first.
 */
static inline void hs_interpreter_before_unmap(void)
{
	if (hs_unlikely(hs_interpreter))
		hs_interpreter_await_readers();
}
