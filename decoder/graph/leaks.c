#include "decoder/graph/leaks.h"

struct stack_facts {
	bool is_known;
	uint32_t rule_plus_two[HS_REACH_COUNT]; /* 1 if no suppression matches. */
	uint32_t site_plus_one[HS_REACH_COUNT];
	uint32_t share_plus_one[HS_REACH_COUNT];
	uint64_t row;
};

struct hs_leak_finder {
	struct hs_graph *graph;
	struct hs_filter *filter;
	struct hs_leaks leaks;
	HS_VECTOR(struct stack_facts) facts_by_stack;
	HS_VECTOR(uint64_t) largest_by_site;
	HS_VECTOR(uint32_t) rule_plus_one_by_block;
	struct hs_pair_table sites;       /* (reach, row) */
	struct hs_pair_table parts;       /* (site, row), with the part's index plus one. */
	struct hs_pair_table part_shares; /* (part, stack), with the share's index plus one. */
	struct hs_pair_table range_sites[HS_RANGE_KINDS];
};

const char *hs_reach_key(enum hs_reach reach)
{
	static const char *const keys[] = { "definitely_lost", "indirectly_lost", "possibly_lost",
		                            "reachable" };
	return keys[reach];
}

const char *hs_reach_text(enum hs_reach reach)
{
	static const char *const texts[] = { "definitely lost", "indirectly lost", "possibly lost",
		                             "still reachable" };
	return texts[reach];
}

static struct stack_facts *facts_of(struct hs_leak_finder *finder, uint32_t stack)
{
	struct stack_facts *facts = hs_vector_at_grown(&finder->facts_by_stack, stack);
	if (!facts->is_known) {

		facts->is_known = true;

		facts->row = hs_group_key(finder->graph->stacks, stack);
	}
	return facts;
}

/* Its number plus one, or 0. */
static uint32_t rule_for(struct hs_leak_finder *finder, uint32_t stack, enum hs_reach reach)
{
	struct hs_filter *filter = finder->filter;
	hs_suppressions *list = &filter->rules->suppressions;
	uint32_t *known = &facts_of(finder, stack)->rule_plus_two[reach];
	if (!*known) {
		const struct hs_suppression *rule = hs_suppression_find(
			list, &filter->suppression_by_location, filter->stacks, stack, 1U << reach);
		*known = rule ? (uint32_t)(rule - list->items) + 2 : 1;
	}
	return *known - 1;
}

static void suppress_blocks(struct hs_leak_finder *finder)
{
	struct hs_graph *graph = finder->graph;
	HS_VECTOR(uint32_t) pending = { 0 };
	hs_vector_at_grown(&finder->rule_plus_one_by_block, graph->block_count);
	uint32_t *rules = finder->rule_plus_one_by_block.items;

	for (uint32_t block = 0; block < graph->block_count; block++) {
		const enum hs_reach reach = hs_graph_reach(graph, block);
		rules[block] = rule_for(finder, hs_graph_stack(graph, block), reach);
		if (rules[block] && reach < HS_POSSIBLY_LOST &&
		    !finder->leaks.suppressions->items[rules[block] - 1].is_valgrinds)
			hs_vector_push(&pending, block);
	}
	hs_graph_check_spans(graph);
	while (pending.count) {
		const uint32_t block = pending.items[--pending.count];
		const struct hs_span span = hs_graph_pointers(graph, block);
		for (uint32_t pointer = span.first; pointer < span.end; pointer++) {
			const uint32_t target = hs_graph_target(graph, pointer);
			if (!rules[target] && hs_graph_reach(graph, target) < HS_POSSIBLY_LOST) {
				rules[target] = rules[block];
				hs_vector_push(&pending, target);
			}
		}
	}
	hs_vector_free(&pending);
}

static uint32_t rule_of_block(const struct hs_leak_finder *finder, uint32_t block)
{
	return finder->rule_plus_one_by_block.count ? finder->rule_plus_one_by_block.items[block]
	                                            : 0;
}

static void add_suppressed(struct hs_leak_finder *finder, uint32_t rule_plus_one,
                           struct hs_weight weight)
{
	hs_weight_add(&finder->leaks.suppressed, weight);
	hs_weight_add(&finder->leaks.weight_by_suppression.items[rule_plus_one - 1], weight);
}

/* Two workers that each lose a block of their own may well do so at one address. */
static bool is_counted_elsewhere(struct hs_leak_finder *finder, uint32_t block)
{
	const struct hs_process_record *process = finder->graph->process;
	const struct hs_node *node = &finder->graph->nodes[block];
	struct hs_filter_rules *rules = finder->filter->rules;
	if (!rules->counts_inherited_once || node->reach == HS_REACHABLE)
		return false;

	bool is_new;
	uint64_t *first = hs_hash_map_put(
		&rules->lost_blocks, hs_mix(hs_mix(process->run_id ^ node->address) ^ node->size),
		&is_new);
	if (is_new)
		*first = process->trace_id << 1 | node->is_inherited;
	return *first >> 1 != (process->trace_id << 1) >> 1 &&
	       (node->is_inherited || (*first & 1 && process->origin != HS_ORIGIN_FORK));
}

static uint32_t site_of(struct hs_leak_finder *finder, enum hs_reach reach, uint32_t stack)
{
	struct stack_facts *facts = facts_of(finder, stack);
	if (!facts->site_plus_one[reach]) {
		uint32_t site = hs_pair_table_id(&finder->sites, reach, facts->row);
		if (site == finder->leaks.sites.count)
			hs_vector_push(&finder->leaks.sites, { .reach = reach, .stack = stack });
		hs_shares *shares = &finder->leaks.sites.items[site].shares;
		hs_vector_push(shares, { .stack = stack });
		facts->site_plus_one[reach] = site + 1;
		facts->share_plus_one[reach] = (uint32_t)shares->count;
	}
	return facts->site_plus_one[reach] - 1;
}

/* After site_of(). */
static void add_share(struct hs_leak_finder *finder, enum hs_reach reach, uint32_t stack,
                      uint64_t bytes)
{
	const struct stack_facts *facts = facts_of(finder, stack);
	hs_shares *shares = &finder->leaks.sites.items[facts->site_plus_one[reach] - 1].shares;
	shares->items[facts->share_plus_one[reach] - 1].value += bytes;
}

static void add_to_head(struct hs_leak_finder *finder, uint32_t head_stack, uint32_t stack,
                        struct hs_weight weight)
{
	uint32_t index = site_of(finder, HS_DEFINITELY_LOST, head_stack);
	struct hs_leak_site *site = &finder->leaks.sites.items[index];
	uint32_t id = hs_pair_table_id(&finder->parts, index, facts_of(finder, stack)->row);
	uint32_t *part_plus_one = &finder->parts.pairs.items[id].extra;
	if (!*part_plus_one) {
		hs_vector_push(&site->parts, { .stack = stack });
		*part_plus_one = (uint32_t)site->parts.count;
	}
	struct hs_leak_part *part = &site->parts.items[*part_plus_one - 1];
	id = hs_pair_table_id(&finder->part_shares, id, stack);
	uint32_t *share_plus_one = &finder->part_shares.pairs.items[id].extra;
	if (!*share_plus_one) {
		hs_vector_push(&part->shares, { .stack = stack });
		*share_plus_one = (uint32_t)part->shares.count;
	}
	part->shares.items[*share_plus_one - 1].value += weight.bytes;
	hs_weight_add(&part->weight, weight);
	hs_weight_add(&site->held, weight);
	add_share(finder, HS_DEFINITELY_LOST, head_stack, weight.bytes);
}

static void add_block(struct hs_leak_finder *finder, uint32_t block)
{
	struct hs_graph *graph = finder->graph;
	const enum hs_reach reach = hs_graph_reach(graph, block);
	const uint32_t head = reach == HS_INDIRECTLY_LOST ? hs_graph_parent(graph, block) : block;
	if (head == HS_NO_NODE)
		return;
	const uint32_t stack = hs_graph_stack(graph, block);
	const uint32_t head_stack = hs_graph_stack(graph, head);
	if (!hs_filter_keeps(finder->filter, head_stack, graph->nodes[head].thread))
		return;

	const struct hs_weight weight = hs_graph_weight(graph, block);
	if (rule_of_block(finder, block)) {
		add_suppressed(finder, rule_of_block(finder, block), weight);
		return;
	}
	if (is_counted_elsewhere(finder, block)) {
		hs_weight_add(&finder->leaks.inherited, weight);
		return;
	}
	hs_weight_add(&finder->leaks.totals[reach], weight);
	if (head != block && (rule_of_block(finder, head) || is_counted_elsewhere(finder, head)))
		finder->leaks.has_headless = true;
	else if (head != block)
		add_to_head(finder, head_stack, stack, weight);

	uint32_t index = site_of(finder, reach, stack);
	struct hs_leak_site *site = &finder->leaks.sites.items[index];
	uint64_t *largest = hs_vector_at_grown(&finder->largest_by_site, index);
	const uint64_t address = graph->nodes[block].address;
	if (!site->weight.blocks || weight.bytes > *largest ||
	    (weight.bytes == *largest && address < site->example)) {
		*largest = weight.bytes;
		site->example = address;
	}
	hs_weight_add(&site->weight, weight);
	add_share(finder, reach, stack, weight.bytes);
}

static int compare_parts(const void *left, const void *right)
{
	const struct hs_leak_part *a = left, *b = right;
	int order = hs_weight_compare(a->weight, b->weight);
	return order ? order : hs_compare_u64(a->stack, b->stack);
}

static int compare_sites(const void *left, const void *right)
{
	const struct hs_leak_site *a = left, *b = right;
	if (a->reach != b->reach)
		return hs_compare_u64(a->reach, b->reach);
	struct hs_weight a_whole = a->weight, b_whole = b->weight;
	hs_weight_add(&a_whole, a->held);
	hs_weight_add(&b_whole, b->held);
	int order = hs_weight_compare(a_whole, b_whole);
	return order ? order : hs_compare_u64(a->example, b->example);
}

/* Before the exit, a thread whose handle is kept may be just about to be joined. */
static void add_range(struct hs_leak_finder *finder, const struct hs_leaked_range *range)
{
	const struct hs_weight weight = { .blocks = 1, .bytes = range->bytes };
	if ((range->is_held && !finder->graph->snapshot.note.is_at_exit) ||
	    !hs_filter_keeps(finder->filter, range->stack, range->thread))
		return;
	const uint32_t rule_plus_one = rule_for(finder, range->stack, HS_DEFINITELY_LOST);
	if (rule_plus_one) {
		add_suppressed(finder, rule_plus_one, weight);
		return;
	}

	struct hs_range_leaks *leaks = &finder->leaks.ranges[range->kind];
	struct hs_leak_part *site = hs_vector_at_grown(
		&leaks->sites, hs_pair_table_id(&finder->range_sites[range->kind], 0,
	                                        facts_of(finder, range->stack)->row));
	site->stack = range->stack;
	hs_vector_push(&site->shares, { range->stack, weight.bytes });
	hs_weight_add(&site->weight, weight);
	hs_weight_add(&leaks->total, weight);
	if (range->is_held)
		hs_weight_add(&leaks->held, weight);
}

struct hs_leak_finder *hs_leak_finder_new(struct hs_filter_rules *rules)
{
	struct hs_leak_finder *finder = hs_new(struct hs_leak_finder);
	finder->leaks.suppressions = &rules->suppressions;
	hs_vector_at_grown(&finder->leaks.weight_by_suppression, rules->suppressions.count);
	return finder;
}

void hs_leak_finder_add(struct hs_leak_finder *finder, struct hs_graph *graph,
                        struct hs_filter *filter)
{
	finder->graph = graph;
	finder->filter = filter;
	finder->leaks.lacks_exit |= !graph->snapshot.note.is_at_exit;
	finder->leaks.is_partial |= hs_snapshot_is_partial(&graph->snapshot);
	if (finder->leaks.suppressions->count)
		suppress_blocks(finder);
	for (uint32_t block = 0; block < graph->block_count; block++)
		add_block(finder, block);
	hs_vector_for_each(range, &graph->leaked_ranges)
		add_range(finder, range);
}

uint64_t hs_leak_finder_lost_bytes(const struct hs_leak_finder *finder)
{
	return hs_leaks_lost_bytes(&finder->leaks);
}

struct hs_leaks hs_leak_finder_finish(struct hs_leak_finder *finder)
{
	struct hs_leaks leaks = finder->leaks;
	for (size_t kind = 0; kind < HS_RANGE_KINDS; kind++) {
		hs_vector_sort(&leaks.ranges[kind].sites, compare_parts);
		hs_pair_table_free(&finder->range_sites[kind]);
	}
	hs_vector_for_each(site, &leaks.sites)
		hs_vector_sort(&site->parts, compare_parts);
	hs_vector_sort(&leaks.sites, compare_sites);

	hs_vector_free(&finder->facts_by_stack);
	hs_vector_free(&finder->largest_by_site);
	hs_vector_free(&finder->rule_plus_one_by_block);
	hs_pair_table_free(&finder->sites);
	hs_pair_table_free(&finder->parts);
	hs_pair_table_free(&finder->part_shares);
	free(finder);
	return leaks;
}

struct hs_leaks hs_leaks_find(struct hs_graph *graph, struct hs_filter *filter)
{
	struct hs_leak_finder *finder = hs_leak_finder_new(filter->rules);
	hs_leak_finder_add(finder, graph, filter);
	return hs_leak_finder_finish(finder);
}

void hs_leaks_free(struct hs_leaks *leaks)
{
	hs_vector_for_each(site, &leaks->sites) {
		hs_vector_for_each(part, &site->parts)
			hs_vector_free(&part->shares);
		hs_vector_free(&site->parts);
		hs_vector_free(&site->shares);
	}
	hs_vector_free(&leaks->sites);
	for (size_t kind = 0; kind < HS_RANGE_KINDS; kind++) {
		hs_vector_for_each(site, &leaks->ranges[kind].sites)
			hs_vector_free(&site->shares);
		hs_vector_free(&leaks->ranges[kind].sites);
	}
	hs_vector_free(&leaks->weight_by_suppression);
}
