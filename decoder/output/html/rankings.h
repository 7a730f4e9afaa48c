/* decoder/output/html/rankings.h: growth, and what lies beside the heap, as sections of a page. */
#pragma once

#include "decoder/output/html/stack_table.h"
#include "decoder/query/overview.h"

void hs_page_write_growth(struct hs_json *json, const struct hs_overview *overview,
                          struct hs_stack_table *stacks);

/* Mappings, pools and inherited blocks. */
void hs_page_write_beside_heap(struct hs_json *json, const struct hs_report *report,
                               struct hs_stack_table *stacks);
