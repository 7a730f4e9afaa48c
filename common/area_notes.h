/* common/area_notes.h: the entries of the notes that describe the address space. */
#pragma once

#include "common/fields.h"

/* What the kernel says that an area is. */
enum hs_kernel_area_kind {
	HS_KERNEL_AREA_GONE = 0, /* It was in the list before, and no longer is. */
	HS_KERNEL_AREA_NO_ACCESS = 1,
	HS_KERNEL_AREA_ANONYMOUS = 2,
	HS_KERNEL_AREA_FILE = 3,   /* Backed by a file, or shared, or the vDSO. */
	HS_KERNEL_AREA_STACK = 4,  /* A thread's stack, where the tracer could tell. */
	HS_KERNEL_AREA_TRACER = 5, /* The trace file. */
	/* Memory that the tracer never unmaps. It is written once, and overlaps other areas. */
	HS_KERNEL_AREA_TRACER_HEAP = 6,
};

struct hs_kernel_area {
	uint64_t first_page;
	uint64_t pages;
	uint32_t kind;
};

enum {
	HS_WINDOW_PAGES = 512,
	HS_WINDOW_WORDS = HS_WINDOW_PAGES / 64,
	/* No entry, of an area or of a window, is longer. */
	HS_AREA_ENTRY_MAX_BYTES = HS_WINDOW_PAGES + 32,
};

/* Which of the pages from `index * HS_WINDOW_PAGES` on are resident. */
struct hs_page_window {
	uint64_t index;
	uint64_t bits[HS_WINDOW_WORDS];
};

/* These write or read one entry. `*place` carries from each entry of a note to the next, from 0. */
void hs_kernel_area_fields(struct hs_fields *fields, uint64_t *place, struct hs_kernel_area *area);
void hs_page_window_fields(struct hs_fields *fields, uint64_t *place,
                           struct hs_page_window *window);

/* Sets a window's bits from `page` up to `end`. */
void hs_window_fill(uint64_t *bits, uint32_t page, uint32_t end);

/* The first page from `page` on whose bit is not `value`; else HS_WINDOW_PAGES. */
uint32_t hs_window_run_end(const uint64_t *bits, uint32_t page, bool value);
