/* decoder/output/html/changes.h: a run beside its baseline, as a section of a page. */
#pragma once

#include "decoder/output/html/site_table.h"
#include "decoder/profile/diff.h"

/*
 * Sorts the diff. `sites` are the new run's. Of the stacks that are gone, all
 * but the `most_stacks` largest are folded; 0 folds none.
 */
void hs_page_write_changes(struct hs_json *json, struct hs_diff *diff, struct hs_site_table *sites,
                           size_t most_stacks);
