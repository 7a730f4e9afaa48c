#include "decoder/graph/leaks.h"

struct stack_facts {
	bool is_known;
	bool is_suppressed;
	uint32_t site_plus_one[HS_REACH_COUNT];
	uint64_t caller; /* The same for stacks that differ only in their wrappers. */
};

struct finder {
	struct hs_graph *graph;
	struct hs_filter *filter;
	struct hs_leaks leaks;
	HS_VECTOR(struct stack_facts) facts_by_stack;
	HS_VECTOR(uint64_t) largest_by_site;
	struct hs_pair_table sites; /* (reach, caller) */
	struct hs_pair_table parts; /* (site, caller), with the part's index plus one. */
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

static struct stack_facts *facts_of(struct finder *finder, uint32_t stack)
{
	struct stack_facts *facts = hs_vector_at_grown(&finder->facts_by_stack, stack);
	if (!facts->is_known) {

		facts->is_known = true;
		facts->is_suppressed = hs_filter_suppression(finder->filter, stack) != NULL;
		facts->caller = hs_site_key(finder->graph->stacks, stack);
	}
	return facts;
}

static uint32_t site_of(struct finder *finder, enum hs_reach reach, uint32_t stack)
{
	struct stack_facts *facts = facts_of(finder, stack);
	if (!facts->site_plus_one[reach]) {
		uint32_t site = hs_pair_table_id(&finder->sites, reach, facts->caller);
		if (site == finder->leaks.sites.count)
			hs_vector_push(&finder->leaks.sites, { .reach = reach, .stack = stack });
		facts->site_plus_one[reach] = site + 1;
	}
	return facts->site_plus_one[reach] - 1;
}

static void add_to_head(struct finder *finder, uint32_t head_stack, uint32_t stack,
                        struct hs_weight weight)
{
	uint32_t index = site_of(finder, HS_DEFINITELY_LOST, head_stack);
	struct hs_leak_site *site = &finder->leaks.sites.items[index];
	uint32_t id = hs_pair_table_id(&finder->parts, index, facts_of(finder, stack)->caller);
	uint32_t *part_plus_one = &finder->parts.pairs.items[id].extra;
	if (!*part_plus_one) {
		hs_vector_push(&site->parts, { .stack = stack });
		*part_plus_one = (uint32_t)site->parts.count;
	}
	hs_weight_add(&site->parts.items[*part_plus_one - 1].weight, weight);
	hs_weight_add(&site->held, weight);
}

static void add_block(struct finder *finder, uint32_t block)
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
	if (facts_of(finder, stack)->is_suppressed || facts_of(finder, head_stack)->is_suppressed) {
		hs_weight_add(&finder->leaks.suppressed, weight);
		return;
	}
	hs_weight_add(&finder->leaks.totals[reach], weight);
	if (head != block)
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

struct hs_leaks hs_leaks_find(struct hs_graph *graph, struct hs_filter *filter)
{
	struct finder finder = { .graph = graph, .filter = filter };
	for (uint32_t block = 0; block < graph->block_count; block++)
		add_block(&finder, block);

	hs_vector_for_each(site, &finder.leaks.sites)
		hs_vector_sort(&site->parts, compare_parts);
	hs_vector_sort(&finder.leaks.sites, compare_sites);
	hs_vector_free(&finder.facts_by_stack);
	hs_vector_free(&finder.largest_by_site);
	hs_pair_table_free(&finder.sites);
	hs_pair_table_free(&finder.parts);
	return finder.leaks;
}

void hs_leaks_free(struct hs_leaks *leaks)
{
	hs_vector_for_each(site, &leaks->sites)
		hs_vector_free(&site->parts);
	hs_vector_free(&leaks->sites);
}
