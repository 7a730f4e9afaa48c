/*
 * preload/snapshot/areas.h: the memory in which the program may keep pointers. Call in a critical
 * section.
 */
#pragma once

#include "preload/snapshot/writer.h"

struct hs_searched_area {
	struct hs_range range;
	bool is_shared;
	bool is_anonymous;
	bool is_first_stack;
	bool is_break;
};

struct hs_areas {
	struct hs_searched_area *items; /* By rising address. */
	size_t count;
	size_t capacity;
	struct hs_range memory; /* That holds the items. */
};

/*
 * Lists the areas, less the tracer's own memory and `workspace`, and writes a region for each.
 * On failure it sets errno, and there is nothing to free.
 */
bool hs_areas_list(struct hs_areas *areas, struct hs_range workspace,
                   struct hs_snapshot_writer *writer);
void hs_areas_free(struct hs_areas *areas);

/* The area that holds `address`, or NULL. */
const struct hs_searched_area *hs_areas_find(const struct hs_areas *areas, uint64_t address);
