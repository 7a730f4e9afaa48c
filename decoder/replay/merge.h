/*
 * decoder/replay/merge.h: the traces of many processes, played by the wall clock as one replay.
 *
 * Its listeners hear of one heap, which is the sum of all. A block that processes share after a
 * fork comes once, and goes when the last of them lets go of it. It counts as freed only if the
 * process that allocated it has freed it, so the totals are the sums of each trace's own.
 *
 * Addresses are not unique, so nothing can be looked up by one, and mappings and the blocks of
 * pools are in no table. Snapshots and the notes of unknown types are not passed on.
 */
#pragma once

#include "decoder/replay/replay.h"

/* What only a trace's own replay can tell. Each is called once for a member, in the first pass. */
struct hs_merge_hooks {
	void *context;
	void (*opened)(void *context, struct hs_replay *member);
	void (*ended)(void *context, struct hs_replay *member);
	void (*failed)(void *context, const struct hs_error *err); /* That trace is left out. */
};

/* Fails only if none can be read. `process` is then that of the earliest. */
struct hs_replay *hs_replay_open_merged(const char *const *paths, size_t count,
                                        struct hs_replay_options options,
                                        struct hs_merge_hooks hooks, struct hs_error *err);

/* Before hs_replay_follow(), for a trace that has appeared. A path that it has is passed over. */
void hs_replay_add_member(struct hs_replay *replay, const char *path);
