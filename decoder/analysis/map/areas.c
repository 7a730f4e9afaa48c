#include "decoder/analysis/map/areas.h"

void hs_areas_append(hs_area_list *list, struct hs_map_area area)
{
	struct hs_map_area *last = list->count ? &list->items[list->count - 1] : NULL;
	if (last)
		area.start = HS_MAX(area.start, last->end);
	if (area.start >= area.end)
		return;

	if (last && last->end == area.start && last->kind == area.kind && last->id == area.id &&
	    area.kind != HS_AREA_LARGE_BLOCK)
		last->end = area.end;
	else
		hs_vector_push(list, area);
}

static int compare_starts(const void *left, const void *right)
{
	const struct hs_map_area *a = left, *b = right;
	return hs_compare_u64(a->start, b->start);
}

void hs_areas_settle(hs_area_list *list)
{
	hs_area_list settled = { 0 };
	hs_vector_sort(list, compare_starts);
	hs_vector_for_each(area, list)
		hs_areas_append(&settled, *area);
	hs_vector_free(list);
	*list = settled;
}

void hs_areas_overlay(hs_area_list *list, const hs_area_list *top)
{
	if (!top->count)
		return;

	hs_area_list result = { 0 };
	size_t below = 0;
	for (size_t i = 0; i <= top->count; i++) {
		uint64_t limit = i < top->count ? top->items[i].start : UINT64_MAX;
		for (; below < list->count && list->items[below].start < limit; below++) {
			struct hs_map_area piece = list->items[below];
			piece.end = HS_MIN(piece.end, limit);
			hs_areas_append(&result, piece);
			if (list->items[below].end > limit)
				break;
		}
		if (i < top->count)
			hs_areas_append(&result, top->items[i]);
	}
	hs_vector_free(list);
	*list = result;
}

size_t hs_areas_from(const hs_area_list *list, uint64_t address)
{
	size_t low = 0, high = list->count;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (list->items[middle].end > address)
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

const struct hs_map_area *hs_areas_find(const hs_area_list *list, uint64_t address)
{
	size_t index = hs_areas_from(list, address);
	return index < list->count && list->items[index].start <= address ? &list->items[index]
	                                                                  : NULL;
}

uint64_t hs_areas_cover(const hs_area_list *list, uint64_t start, uint64_t end)
{
	uint64_t bytes = 0;
	for (size_t i = hs_areas_from(list, start); i < list->count && list->items[i].start < end;
	     i++)
		bytes += HS_MIN(list->items[i].end, end) - HS_MAX(list->items[i].start, start);
	return bytes;
}
