/* decoder/output/html/source.h: the source around a page's frames, as a section of it. */
#pragma once

#include "decoder/output/html/stack_table.h"

/* By path. Call it when the table has all its stacks. */
void hs_page_write_source(struct hs_json *json, const struct hs_stack_table *table);
