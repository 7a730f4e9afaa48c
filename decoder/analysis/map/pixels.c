/* decoder/analysis/map/pixels.c: a map's areas as pixels. */
#include "decoder/analysis/map/pixels.h"

struct claim {
	size_t pixel; /* Plus one. */
	uint64_t bytes;
};

struct painter {
	const struct hs_map *map;
	struct hs_map_pixels *pixels;
	HS_VECTOR(struct claim) claim_by_stack;
};

uint64_t hs_map_fitting_pixel(const struct hs_map *map, uint64_t pixel_bytes, uint64_t most_pixels)
{
	uint64_t bytes = 0;
	hs_vector_for_each(area, &map->areas)
		bytes += area->end - area->start;
	while (bytes / pixel_bytes > most_pixels)
		pixel_bytes *= 2;
	return pixel_bytes;
}

/* The index of the first block that ends above `address`, or starts at it. */
static size_t block_from(const struct hs_map *map, uint64_t address)
{
	size_t low = 0, high = map->blocks.count;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		const struct hs_map_block *block = &map->blocks.items[middle];
		if (block->address + HS_MAX(block->size, 1) > address)
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

static uint8_t value_of(uint64_t free_bytes, uint64_t bytes)
{
	if (free_bytes == 0 || free_bytes == bytes)
		return free_bytes ? UINT8_MAX : 0;
	unsigned value =
		(unsigned)(((unsigned __int128)free_bytes * UINT8_MAX + bytes / 2) / bytes);
	return (uint8_t)HS_MIN(HS_MAX(value, 1), UINT8_MAX - 1);
}

/* `start` and `end` are those of whole pages. */
static enum hs_free_kind kind_of_pages(const struct hs_map *map, uint64_t start, uint64_t end)
{
	uint64_t live = 0, occupied = 0, counted_to = start;
	for (size_t i = block_from(map, start); i < map->blocks.count; i++) {
		const struct hs_map_block *block = &map->blocks.items[i];
		if (block->address >= end)
			break;
		uint64_t from = HS_MAX(block->address, start);
		uint64_t to = HS_MIN(block->address + HS_MAX(block->size, 1), end);
		uint64_t first_page = HS_MAX(hs_align_down(from, map->page_bytes), counted_to);
		counted_to = hs_align_up(to, map->page_bytes);
		occupied += counted_to - first_page;
		live += to - from;
	}

	uint64_t resident = hs_areas_cover(&map->resident, start, end);
	uint64_t pinned = resident ? occupied - live : 0;
	uint64_t unreturned = resident - HS_MIN(resident, occupied);
	uint64_t absent = end - start - live - pinned - unreturned;
	if (!resident || absent > HS_MAX(pinned, unreturned))
		return HS_FREE_ABSENT;
	return unreturned > pinned ? HS_FREE_UNRETURNED : HS_FREE_PINNED;
}

/* Moves `*next` past the blocks that end within the pixel. */
static void draw_pixel(struct painter *painter, uint64_t start, uint64_t end, size_t *next)
{
	const struct hs_map *map = painter->map;
	struct hs_map_pixels *pixels = painter->pixels;
	size_t pixel = pixels->count;
	uint64_t live = 0, most = 0;

	pixels->owners[pixel] = HS_NO_OWNER;
	for (; *next < map->blocks.count && map->blocks.items[*next].address < end; ++*next) {
		const struct hs_map_block *block = &map->blocks.items[*next];
		uint64_t block_end = block->address + block->size;
		uint64_t bytes = HS_MIN(block_end, end) - HS_MAX(block->address, start);
		live += bytes;

		struct claim *claim = hs_vector_at_grown(&painter->claim_by_stack, block->stack);
		if (claim->pixel != pixel + 1)
			*claim = (struct claim){ .pixel = pixel + 1 };
		claim->bytes += bytes;
		if (claim->bytes > most) {
			most = claim->bytes;
			pixels->owners[pixel] = block->stack;
		}
		if (block_end > end)
			break;
	}
	pixels->values[pixel] = value_of(end - start - live, end - start);
}

static void draw_area(struct painter *painter, const struct hs_map_area *area)
{
	const struct hs_map *map = painter->map;
	struct hs_map_pixels *pixels = painter->pixels;
	size_t next = block_from(map, area->start);
	enum hs_free_kind kind = HS_FREE_ABSENT;

	for (uint64_t start = area->start, end; start < area->end; start = end, pixels->count++) {
		end = start + HS_MIN(pixels->pixel_bytes, area->end - start);
		if (start % map->page_bytes == 0)
			kind = kind_of_pages(map, start, hs_align_up(end, map->page_bytes));
		pixels->free_kinds[pixels->count] = (uint8_t)kind;
		if (area->kind == HS_AREA_MAPPING)
			pixels->owners[pixels->count] = area->id;
		else
			draw_pixel(painter, start, end, &next);
	}
}

struct hs_map_pixels hs_map_draw(const struct hs_map *map, uint64_t pixel_bytes)
{
	size_t count = 1;
	hs_vector_for_each(area, &map->areas)
		count += hs_area_pixels(area, pixel_bytes);

	struct hs_map_pixels pixels = {
		.pixel_bytes = pixel_bytes,
		.values = hs_alloc(count, sizeof(*pixels.values)),
		.free_kinds = hs_alloc(count, sizeof(*pixels.free_kinds)),
		.owners = hs_alloc(count, sizeof(*pixels.owners)),
	};
	struct painter painter = { .map = map, .pixels = &pixels };
	hs_vector_for_each(area, &map->areas)
		draw_area(&painter, area);
	hs_vector_free(&painter.claim_by_stack);
	return pixels;
}

void hs_map_pixels_free(struct hs_map_pixels *pixels)
{
	free(pixels->values);
	free(pixels->free_kinds);
	free(pixels->owners);
	*pixels = (struct hs_map_pixels){ 0 };
}
