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

#include "decoder/analysis/map/contents.h"
#include "decoder/analysis/map/pixels.h"
#include "decoder/analysis/map/space.h"

/*
 * As of the replay's present event. It takes time and memory in proportion to the live blocks.
 * The filter chooses among the pinning sites and nothing else; NULL leaves them out.
 */
struct hs_map hs_map_take(const struct hs_space *space, struct hs_filter *filter);
void hs_map_free(struct hs_map *map);

/*
 * For a picture. Where mappings or large blocks are mostly untouched and would dwarf the heap, as a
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

#define hs_auto_map __attribute__((cleanup(hs_map_free)))
