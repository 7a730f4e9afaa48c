/*
 * decoder/query/input.h: a trace, an image or a saved report, opened with all that the query asks.
 *
 *	hs_auto_input struct hs_input *input = hs_input_open(query, path, 0, err);
 *	if (!input)
 *		return false;
 *	hs_input_listen(input, listener);
 *	hs_input_play(input);
 *
 * A trace is read once, however many listen. Moments, --thread and snapshots take a pass before
 * that. It shows progress, warns of what the trace lacks, and applies --strict as it is closed.
 */
#pragma once

#include "decoder/query/state.h"

/* `flags` are HS_INPUT_ and HS_GRAPH_ bits. Returns NULL on failure. */
struct hs_input *hs_input_open(struct hs_query *query, const char *path, unsigned flags,
                               struct hs_error *err);
/*
 * The same, in the store of `sharer` unless that is NULL, and merged if there are `paths`, which it
 * takes over.
 */
struct hs_input *hs_input_open_as(struct hs_query *query, const char *path, hs_path_list paths,
                                  unsigned flags, const struct hs_input *sharer,
                                  struct hs_error *err);

/* Takes NULL too. */
void hs_input_close(struct hs_input *input);

/* The listener hears, from now on, of the blocks that --focus, --ignore and --thread keep. */
void hs_input_listen(struct hs_input *input, struct hs_listener listener);

/* Plays on to --from. A listener added then hears the events in the range, and no others. */
void hs_input_play_to_from(struct hs_input *input);

/*
 * Plays on to --from, and adds a listener that never hears of a block allocated before that, so
 * that it gives back only what it was given.
 */
void hs_input_listen_to_range(struct hs_input *input, struct hs_listener listener);

/* Plays on to --to or --at, else to the end. Only at the end is a listener's `end` called. */
void hs_input_play(struct hs_input *input);

/* Drops the listeners. */
bool hs_input_rewind(struct hs_input *input, struct hs_error *err);

static inline void hs_cleanup_input(struct hs_input **input)
{
	hs_input_close(*input);
}

#define hs_auto_input __attribute__((cleanup(hs_cleanup_input)))
