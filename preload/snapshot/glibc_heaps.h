/*
 * preload/snapshot/glibc_heaps.h: finds the memory of glibc's malloc, in which what has been freed
 * is no root.
 *
 * glibc publishes neither where that is nor how it is laid out, so it is known by what it holds.
 * The decoder checks that each block lies in what was found. Call these in a critical section.
 */
#pragma once

#include "preload/snapshot/memory_reader.h"
#include "preload/snapshot/searched_areas.h"

/* Set the first two members, and leave the rest zero. */
struct hs_heap_finder {
	struct hs_snapshot_writer *writer;
	struct hs_memory_reader *reader;
	struct hs_address_range chain; /* Of chunks, up to the last that has ended with a page. */
	uint64_t next_chunk;           /* 0 if no chain is being followed. */
};

/* Call for each part of an area that is in use, by rising address, with a copy of it. */
void hs_heaps_find(struct hs_heap_finder *finder, const struct hs_searched_area *area,
                   struct hs_address_range source, const void *copy);

void hs_heaps_end_area(struct hs_heap_finder *finder);
