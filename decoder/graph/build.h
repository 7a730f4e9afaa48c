/* decoder/graph/build.h: joins a snapshot's pointers with the blocks that the replay has live. */
#pragma once

#include "decoder/graph/owners.h"

enum hs_graph_part {
	/* Tell a module's variables apart, and name roots from symbols. It reads debug files. */
	HS_GRAPH_ROOT_NAMES = 1,
	HS_GRAPH_CONTENTS = 2,
};

/* What the trace has of one snapshot. */
struct hs_snapshot_records {
	uint32_t serial;
	uint32_t count;
	hs_payload_list regions;
	hs_payload_list pointers;
	hs_memory_pieces contents;
};

/* Uses some of `records` up. NULL if they are malformed. */
struct hs_graph *hs_graph_build(const struct hs_replay *replay, const struct hs_snapshot_note *note,
                                struct hs_snapshot_records *records, unsigned parts,
                                struct hs_error *err);
