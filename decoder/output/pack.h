/* decoder/output/pack.h: a copy of a trace that needs no other file. */
#pragma once

#include "decoder/replay/replay.h"

/* Set `slim`, and leave the rest zero. It must not move while it listens. */
struct hs_pack {
	bool slim;

	struct hs_packing packing;
	struct hs_hash_map inherited_addresses;
	bool has_other_records;
};

/* To hear the whole of a rewindable replay, unfiltered. */
void hs_pack_listen(struct hs_pack *pack, struct hs_replay *replay);

/* Once that has ended. The replay cannot be played again. Write errors stay in the FILE. */
bool hs_pack_write(struct hs_pack *pack, struct hs_replay *replay, FILE *file,
                   struct hs_error *err);

void hs_pack_free(struct hs_pack *pack);
