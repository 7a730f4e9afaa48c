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

struct hs_perf_map_line {
	const char *name; /* Pooled. */
	uint64_t end;     /* The map's length once it had this line. */
};

/* The map was at least so long when some code first ran, and at most so long when it last did. */
struct hs_perf_map_span {
	uint64_t first_bytes;
	uint64_t last_bytes;
};

/* All zeroes is empty. */
struct hs_perf_map {
	const char *path;            /* Pooled; NULL if none was found. */
	struct hs_range_index names; /* To indexes of `lines`. */
	HS_VECTOR(struct hs_perf_map_line) lines;
};

/* Looks in the debug directories, the sysroot's /tmp and, in the same boot, this machine's. */
struct hs_perf_map hs_perf_map_load(const struct hs_perf_map_owner *owner,
                                    const struct hs_symbol_options *options,
                                    struct hs_string_pool *strings);

/* NULL also where several functions may have had the address within that span. */
const char *hs_perf_map_find(struct hs_perf_map *map, uint64_t address,
                             struct hs_perf_map_span span);

void hs_perf_map_free(struct hs_perf_map *map);
