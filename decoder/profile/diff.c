#include "decoder/profile/diff.h"

enum pass {
	SAME_PLACE,
	SAME_FIGURES,
	SAME_FUNCTIONS,
	PASSES,
};

struct candidate {
	uint64_t keys[PASSES];
	enum hs_side side;
	const struct hs_site *site; /* NULL once it is matched. */
	struct hs_frame_cursor start;
};

struct matcher {
	struct hs_diff diff;
	enum pass pass;
	HS_VECTOR(struct candidate) candidates;
	struct hs_hash_map hash_by_function;
};

/* What a compiler adds to a name differs between builds: f.isra.0, f() [clone .cold], f::h3a... */
static size_t stable_length(const char *function)
{
	static const char *const suffixes[] = { " [clone ", ".isra.",     ".part.", ".constprop.",
		                                ".cold",    ".lto_priv.", ".llvm." };
	static const size_t rust_hash_digits = 16;
	size_t length = strlen(function);

	for (size_t i = 0; i < HS_COUNT_OF(suffixes); i++) {
		const char *found = strstr(function, suffixes[i]);
		if (found)
			length = HS_MIN(length, (size_t)(found - function));
	}
	const char *hash = function + length - HS_MIN(length, rust_hash_digits + strlen("::h"));
	if (strncmp(hash, "::h", 3) == 0 &&
	    strspn(hash + 3, "0123456789abcdef") == rust_hash_digits)
		length = (size_t)(hash - function);
	return length;
}

static uint64_t function_hash(struct matcher *matcher, const char *function)
{
	bool added;
	uint64_t *hash = hs_hash_map_put(&matcher->hash_by_function, (uintptr_t)function, &added);
	if (added)
		*hash = hs_hash_bytes(function, stable_length(function));
	return *hash;
}

/* Generated code has no module, and its address is chance. */
static uint64_t address_hash(const struct hs_frame *frame)
{
	if (!frame->module)
		return 0;
	const char *name = basename(frame->module);
	return hs_hash_bytes(name, strlen(name)) ^ frame->offset;
}

/*
 * An unnamed frame is known only by its offset, which the next build changes. So it counts among
 * the functions only while no name has come yet. What calls main() depends on the machine.
 */
static void add_candidate(struct matcher *matcher, enum hs_side side, const struct hs_site *site)
{
	uint64_t place = 0, functions = 0;
	bool has_name = false;
	struct hs_frame frame;
	struct hs_stacks *stacks = matcher->diff.profile[side]->stacks;
	const struct hs_frame_cursor start = hs_frames_of(stacks, site->stack);
	for (struct hs_frame_cursor at = start; hs_frame_next_folded(stacks, &at, &frame);) {
		uint64_t name = frame.function ? function_hash(matcher, frame.function)
		                               : address_hash(&frame);
		place = hs_mix(hs_mix(hs_mix(place ^ name) ^ frame.line) ^
		               (frame.module ? frame.offset : 0));
		if (frame.function || !has_name)
			functions = hs_mix(functions ^ name);
		has_name |= frame.function != NULL;
		if (hs_frame_is_main(&frame))
			break;
	}

	const uint64_t figures[] = { functions, site->figures.allocations,
		                     site->figures.allocated_bytes, site->figures.live_bytes,
		                     site->figures.mapped_bytes };
	hs_vector_push(&matcher->candidates,
	               { { place, hs_hash_bytes(figures, sizeof(figures)), functions },
	                 side,
	                 site,
	                 start });
}

static int compare_in_source(const struct hs_profile *profile, struct hs_frame_cursor a,
                             struct hs_frame_cursor b)
{
	struct hs_frame frame_a, frame_b;
	int by_offset = 0;

	while (hs_frame_next_folded(profile->stacks, &a, &frame_a) &&
	       hs_frame_next_folded(profile->stacks, &b, &frame_b)) {
		if (frame_a.line != frame_b.line)
			return hs_compare_u64(frame_a.line, frame_b.line);
		by_offset = by_offset ? by_offset : hs_compare_u64(frame_a.offset, frame_b.offset);
	}
	return by_offset;
}

static int compare_candidates(const void *left, const void *right, void *context)
{
	const struct matcher *matcher = context;
	const struct candidate *a = left, *b = right;

	int order = hs_compare_u64(a->keys[matcher->pass], b->keys[matcher->pass]);
	order = order ? order : hs_compare_u64(a->side, b->side);
	order = order ? order
	              : compare_in_source(matcher->diff.profile[a->side], a->start, b->start);
	return order ? order : hs_compare_u64(a->site->stack, b->site->stack);
}

static struct hs_change *new_change(struct matcher *matcher)
{
	return hs_vector_at_grown(&matcher->diff.changes, matcher->diff.changes.count);
}

static void join(struct hs_change *change, struct candidate *candidate)
{
	const struct hs_site **shown = &change->site[candidate->side];
	if (!*shown || candidate->site->figures.allocated_bytes > (*shown)->figures.allocated_bytes)
		*shown = candidate->site;
	hs_figures_add(&change->figures[candidate->side], &candidate->site->figures);
	candidate->site = NULL;
}

/* The group has one key, and the old side comes first. */
static void match_group(struct matcher *matcher, struct candidate *group, size_t olds, size_t news)
{
	if (!olds || !news)
		return;

	if (matcher->pass == SAME_FIGURES || (matcher->pass == SAME_FUNCTIONS && olds == news)) {
		for (size_t i = 0; i < HS_MIN(olds, news); i++) {
			struct hs_change *change = new_change(matcher);
			join(change, &group[i]);
			join(change, &group[olds + i]);
		}
		return;
	}
	struct hs_change *change = new_change(matcher);
	change->is_ambiguous = matcher->pass == SAME_FUNCTIONS;
	for (size_t i = 0; i < olds + news; i++)
		join(change, &group[i]);
}

static void run_pass(struct matcher *matcher)
{
	struct candidate *all = matcher->candidates.items;
	size_t count = matcher->candidates.count;
	if (count)
		qsort_r(all, count, sizeof(*all), compare_candidates, matcher);

	for (size_t start = 0, end = 0; start < count; start = end) {
		size_t olds = 0;
		for (;
		     end < count && all[end].keys[matcher->pass] == all[start].keys[matcher->pass];
		     end++)
			olds += all[end].side == HS_OLD;
		match_group(matcher, all + start, olds, end - start - olds);
	}

	matcher->candidates.count = 0;
	for (size_t i = 0; i < count; i++) {
		if (all[i].site)
			all[matcher->candidates.count++] = all[i];
	}
}

struct hs_diff hs_diff_match(const struct hs_profile *old, const struct hs_profile *new)
{
	struct matcher matcher = { .diff.profile = { old, new } };

	for (enum hs_side side = 0; side < HS_SIDES; side++) {
		hs_vector_for_each(site, &matcher.diff.profile[side]->sites)
			add_candidate(&matcher, side, site);
	}
	for (; matcher.pass < PASSES; matcher.pass++)
		run_pass(&matcher);
	hs_vector_for_each(candidate, &matcher.candidates)
		join(new_change(&matcher), candidate);

	hs_vector_free(&matcher.candidates);
	hs_hash_map_free(&matcher.hash_by_function);
	return matcher.diff;
}

/* As hs_group_key_by(), but the same for a build in another folder. */
static uint64_t loose_key(struct hs_stacks *stacks, uint32_t stack, enum hs_grouping grouping)
{
	struct hs_frame frame = hs_allocating_frame(stacks, stack);
	frame.file = hs_stacks_string(stacks, frame.file ? basename(frame.file) : NULL);
	frame.module = hs_stacks_string(stacks, frame.module ? basename(frame.module) : NULL);
	return hs_frame_key(stacks, &frame, grouping == HS_BY_LINE, stacks->groups_full_names) + 1;
}

/*
 * A stack that is gone joins the row that the other stacks of its old row have gone to, since lines
 * shift; else the new row of the same name.
 */
uint64_t *hs_diff_row_keys(const struct hs_diff *diff, enum hs_grouping grouping)
{
	struct hs_stacks *stacks = diff->profile[HS_NEW]->stacks;
	uint64_t *keys = hs_alloc(diff->changes.count, sizeof(*keys));
	struct hs_hash_map new_by_old = { 0 };
	for (size_t i = 0; i < diff->changes.count; i++) {
		const struct hs_site *const *site = diff->changes.items[i].site;
		keys[i] = hs_group_key_by(stacks, site[site[HS_NEW] ? HS_NEW : HS_OLD]->stack,
		                          grouping);
		if (site[HS_NEW])
			*hs_hash_map_put(&new_by_old,
			                 loose_key(stacks, site[HS_NEW]->stack, grouping), NULL) =
				keys[i];
		if (site[HS_NEW] && site[HS_OLD])
			*hs_hash_map_put(&new_by_old,
			                 hs_group_key_by(stacks, site[HS_OLD]->stack, grouping),
			                 NULL) = keys[i];
	}
	for (size_t i = 0; i < diff->changes.count; i++) {
		const struct hs_site *const *site = diff->changes.items[i].site;
		if (site[HS_NEW])
			continue;
		const uint64_t *moved = hs_hash_map_find(&new_by_old, keys[i]);
		if (!moved)
			moved = hs_hash_map_find(&new_by_old,
			                         loose_key(stacks, site[HS_OLD]->stack, grouping));
		keys[i] = moved ? *moved : keys[i];
	}
	hs_hash_map_free(&new_by_old);
	return keys;
}

void hs_diff_group(struct hs_diff *diff)
{
	const enum hs_grouping grouping = diff->profile[HS_NEW]->stacks->grouping;
	if (grouping == HS_BY_STACK)
		return;
	hs_auto_free uint64_t *keys = hs_diff_row_keys(diff, grouping);
	struct hs_diff rows = { .profile = { diff->profile[HS_OLD], diff->profile[HS_NEW] } };
	struct hs_pair_table numbers = { 0 };
	for (size_t i = 0; i < diff->changes.count; i++) {
		const struct hs_change *change = &diff->changes.items[i];
		struct hs_change *row =
			hs_vector_at_grown(&rows.changes, hs_pair_table_id(&numbers, 0, keys[i]));
		for (enum hs_side side = 0; side < HS_SIDES; side++) {
			hs_figures_add(&row->figures[side], &change->figures[side]);
			row->site[side] = row->site[side] ? row->site[side] : change->site[side];
		}
		hs_vector_push(&row->parts, *change);
	}
	hs_pair_table_free(&numbers);
	hs_diff_free(diff);
	*diff = rows;
}

void hs_diff_free(struct hs_diff *diff)
{
	hs_vector_for_each(change, &diff->changes)
		hs_vector_free(&change->parts);
	hs_vector_free(&diff->changes);
}

static bool are_of_one_row(struct hs_stacks *stacks, const struct hs_site *a,
                           const struct hs_site *b)
{
	return hs_group_key(stacks, a->stack) == hs_group_key(stacks, b->stack);
}

hs_shares hs_change_shares(const struct hs_diff *diff, const struct hs_change *change,
                           enum hs_metric metric)
{
	const bool has_risen = hs_change_in(change->figures, metric) > 0;
	const struct hs_site *shown = change->site[hs_change_side(change)];
	hs_shares shares = { 0 };
	hs_vector_for_each(part, &change->parts) {
		const int64_t by = hs_change_in(part->figures, metric);
		const struct hs_site *site = part->site[hs_change_side(part)];
		if (by && (by > 0) == has_risen &&
		    are_of_one_row(diff->profile[HS_NEW]->stacks, site, shown))
			hs_vector_push(&shares, { site->stack, (uint64_t)llabs(by) });
	}
	if (!shares.count)
		hs_vector_push(&shares, { shown->stack, 1 });
	return shares;
}

int64_t hs_change_in(const struct hs_figures figures[HS_SIDES], enum hs_metric metric)
{
	uint64_t old = hs_figures_value(&figures[HS_OLD], metric);
	uint64_t new = hs_figures_value(&figures[HS_NEW], metric);
	return new >= old ? (int64_t)HS_MIN(new - old, INT64_MAX)
	                  : -(int64_t)HS_MIN(old - new, INT64_MAX);
}

uint64_t hs_change_margin(const struct hs_figures figures[HS_SIDES], enum hs_metric metric)
{
	return hs_margin(hs_figures_variance(&figures[HS_OLD], metric) +
	                 hs_figures_variance(&figures[HS_NEW], metric));
}

struct sorting {
	enum hs_metric metric;
	enum hs_diff_order order;
};

static int compare_changes(const void *left, const void *right, void *context)
{
	const struct sorting *sorting = context;
	const struct hs_change *a = left, *b = right;
	int64_t by_a = hs_change_in(a->figures, sorting->metric);
	int64_t by_b = hs_change_in(b->figures, sorting->metric);

	if (sorting->order == HS_LARGEST_CHANGE_FIRST && llabs(by_a) != llabs(by_b))
		return llabs(by_a) > llabs(by_b) ? -1 : 1;
	if (by_a != by_b)
		return by_a > by_b ? -1 : 1;
	enum hs_side side_a = hs_change_side(a), side_b = hs_change_side(b);
	return hs_compare_u64(hs_pair_key(side_a, a->site[side_a]->stack),
	                      hs_pair_key(side_b, b->site[side_b]->stack));
}

void hs_diff_sort(struct hs_diff *diff, enum hs_metric metric, enum hs_diff_order order)
{
	if (diff->changes.count)
		qsort_r(diff->changes.items, diff->changes.count, sizeof(*diff->changes.items),
		        compare_changes, &(struct sorting){ metric, order });
}
