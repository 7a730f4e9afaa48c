/* decoder/output/html/snapshot.h: a snapshot's leaks and retainers, as a section of a page. */
#pragma once

#include "decoder/analysis/filter.h"
#include "decoder/graph/graph.h"
#include "decoder/output/html/page.h"

/* Adds "snapshot". The graph has HS_GRAPH_ROOT_NAMES, and is of the trace that `source` reads. */
void hs_page_add_snapshot(struct hs_page *page, struct hs_graph *graph, struct hs_filter *filter,
                          struct hs_stack_source *source);
