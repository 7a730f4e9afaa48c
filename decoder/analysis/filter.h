/* decoder/analysis/filter.h: which stacks and threads the user asked about. */
#pragma once

#include <regex.h>

#include "decoder/analysis/suppressed_stacks.h"
#include "decoder/replay/replay.h"
#include "decoder/stacks/trim.h"

struct hs_pattern {
	const char *text; /* Borrowed. */
	bool is_known;    /* See hs_filter_try_patterns(). */
	regex_t regex;
	bool sees_folders; /* It has a slash. Otherwise it is tried on the last part of a path. */
};

typedef HS_VECTOR(struct hs_pattern) hs_patterns;

/* What the command line says, for every trace. All zeroes keeps everything. */
struct hs_filter_rules {
	hs_patterns focus;
	hs_patterns ignore;
	const char *const *threads; /* Tids, or globs for names. Borrowed. */
	size_t thread_count;
	hs_word_list processes; /* Pids, or the names of programs or traces. Borrowed. */
	hs_patterns search;     /* At most one. */
	hs_suppressions suppressions;

	/* If there are several traces: the lost blocks met so far, as a fork's children inherit
	 * them. */
	bool counts_inherited_once;
	struct hs_hash_map lost_blocks;
};

/* `text` is a POSIX extended regular expression. */
bool hs_patterns_add(hs_patterns *patterns, const char *text, struct hs_error *err);
/*
 * `text` is plain but for "|" between alternatives, "^" and "$" at their ends, ".*", and a
 * backslash before any of these. The page's search box does the same, in web/stacks.js.
 */
void hs_filter_rules_search(struct hs_filter_rules *rules, const char *text);
void hs_filter_rules_free(struct hs_filter_rules *rules);

/* The rules, applied to one input. Set the first two members, and leave the rest zero. */
struct hs_filter {
	struct hs_filter_rules *rules;
	struct hs_stacks *stacks;

	HS_VECTOR(uint8_t) matches_by_stack;
	HS_VECTOR(uint8_t) matches_by_location;
	HS_VECTOR(uint8_t) matches_by_frame;
	hs_suppression_cache suppression_by_location;
	HS_VECTOR(bool) kept_by_thread;
};

void hs_filter_free(struct hs_filter *filter);

/*
 * Threads are chosen by their last names, so call this once the whole trace has been played, before
 * the pass that is filtered. Returns a rule that names no thread or process, or NULL.
 */
const char *hs_filter_choose_threads(struct hs_filter *filter, const hs_thread_list *threads,
                                     const hs_members *members);

static inline bool hs_filter_rules_choose_stacks(const struct hs_filter_rules *rules)
{
	return rules->focus.count || rules->ignore.count || rules->search.count;
}

static inline bool hs_filter_rules_choose_threads(const struct hs_filter_rules *rules)
{
	return rules->thread_count || rules->processes.count;
}

/* Does it leave anything out? Suppressions do not count. */
static inline bool hs_filter_is_active(const struct hs_filter *filter)
{
	return hs_filter_rules_choose_stacks(filter->rules) ||
	       hs_filter_rules_choose_threads(filter->rules);
}

bool hs_filter_keeps_stack(struct hs_filter *filter, uint32_t stack);
bool hs_filter_keeps_thread(const struct hs_filter *filter, uint32_t thread);

static inline bool hs_filter_keeps(struct hs_filter *filter, uint32_t stack, uint32_t thread)
{
	return !hs_filter_is_active(filter) ||
	       (hs_filter_keeps_thread(filter, thread) && hs_filter_keeps_stack(filter, stack));
}

/* The suppression that matches a frame of the stack, or NULL. It is marked as used. */
const struct hs_suppression *hs_filter_suppression(struct hs_filter *filter, uint32_t stack);

/*
 * Sets `is_known` of each pattern that matches a frame of the replay, one of its modules, or a
 * function in their symbols, which need not have allocated. Any other is likely to be misspelt.
 */
void hs_filter_try_patterns(struct hs_filter *filter, const struct hs_replay *replay);
