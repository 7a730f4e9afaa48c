#include "common/area_notes.h"

#include <string.h>

#include "common/varint.h"

static void step_field(struct hs_fields *fields, uint64_t from, uint64_t *to)
{
	uint64_t step = fields->writing ? hs_zigzag((int64_t)(*to - from)) : 0;
	hs_field_u64(fields, &step);
	*to = from + (uint64_t)hs_unzigzag(step);
}

void hs_kernel_area_fields(struct hs_fields *fields, uint64_t *place, struct hs_kernel_area *area)
{
	step_field(fields, *place, &area->first_page);
	hs_field_u64(fields, &area->pages);
	hs_field_u32(fields, &area->kind);
	*place = area->first_page + area->pages;
}

void hs_window_fill(uint64_t *bits, uint32_t page, uint32_t end)
{
	while (page < end) {
		uint32_t count = HS_MIN(end - page, 64 - page % 64);
		bits[page / 64] |= UINT64_MAX >> (64 - count) << page % 64;
		page += count;
	}
}

uint32_t hs_window_run_end(const uint64_t *bits, uint32_t page, bool value)
{
	for (; page < HS_WINDOW_PAGES; page += 64 - page % 64) {
		uint64_t others = (value ? ~bits[page / 64] : bits[page / 64]) >> page % 64;
		if (others)
			return page + (uint32_t)__builtin_ctzll(others);
	}
	return HS_WINDOW_PAGES;
}

void hs_page_window_fields(struct hs_fields *fields, uint64_t *place, struct hs_page_window *window)
{
	step_field(fields, *place, &window->index);
	*place = window->index + 1;
	if (!fields->writing)
		memset(window->bits, 0, sizeof(window->bits));

	/* Runs of resident and of absent pages take turns. Only the first may be empty. */
	bool is_resident = true;
	for (uint32_t page = 0; page < HS_WINDOW_PAGES && !fields->failed;) {
		uint32_t run = 0;
		if (fields->writing)
			run = hs_window_run_end(window->bits, page, is_resident) - page;
		hs_field_count(fields, &run, HS_WINDOW_PAGES - page);
		fields->failed |= run == 0 && (page > 0 || !is_resident);
		if (is_resident)
			hs_window_fill(window->bits, page, page + run);
		page += run;
		is_resident = !is_resident;
	}
}
