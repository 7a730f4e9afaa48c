/* decoder/query/overview.h: all that the page shows of a trace, gathered in one pass. */
#pragma once

#include "decoder/analysis/map/map.h"
#include "decoder/analysis/slices.h"
#include "decoder/analysis/timeline.h"
#include "decoder/query/report.h"

enum {
	/* The most cells that a page is given. They take 4 to 8 bytes each. */
	HS_PAGE_MOST_CELLS = 600000
};

/* The heap map at one moment, without its list of blocks. */
struct hs_drawn_map {
	struct hs_map map;
	struct hs_map_pixels pixels;
};

/* All zeroes is empty. It must not move. */
struct hs_overview {
	struct hs_report *report;
	struct hs_timeline *timeline;
	struct hs_slices slices;
	HS_VECTOR(struct hs_drawn_map) maps; /* One is at the peak. None for a slim trace. */
	struct hs_profile profile;           /* These two only if the input has a baseline. */
	const struct hs_profile *baseline;
};

/* The input has had its first pass. With `limits_cells`, slices get longer to keep the page small.
 */
void hs_overview_gather(struct hs_overview *overview, struct hs_input *input, bool limits_cells);
void hs_overview_free(struct hs_overview *overview);

#define hs_auto_overview __attribute__((cleanup(hs_overview_free)))
