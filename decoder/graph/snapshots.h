/* decoder/graph/snapshots.h: listens for a trace's snapshots, and makes a graph of one. */
#pragma once

#include "decoder/graph/build.h"

/* Set the first three members, and leave the rest zero. It must not move while it listens. */
struct hs_snapshot_reader {

	unsigned parts;  /* HS_GRAPH_ bits. */
	uint32_t serial; /* Of the snapshot that is wanted. */
	/* With no `serial`: that taken at exit. Only it is sure to be the last. */
	bool wants_at_exit;

	HS_VECTOR(struct hs_snapshot_info) snapshots; /* All that were met. */
	struct hs_graph *graph;                       /* The caller may take it. */
	struct hs_error failure;                      /* Why the one that was met gave none. */

	struct hs_snapshot_records records;
};

struct hs_listener hs_snapshot_reader_listener(struct hs_snapshot_reader *reader);
void hs_snapshot_reader_free(struct hs_snapshot_reader *reader);
