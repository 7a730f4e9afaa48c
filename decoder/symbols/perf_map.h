/* decoder/symbols/perf_map.h: the names that a JIT compiler gave its code in /tmp/perf-PID.map. */
#pragma once

#include "decoder/base/string_pool.h"
#include "decoder/symbols/search.h"

/* What tells this process's map from that of another with the same pid. */
struct hs_perf_map_owner {
	uint32_t pid;
	uint64_t start_unix_ns;
	const char *boot_id;
};

/* All zeroes is empty. */
struct hs_perf_map {
	const char *path;            /* Pooled; NULL if none was found. */
	struct hs_range_index names; /* To pooled strings. */
};

/* Looks in the debug directories, the sysroot's /tmp and, in the same boot, this machine's. */
struct hs_perf_map hs_perf_map_load(const struct hs_perf_map_owner *owner,
                                    const struct hs_symbol_options *options,
                                    struct hs_string_pool *strings);

/* NULL also where the address was used for several functions: the map does not say when. */
const char *hs_perf_map_find(struct hs_perf_map *map, uint64_t address);
