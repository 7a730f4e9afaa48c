/* decoder/output/export/massif_tree.h: the tree of one of massif's detailed snapshots. */
#pragma once

#include "decoder/output/export/export.h"

/* To ms_print this starts a comment, even within a name. */
#define HS_MASSIF_RESERVED "#"

struct hs_holding {
	struct hs_frame_cursor at;
	uint64_t bytes;
};

typedef HS_VECTOR(struct hs_holding) hs_holdings;

/* What each site has by `metric`. The caller frees the vector. */
hs_holdings hs_holdings_of(const hs_site_list *sites, enum hs_metric metric);

/* Reorders and changes the holdings. */
void hs_massif_write_tree(const struct hs_export_options *options, struct hs_names *names,
                          hs_holdings *holdings);
