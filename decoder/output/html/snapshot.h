/* decoder/output/html/snapshot.h: leaks and retainers, as sections of a page. */
#pragma once

#include "decoder/graph/leaks.h"
#include "decoder/output/html/stack_table.h"

void hs_page_write_leaks(struct hs_json *json, const struct hs_leaks *leaks,
                         struct hs_stack_table *stacks);

/* The graph has HS_GRAPH_ROOT_NAMES. */
void hs_page_write_snapshot(struct hs_json *json, struct hs_graph *graph,
                            struct hs_stack_table *stacks);
