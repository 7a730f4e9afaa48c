/*
 * decoder/replay/keeper.h: holds one trace within its size, while the tracer writes it.
 *
 * It plays the events as they come, and adds a checkpoint after each stride of the log. When room
 * runs short, it drops the oldest checkpoint and the events up to the next. The tracer never waits
 * for it: if it falls behind, or is killed, the file grows.
 */
#pragma once

#include "decoder/trace/trace.h"

struct hs_keeper_options {
	struct hs_warner warner;
	/* Called before events are dropped, which a forked child may still need. */
	void (*will_drop)(void *context);
	void *context;
};

struct hs_keeper;

/* Returns NULL with `*is_bounded` false if that is no bounded trace, or is not one yet. */
struct hs_keeper *hs_keeper_open(const struct hs_trace *trace, struct hs_keeper_options options,
                                 bool *is_bounded, struct hs_error *err);
/* Gives back the room that was set aside, if the process has ended. */
void hs_keeper_close(struct hs_keeper *keeper, bool has_process_ended);

/* Works for some milliseconds at most. Says whether there was anything to do. */
bool hs_keeper_work(struct hs_keeper *keeper);

/* For a forked child: puts what it inherited into its own trace, unless that has been done. */
void hs_keeper_save_inheritance(struct hs_keeper *keeper);

/* Has the tracer stopped, or said that its program ends? */
bool hs_keeper_has_heard_end(const struct hs_keeper *keeper);
