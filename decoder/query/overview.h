/* decoder/query/overview.h: all that the page shows of a trace, gathered in one pass. */
#pragma once

#include "decoder/analysis/growth.h"
#include "decoder/analysis/map/map.h"
#include "decoder/analysis/slices.h"
#include "decoder/analysis/timeline.h"
#include "decoder/graph/leaks.h"
#include "decoder/query/report.h"

enum {
	/* The most cells that a page is given. They take 4 to 8 bytes each. */
	HS_PAGE_MOST_CELLS = 300000
};

/* The heap map at one moment, without its list of blocks. */
struct hs_drawn_map {
	struct hs_map map;
	struct hs_map_pixels pixels;
	uint64_t changed_us; /* When a block was last allocated or freed. */
};

/* All zeroes is empty. It must not move. */
struct hs_overview {
	struct hs_report *report;
	struct hs_timeline *timeline;
	struct hs_growth growth;
	hs_growing_sites growing;
	struct hs_slices slices;
	/*
	 * Of a merged input, by member: a heavy process is a part of its own, and the others of a
	 * program are one.
	 */
	HS_VECTOR(uint32_t) parts;
	bool has_leaks; /* hs_overview_add_leaks() has found them. */
	struct hs_leaks leaks;
	HS_VECTOR(struct hs_drawn_map) maps; /* One is at the peak. None for a slim trace. */
	struct hs_profile profile;           /* These two only if the input has a baseline. */
	const struct hs_profile *baseline;
};

/* The input has had its first pass. With `limits_cells`, slices get longer to keep the page small.
 */
bool hs_overview_gather(struct hs_overview *overview, struct hs_input *input, bool limits_cells,
                        struct hs_error *err);
/* Fails if there is a snapshot and it cannot be used. The rest is then still good. */
bool hs_overview_add_leaks(struct hs_overview *overview, struct hs_input *input,
                           struct hs_error *err);
void hs_overview_free(struct hs_overview *overview);

#define hs_auto_overview __attribute__((cleanup(hs_overview_free)))
