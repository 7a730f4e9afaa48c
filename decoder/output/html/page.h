/*
 * decoder/output/html/page.h: the page, whose data is named sections of JSON.
 *
 * decoder/output/web/types.d.ts gives each section's shape. They are no interface: a page always
 * carries the code that reads it.
 */
#pragma once

#include <stdio.h>

#include "decoder/query/overview.h"

/* All but the `most_stacks` largest stacks are folded; 0 folds none. */
void hs_write_page(FILE *file, struct hs_input *input, const struct hs_overview *overview,
                   size_t most_stacks);
