/*
 * decoder/cli/run/keepers.h: the process that holds a run's traces within --keep.
 *
 * It is in a session of its own, and ends when the last trace of the run has ended. So it outlasts
 * the command that started it, for a daemon and for a command that is killed.
 *
 *	if (!hs_keepers_start(&keepers, &settings, run_id, err))
 *		return false;
 *	record();
 *	hs_keepers_finish(&keepers);
 */
#pragma once

#include "common/settings.h"
#include "decoder/base/error.h"

struct hs_keepers {
	int socket; /* -1 if there is no such process. */
};

/*
 * Does nothing without `settings->keep_bytes`. It finds the traces of `run_id` by
 * `settings->output`, as hs_destination_traces() does. Call before the first one is opened.
 */
bool hs_keepers_start(struct hs_keepers *keepers, const struct hs_settings *settings,
                      uint64_t run_id, struct hs_error *err);

/* Returns once the traces that have ended are no longer being changed. */
void hs_keepers_finish(struct hs_keepers *keepers);
