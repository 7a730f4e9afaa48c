/*
 * decoder/analysis/map/state.h: what is known of the address space, for the files of this folder.
 *
 * The tracer surveys the areas and their pages only now and then. What the events since the last
 * survey imply is kept beside that.
 */
#pragma once

#include "common/area_notes.h"
#include "decoder/analysis/map/contents.h"

/* Nothing above this is mapped, which also keeps sums of addresses and sizes from wrapping. */
#define HS_ADDRESS_LIMIT ((uint64_t)1 << 57)

/* glibc's layout on 64-bit machines. */
enum {
	HS_GLIBC_ARENA_BYTES = 64 << 20,   /* The size and alignment of a thread arena's heap. */
	HS_GLIBC_MAPPED_HEADER_BYTES = 16, /* Before a block that has a mapping to itself. */
	HS_GLIBC_MMAP_THRESHOLD = 128 << 10,
	HS_GLIBC_HEADER_BYTES = 8,
	HS_GLIBC_LEAST_CHUNK_BYTES = 32,
};

struct hs_window {
	struct hs_page_window surveyed;
	uint64_t touched[HS_WINDOW_WORDS]; /* By the small blocks since the last survey. */
	bool is_listed_as_touched;
};

struct hs_space {
	const struct hs_replay *replay;
	unsigned page_shift;
	bool is_glibc;
	uint64_t most_rss_bytes; /* Of the whole run; 0 if that is not known. */

	/* The last survey. */
	uint64_t survey_event; /* 0: there has been none. */
	bool has_pages;
	hs_area_list surveyed;
	hs_area_list tracer;
	hs_area_list pending_gone, pending_new, pending_tracer;

	HS_VECTOR(struct hs_window) windows;
	struct hs_hash_map window_by_index;
	HS_VECTOR(uint32_t) touched_windows;
	uint64_t last_touched_pages[256]; /* Spares most blocks the search for their window. */

	/* Since that survey. */
	hs_area_list released;            /* In no order. */
	struct hs_hash_map new_big_sizes; /* Of live blocks too big for `touched`, by address. */

	/* Where blocks have been. */
	struct hs_map_area main_heap;
	HS_VECTOR(struct hs_map_area) arenas; /* Their heaps. One that is gone is empty. */
	struct hs_hash_map arena_by_start;
	uint32_t arena_count;
	HS_VECTOR(uint32_t) arena_by_thread;
	struct hs_hash_map used_windows; /* A set of indexes. */

	bool has_added_inherited;
	struct hs_gauge
		big_in_heaps; /* The blocks that glibc would have mapped alone at its start. */

	bool has_sample;
	struct hs_memory_note first_sample;
	uint64_t sample_time_us;
	uint64_t moved_bytes; /* About how far the RSS may have moved since the last sample. */
};

static inline uint64_t hs_space_page_bytes(const struct hs_space *space)
{
	return (uint64_t)1 << space->page_shift;
}

/* The whole pages around a range, cut off at HS_ADDRESS_LIMIT. */
static inline struct hs_map_area hs_space_pages_of(const struct hs_space *space, uint64_t address,
                                                   uint64_t size, enum hs_area_kind kind)
{
	uint64_t page_bytes = hs_space_page_bytes(space);
	uint64_t start = HS_MIN(address, HS_ADDRESS_LIMIT);
	uint64_t end = start + HS_MIN(size, HS_ADDRESS_LIMIT - start);
	return (struct hs_map_area){ .start = hs_align_down(start, page_bytes),
		                     .end = hs_align_up(end, page_bytes),
		                     .kind = kind };
}

/* Does glibc give this block a mapping to itself? If so, this sets `*mapping`. */
bool hs_space_maps_alone(const struct hs_space *space, uint64_t address, uint64_t size,
                         struct hs_map_area *mapping);

/* Stretches the heap that a block lies in. */
void hs_space_place_block(struct hs_space *space, const struct hs_live_block *block);

/* Brings the arenas into line with the survey that has just ended. */
void hs_space_measure_arenas(struct hs_space *space);

/* The steps of hs_map_take(). */

/* Every area that is known, of every kind. */
hs_area_list hs_space_lay_out(const struct hs_space *space, const struct hs_map *map);
hs_area_list hs_space_resident(const struct hs_space *space);

void hs_map_account(struct hs_map *map, const struct hs_space *space, const hs_area_list *layout,
                    struct hs_filter *filter);
void hs_map_advise(struct hs_map *map, const struct hs_space *space);
