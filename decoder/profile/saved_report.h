/* decoder/profile/saved_report.h: reads what `report --json` wrote. */
#pragma once

#include <jansson.h>

#include "decoder/profile/profile.h"

struct hs_saved_report {
	struct hs_profile profile;
	json_t *members;  /* All but "sites". */
	bool lacks_sites; /* It was written with --top. */
	bool is_partial;  /* Or with --from, --to or --at. */
};

/* Is it a regular file that begins as JSON does? */
bool hs_is_saved_report(const char *path);

/* Adds its stacks to the filter's store, and applies the suppressions. Free it even on failure. */
bool hs_saved_report_read(struct hs_saved_report *report, const char *path,
                          struct hs_filter *filter, struct hs_error *err);
void hs_saved_report_free(struct hs_saved_report *report);

enum {
	HS_COMPACT_FIGURES = 17
};

/* As a row of "compact_sites" has them. */
void hs_compact_figures(const struct hs_figures *figures, uint64_t values[HS_COMPACT_FIGURES]);
