/*
 * decoder/analysis/map/map.h: the address space at a moment, what its RSS is made of, and which
 * stacks pin its pages. A series takes one pass, beside any other listeners:
 *
 *	hs_auto_space struct hs_space *space = hs_space_listen(replay);
 *	for (size_t i = 0; i < count; i++) {
 *		hs_map_play_to_frame(replay, from, to, i, count);
 *		hs_auto_map struct hs_map map = hs_map_take(space, filter);
 *		uint64_t pixel_bytes = hs_map_fitting_pixel(&map, 4096, most_pixels);
 *		hs_auto_pixels struct hs_map_pixels pixels = hs_map_draw(&map, pixel_bytes);
 *	}
 */
#pragma once

#include "decoder/analysis/filter.h"
#include "decoder/analysis/map/areas.h"

/* Follows the areas and their resident pages. It costs a few nanoseconds for each allocation. */
struct hs_space;

/* Call before the first event. It hears of every block, whatever the filter. */
struct hs_space *hs_space_listen(struct hs_replay *replay);
/* Once the replay has dropped its listeners, or will play no more. Takes NULL too. */
void hs_space_free(struct hs_space *space);

enum hs_rss_part {
	HS_RSS_LIVE,
	HS_RSS_OVERHEAD,   /* Headers and rounding. Always an estimate. */
	HS_RSS_PINNED,     /* Free, on pages that have live blocks. */
	HS_RSS_UNRETURNED, /* Pages of the heap that have none. */
	HS_RSS_MAPPINGS,   /* The program's own, anonymous or of files. */
	HS_RSS_CODE,       /* The modules, with their static data. */
	HS_RSS_STACKS,
	HS_RSS_TRACER,
	HS_RSS_PARTS,
};

struct hs_rss_part_name {
	const char *member; /* For JSON. */
	const char *label;  /* For people. */
};

extern const struct hs_rss_part_name hs_rss_part_names[HS_RSS_PARTS];

/* Only resident bytes count, so the parts and the remainder add up to `rss_bytes`. */
struct hs_rss_account {
	uint64_t rss_bytes;
	uint64_t part_bytes[HS_RSS_PARTS];
	int64_t remainder_bytes; /* Below 0 where the parts claim too much. */

	/* The heap has moved too far since the last sample, so `rss_bytes` is worked out. */
	bool is_estimate;
	bool has_pages; /* The kernel has told which pages are resident. Else used ones count. */
	bool has_sample;
	uint64_t sample_rss_bytes;
	uint64_t sample_time_us;
};

struct hs_pinning_site {
	uint32_t stack;
	uint64_t pinned_bytes;
	uint64_t pages; /* On which it pins anything. */
	uint64_t live_bytes;
	uint64_t live_blocks;
};

struct hs_map_block {
	uint64_t address;
	uint64_t size;
	uint32_t stack;
	uint32_t thread;
};

struct hs_map {
	struct hs_instant at;
	uint64_t page_bytes;
	uint64_t live_bytes; /* Inherited blocks included. An estimate in a sampled trace. */
	/* If not, what looks free may be in use: there is no pinning, and the account says less. */
	bool knows_every_block;
	bool is_glibc;

	/* Those that are drawn: by kind, arenas by number, and then by address. */
	HS_VECTOR(struct hs_map_area) areas;
	uint64_t hidden_bytes; /* See hs_map_hide_untouched(). */
	struct hs_rss_account rss;
	HS_VECTOR(struct hs_pinning_site) pinning; /* The most first. */

	HS_VECTOR(struct hs_map_block) blocks; /* By address. */
	hs_area_list resident;
};

/*
 * As of the replay's present event. It takes time and memory in proportion to the live blocks.
 * The filter chooses among the pinning sites and nothing else; NULL leaves them out.
 */
struct hs_map hs_map_take(const struct hs_space *space, struct hs_filter *filter);
void hs_map_free(struct hs_map *map);

/*
 * For a picture. Where the program's mappings are mostly untouched and would dwarf the heap, as a
 * virtual machine's do, this takes their long untouched stretches out of the areas.
 */
void hs_map_hide_untouched(struct hs_map *map);

/*
 * Plays on to frame `index` of `count`, which lie evenly after `from` and end at `to`: in time, or
 * in events where the range is too short for the clock. `to` is within the trace.
 */
void hs_map_play_to_frame(struct hs_replay *replay, struct hs_instant from, struct hs_instant to,
                          size_t index, size_t count);

struct hs_area_name {
	char text[48];
};

/* "main heap", "thread arena 2", "large block", "jemalloc region", "program mapping". */
struct hs_area_name hs_area_name(const struct hs_replay *replay, const struct hs_map_area *area);

/* What most of a pixel's free bytes are. A full one is HS_FREE_ABSENT if none of it is resident. */
enum hs_free_kind {
	HS_FREE_PINNED,
	HS_FREE_UNRETURNED,
	HS_FREE_ABSENT, /* Not resident: returned, or never touched. */
};

#define HS_NO_OWNER UINT32_MAX

/* The areas' pixels, end to end in the map's order. Each area has hs_area_pixels() of them. */
struct hs_map_pixels {
	uint64_t pixel_bytes;
	size_t count;
	uint8_t *values;     /* 0 all allocated, 255 all free; neither unless it is all. */
	uint8_t *free_kinds; /* enum hs_free_kind */
	uint32_t *owners;    /* The stack with the most bytes there, or HS_NO_OWNER. */
};

/* Pixels count from the area's start. The last one may stand for fewer bytes. */
static inline uint64_t hs_area_pixels(const struct hs_map_area *area, uint64_t pixel_bytes)
{
	return (area->end - area->start - 1) / pixel_bytes + 1;
}

/*
 * Doubles `pixel_bytes`, a power of two, until the map has at most `most_pixels`, not counting the
 * last pixel of each area.
 */
uint64_t hs_map_fitting_pixel(const struct hs_map *map, uint64_t pixel_bytes, uint64_t most_pixels);

/* `pixel_bytes` is no finer than hs_map_fitting_pixel() allows for what memory can hold. */
struct hs_map_pixels hs_map_draw(const struct hs_map *map, uint64_t pixel_bytes);
void hs_map_pixels_free(struct hs_map_pixels *pixels);

static inline void hs_cleanup_space(struct hs_space **space)
{
	hs_space_free(*space);
}

#define hs_auto_space __attribute__((cleanup(hs_cleanup_space)))
#define hs_auto_map __attribute__((cleanup(hs_map_free)))
#define hs_auto_pixels __attribute__((cleanup(hs_map_pixels_free)))
