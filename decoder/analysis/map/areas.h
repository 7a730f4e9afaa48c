/* decoder/analysis/map/areas.h: named ranges of the address space, and lists of them. */
#pragma once

#include "decoder/base/vector.h"

enum hs_area_kind {
	/* These hold heap blocks. They are drawn, in this order. */
	HS_AREA_MAIN_HEAP,
	HS_AREA_THREAD_ARENA,
	HS_AREA_ALLOCATOR,   /* A region of an allocator that is not glibc's. */
	HS_AREA_LARGE_BLOCK, /* glibc's mapping for one block. */
	/* The program's anonymous mapping. It is the last kind that is drawn. */
	HS_AREA_MAPPING,

	HS_AREA_MAPPED_FILE, /* By the program. */
	HS_AREA_MODULE,      /* Or a file that libc has mapped. */
	HS_AREA_STACK,
	HS_AREA_TRACER,
	HS_AREA_ANONYMOUS, /* Nobody is known to own it. */
	HS_AREA_NO_ACCESS,
	HS_AREA_UNMAPPED,
};

static inline bool hs_area_holds_blocks(enum hs_area_kind kind)
{
	return kind < HS_AREA_MAPPING;
}

struct hs_map_area {
	uint64_t start;
	uint64_t end;
	enum hs_area_kind kind;
	/* Of a thread arena: from 1, in order of appearance. Of a mapping: its stack. Else 0. */
	uint32_t id;

	/* Set in a finished map. */
	uint64_t live_bytes; /* A mapping is live throughout. */
	uint64_t live_blocks;
	uint64_t resident_bytes;
};

/* By rising address. None is empty, and no two overlap. */
typedef HS_VECTOR(struct hs_map_area) hs_area_list;

/*
 * Adds an area that starts no lower than the last one did. What overlaps that one is cut off, and
 * the two are joined if they touch and are alike. Large blocks are never joined.
 */
void hs_areas_append(hs_area_list *list, struct hs_map_area area);

/* Makes a proper list of areas that were pushed in any order. */
void hs_areas_settle(hs_area_list *list);

/* Lays `top` over `list`: each of its areas replaces what it overlaps. */
void hs_areas_overlay(hs_area_list *list, const hs_area_list *top);

/* The index of the lowest area that ends above `address`; else the count. */
size_t hs_areas_from(const hs_area_list *list, uint64_t address);

/* The area that holds `address`, or NULL. */
const struct hs_map_area *hs_areas_find(const hs_area_list *list, uint64_t address);

/* How many bytes from `start` to `end` lie in an area. */
uint64_t hs_areas_cover(const hs_area_list *list, uint64_t start, uint64_t end);

static inline void hs_areas_free(hs_area_list *list)
{
	hs_vector_free(list);
}

#define hs_auto_areas __attribute__((cleanup(hs_areas_free)))
