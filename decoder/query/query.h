/* decoder/query/query.h: what the user has asked, and what all the inputs of that question share.
 */
#pragma once

#include "decoder/analysis/filter.h"
#include "decoder/profile/figures.h"
#include "decoder/query/moment.h"
#include "decoder/replay/parents.h"

/* The flags that mean the same to every command. */
struct hs_options {
	const char *output;
	bool json;
	uint64_t top;
	bool has_top;
	enum hs_metric by;
	bool has_by;
	enum hs_grouping grouping;
	bool has_grouping;
	bool merge;
	bool has_merge;

	struct hs_moment at;
	struct hs_moment from;
	struct hs_moment to;
	hs_word_list focus;
	hs_word_list ignore;
	hs_word_list threads;
	hs_word_list processes;
	const char *search;
	hs_word_list suppression_files;

	hs_word_list wrappers;
	bool skip_common_wrappers;
	bool has_skip_common_wrappers;
	bool native;
	bool full_names;
	bool source;
	uint64_t frames;
	bool has_frames;

	hs_word_list debug_dirs;
	const char *sysroot;
	bool trust_build_id;
	bool strict;
};

/* Set the first four members, and leave the rest zero. */
struct hs_query {
	const struct hs_options *options;
	struct hs_warner warner;
	/* Told how far a file has been read. A NULL name means that the reading is over. */
	void (*progress)(const char *name, uint64_t read_bytes, uint64_t total_bytes);

	/* Told of one trace among several that cannot be used. The answer goes on without it. */
	void (*leave_out)(struct hs_query *query, const struct hs_error *err);

	struct hs_symbols *symbols;
	bool has_many_traces; /* They are read one by one. */
	struct hs_parents parents;
	struct hs_filter_rules rules;
	HS_VECTOR(char *)
	strict_failures; /* What --strict objects to, of the inputs closed so far. */
};

/* Fails if a pattern or a file of suppressions is bad. Free it even then. */
bool hs_query_prepare(struct hs_query *query, struct hs_error *err);
/* After a command that has succeeded. */
void hs_query_warn_of_unused_suppressions(const struct hs_query *query);
void hs_query_free(struct hs_query *query);

/* Where the flags say that debug files are. */
struct hs_symbol_options hs_query_symbol_options(const struct hs_query *query);
