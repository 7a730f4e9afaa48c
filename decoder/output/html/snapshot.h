/* decoder/output/html/snapshot.h: a snapshot's leaks and retainers, as a section of a page. */
#pragma once

#include "decoder/analysis/filter.h"
#include "decoder/graph/graph.h"
#include "decoder/output/html/stack_table.h"

/* The graph has HS_GRAPH_ROOT_NAMES. */
void hs_page_write_snapshot(struct hs_json *json, struct hs_graph *graph, struct hs_filter *filter,
                            struct hs_stack_table *stacks);
