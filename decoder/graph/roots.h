/* decoder/graph/roots.h: sorts the places that hold pointers into roots, and names those. */
#pragma once

#include "decoder/graph/owners.h"
#include "decoder/graph/string_table.h"

struct hs_found_root {
	struct hs_root root;
	uint64_t address;
	uint64_t size;
};

/* Set the first two members, and leave the rest zero. */
struct hs_root_finder {
	const struct hs_replay *replay;
	bool uses_symbols;

	HS_VECTOR(struct hs_found_root) roots;
	struct hs_string_table strings;
	struct hs_pair_table keys;
};

/* The index of the root of which `location` is a part. */
uint32_t hs_root_at(struct hs_root_finder *finder, const struct hs_owned_range *range,
                    uint64_t location);

void hs_root_finder_free(struct hs_root_finder *finder);
