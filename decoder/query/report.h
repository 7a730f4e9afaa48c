/* decoder/query/report.h: all that `report` says about one trace, gathered in one pass. */
#pragma once

#include "decoder/analysis/histograms.h"
#include "decoder/analysis/misuse.h"
#include "decoder/analysis/realloc_chains.h"
#include "decoder/analysis/thread_totals.h"
#include "decoder/profile/sites.h"
#include "decoder/query/input.h"

/* The parts that cost time at every event, and so are gathered only when asked for. */
struct hs_report_parts {
	bool histograms;
	bool threads;
	bool reallocs;
};

struct hs_report {
	struct hs_input *input;
	struct hs_report_parts parts;

	struct hs_sites heap;
	struct hs_sites pools;
	struct hs_sites anonymous_mappings;
	struct hs_sites file_mappings;
	struct hs_sites inherited;
	struct hs_sites processes;        /* Of a merged input. */
	const struct hs_profile *profile; /* Set it if --by names what is not of the heap. */
	struct hs_gauge mapped;           /* Both kinds together. */
	struct hs_gauge reserved;         /* The part of that with no access. */
	uint64_t unmatched_frees;
	uint64_t failed;
	uint64_t peak_rss_bytes; /* 0 if there was no sample. */

	struct hs_misuses misuses;
	struct hs_histograms histograms;
	hs_thread_totals threads;
	struct hs_realloc_chains chains;
};

/* Plays the input on to --from, and listens from there. */
struct hs_report *hs_report_new(struct hs_input *input, struct hs_report_parts parts);

/* Once the replay has been played as far as the report is to go. */
void hs_report_finish(struct hs_report *report);

/* Takes NULL too. */
void hs_report_free(struct hs_report *report);
