/* preload/snapshot/regions.h: tells stacks, TLS and glibc's heaps from other anonymous memory. */
#pragma once

#include "preload/snapshot/areas.h"
#include "preload/snapshot/memory_reader.h"
#include "preload/snapshot/thread_state.h"

/* Asks the loader what only it knows. Call from the constructor. */
void hs_regions_start(void);

/* Call these while aside. */

void hs_regions_of_thread(struct hs_snapshot_writer *writer, const struct hs_areas *areas,
                          const struct hs_thread_state *thread);

/* Looks for glibc's heaps, and for the stacks that it keeps of ended threads. */
void hs_regions_of_area(struct hs_snapshot_writer *writer, struct hs_memory_reader *reader,
                        const struct hs_searched_area *area);
