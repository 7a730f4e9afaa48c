/* decoder/analysis/map/contents.h: what a map holds. */
#pragma once

#include "decoder/analysis/filter.h"
#include "decoder/analysis/map/areas.h"
#include "decoder/stacks/group.h"

enum hs_rss_part {
	HS_RSS_LIVE,
	HS_RSS_OVERHEAD,   /* Headers and rounding. Always an estimate. */
	HS_RSS_PINNED,     /* Free, on pages that have live blocks. */
	HS_RSS_UNRETURNED, /* Pages of the heap that have none. */
	HS_RSS_MAPPINGS,   /* The program's own, anonymous or of files. */
	HS_RSS_CODE,       /* The modules, with their static data. */
	HS_RSS_STACKS,
	HS_RSS_TRACER,
	HS_RSS_PARTS,
};

struct hs_rss_part_name {
	const char *member; /* For JSON. */
	const char *label;  /* For people. */
};

extern const struct hs_rss_part_name hs_rss_part_names[HS_RSS_PARTS];

/* Only resident bytes count, so the parts and the remainder add up to `rss_bytes`. */
struct hs_rss_account {
	uint64_t rss_bytes;
	uint64_t part_bytes[HS_RSS_PARTS];
	int64_t remainder_bytes; /* Below 0 where the parts claim too much. */
	uint64_t file_bytes;     /* Among the program's mappings. */
	uint64_t arena_bytes;    /* The free space that lies in glibc's arenas for threads. */
	uint32_t arena_count;
	bool knows_free_space; /* In a sampled trace it is an estimate. After a pause it is not
	                          known. */

	/* The heap has moved too far since the last sample, so `rss_bytes` is worked out. */
	bool is_estimate;
	bool has_pages; /* The kernel has told which pages are resident. Else used ones count. */
	bool has_sample;
	uint64_t sample_rss_bytes;
	uint64_t sample_time_us;
};

/* A setting that would lower RSS at this moment. */
struct hs_advice {
	const char *setting;
	const char *reason;   /* A whole sentence, with what the setting costs. */
	uint64_t saved_bytes; /* About. */
};

struct hs_pinning_site {
	uint32_t stack;
	hs_shares shares; /* By their live bytes. */
	uint64_t pinned_bytes;
	uint64_t pages; /* On which it pins anything. */
	uint64_t live_bytes;
	uint64_t live_blocks;
};

struct hs_map_block {
	uint64_t address;
	uint64_t size;
	uint32_t stack;
	uint32_t thread;
};

struct hs_map {
	struct hs_instant at;
	uint64_t page_bytes;
	uint64_t live_bytes; /* Inherited blocks included. An estimate in a sampled trace. */
	uint64_t inherited_bytes;
	/* If not, what looks free may be in use: there is no pinning, and the account says less. */
	bool knows_every_block;
	bool is_glibc;

	/* Those that are drawn: by kind, arenas by number, and then by address. */
	HS_VECTOR(struct hs_map_area) areas;
	uint64_t hidden_bytes; /* See hs_map_hide_untouched(). */
	struct hs_rss_account rss;
	HS_VECTOR(struct hs_pinning_site) pinning; /* The most first. */
	HS_VECTOR(struct hs_advice) advice;        /* Variables first. They are alternatives. */

	HS_VECTOR(struct hs_map_block) blocks; /* By address. */
	hs_area_list resident;
};
