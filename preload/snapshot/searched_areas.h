/*
 * preload/snapshot/searched_areas.h: the memory in which the program may keep pointers. Call in a
 * critical section.
 */
#pragma once

#include "preload/snapshot/writer.h"

struct hs_searched_area {
	struct hs_address_range range;
	bool is_shared;
	bool is_anonymous;
	bool is_first_stack;
	bool is_break;
	bool is_protected;    /* It has no access, as a guard page, or a collector's barrier. */
	bool may_hold_blocks; /* Otherwise pointers into it are not recorded. */
};

struct hs_searched_areas {
	struct hs_searched_area *items; /* By rising address. */
	size_t count;
	size_t capacity;
	struct hs_address_range memory; /* That holds the items. */
};

/*
 * Lists the areas, less the tracer's own memory and `workspace`, and writes a region for each.
 * On failure it sets errno, and there is nothing to free.
 */
bool hs_searched_areas_list(struct hs_searched_areas *areas, struct hs_address_range workspace,
                            struct hs_snapshot_writer *writer);
void hs_searched_areas_free(struct hs_searched_areas *areas);

/* The area that holds `address`, or NULL. */
const struct hs_searched_area *hs_searched_areas_find(const struct hs_searched_areas *areas,
                                                      uint64_t address);
