/*
 * preload/snapshot/regions.h: tells threads' stacks and TLS from other memory.
 *
 * The stacks that ended threads have left are known by their descriptors, which are found
 * as the memory is searched. Call these in a critical section.
 */
#pragma once

#include "preload/base/glibc_threads.h"
#include "preload/snapshot/memory_reader.h"
#include "preload/snapshot/searched_areas.h"
#include "preload/snapshot/thread_state.h"

enum {
	HS_UNJOINED_SLOTS = 1 << 17
};

/* Zeroed, and then given to hs_regions_begin(). */
struct hs_regions {
	struct hs_snapshot_writer *writer;
	struct hs_thread_reader reader;
	/* Whether the descriptors of the threads that are known to be there read as expected. */
	bool knows_threads;
	/* A word that holds its own address plus this may be in a descriptor. */
	uint64_t descriptor_mark;

	/* A hash set of the descriptors of ended threads that may yet be joined. */
	bool knows_unjoined;
	size_t unjoined_count;
	uint64_t unjoined[HS_UNJOINED_SLOTS];
};

void hs_regions_begin(struct hs_regions *regions, struct hs_snapshot_writer *writer,
                      struct hs_memory_reader *reader);

void hs_regions_of_thread(struct hs_regions *regions, const struct hs_searched_areas *areas,
                          const struct hs_thread_state *thread);

/* For a word at `location` that has the mark. */
void hs_regions_at_mark(struct hs_regions *regions, uint64_t location);
