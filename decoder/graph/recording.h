/* decoder/graph/recording.h: listens for a trace's snapshots, and makes a graph of one. */
#pragma once

#include "decoder/base/byte_buffer.h"
#include "decoder/graph/graph.h"

enum hs_graph_part {
	/* Tell a module's variables apart, and name roots from symbols. It reads debug files. */
	HS_GRAPH_ROOT_NAMES = 1,
	HS_GRAPH_CONTENTS = 2,
};

typedef HS_VECTOR(struct hs_byte_buffer) hs_payload_list;

/* One snapshot's blocks. */
struct hs_snapshot_blocks {
	uint32_t serial;
	uint32_t count;
	hs_payload_list regions;
	hs_payload_list pointers;
	hs_memory_pieces contents;
};

/* Set the first four members, and leave the rest zero. It must not move while it listens. */
struct hs_recording {
	struct hs_names *names;
	unsigned parts;  /* HS_GRAPH_ bits. */
	uint32_t serial; /* Of the snapshot that is wanted, at which the replay is stopped. */
	/* With no `serial`: that taken at exit. Only it is sure to be the last. */
	bool wants_at_exit;

	HS_VECTOR(struct hs_snapshot_info) snapshots; /* All that were met. */
	struct hs_graph *graph;                       /* The caller may take it. */
	struct hs_error failure;                      /* Why the one that was met gave none. */

	struct hs_snapshot_blocks blocks;
};

void hs_recording_listen(struct hs_recording *recording, struct hs_replay *replay);
void hs_recording_free(struct hs_recording *recording);

/*
 * The graph of the replay's present state and these blocks, of which it uses some up. NULL if they
 * are malformed.
 */
struct hs_graph *hs_graph_build(struct hs_names *names, struct hs_snapshot_blocks *blocks,
                                unsigned parts, struct hs_error *err);
