/* Lengauer and Tarjan's algorithm, with simple path compression, and no recursion. */
#include "decoder/graph/dominators.h"

#define NONE UINT32_MAX

/* All of it is by place in a depth-first order. */
struct search {
	uint32_t count;
	uint32_t *nodes;
	uint32_t *parents; /* In the search's tree; in the end, in the dominators'. */
	uint32_t *first_source;
	uint32_t *sources;
};

static void number_from(struct hs_graph *graph, struct search *search, uint32_t *places,
                        uint32_t *next_pointer, uint32_t root)
{
	for (uint32_t place = 0, found = root;;) {
		if (found != NONE) {
			search->parents[search->count] = place;
			place = places[found] = search->count++;
			search->nodes[place] = found;
			next_pointer[place] = hs_graph_pointers(graph, found).first;
		}
		found = NONE;
		const uint32_t end = hs_graph_pointers(graph, search->nodes[place]).end;
		while (found == NONE && next_pointer[place] < end) {
			uint32_t target = hs_graph_target(graph, next_pointer[place]++);
			found = places[target] ? NONE : target;
		}
		if (found == NONE && (place = search->parents[place]) == 0)
			return;
	}
}

/* Calls for two rounds: the first counts, and the second fills in. */
static void list_sources(struct hs_graph *graph, struct search *search, const uint32_t *places)
{
	for (uint32_t place = 1; place < search->count; place++) {
		const struct hs_span span = hs_graph_pointers(graph, search->nodes[place]);
		for (uint32_t pointer = span.first; pointer < span.end; pointer++) {
			uint32_t *first =
				&search->first_source[places[hs_graph_target(graph, pointer)]];
			if (search->sources)
				search->sources[--*first] = place;
			else
				++*first;
		}
	}
}

static struct search search_graph(struct hs_graph *graph)
{
	const size_t room = (size_t)graph->node_count + 2;
	struct search search = { .count = 1,
		                 .nodes = hs_alloc_table(room, sizeof(uint32_t)),
		                 .parents = hs_alloc_table(room, sizeof(uint32_t)),
		                 .first_source = hs_alloc_table(room, sizeof(uint32_t)) };
	hs_auto_free uint32_t *places = hs_alloc_table(room, sizeof(*places));

	search.nodes[0] = HS_NO_NODE;
	hs_graph_check_spans(graph);
	for (uint32_t root = graph->block_count; root < graph->node_count; root++)
		number_from(graph, &search, places, search.first_source, root);
	if (graph->damage)
		search.count = 1;

	memset(search.first_source, 0, room * sizeof(uint32_t));
	list_sources(graph, &search, places);
	for (uint32_t place = 1; place <= search.count; place++)
		search.first_source[place] += search.first_source[place - 1];
	search.sources = hs_alloc_table(search.first_source[search.count], sizeof(uint32_t));
	list_sources(graph, &search, places);
	return search;
}

/* The places that are done with, linked as in the search's tree, with short cuts. */
struct forest {
	struct tree_place {
		uint32_t ancestor;
		uint32_t best; /* Between it and `ancestor`: the place of least semidominator. */
		uint32_t semidominator;
	} * places;
	uint32_t first_linked;
	HS_VECTOR(uint32_t) path;
};

static uint32_t evaluate(struct forest *forest, uint32_t place)
{
	struct tree_place *places = forest->places;
	if (place < forest->first_linked)
		return place;

	for (uint32_t at = place; places[at].ancestor >= forest->first_linked;
	     at = places[at].ancestor)
		hs_vector_push(&forest->path, at);
	while (forest->path.count) {
		struct tree_place *lower = &places[forest->path.items[--forest->path.count]];
		const struct tree_place *upper = &places[lower->ancestor];
		if (places[upper->best].semidominator < places[lower->best].semidominator)
			lower->best = upper->best;
		lower->ancestor = upper->ancestor;
	}
	return places[place].best;
}

static uint32_t semidominator_of(struct forest *forest, const struct search *search, uint32_t place)
{
	uint32_t least = search->parents[place];
	for (uint32_t i = search->first_source[place]; i < search->first_source[place + 1]; i++) {
		uint32_t best = evaluate(forest, search->sources[i]);
		least = HS_MIN(least, forest->places[best].semidominator);
	}
	return least;
}

struct hs_dominators hs_dominators_find(struct hs_graph *graph)
{
	struct search search = search_graph(graph);
	struct forest forest = { .places = hs_alloc_table(search.count, sizeof(*forest.places)),
		                 .first_linked = search.count };
	struct tree_place *places = forest.places;
	/* Lists of the places that wait for their semidominator's turn. 0 ends one. */
	hs_auto_free uint32_t *first_waiting = hs_alloc_table(search.count, sizeof(uint32_t));
	uint32_t *dominators = search.parents; /* Holds the lists' links meanwhile. */

	for (uint32_t place = 0; place < search.count; place++)
		places[place] = (struct tree_place){ search.parents[place], place, place };

	for (uint32_t place = search.count - 1; place > 0; place--) {
		const uint32_t parent = search.parents[place];
		const uint32_t semidominator = semidominator_of(&forest, &search, place);
		places[place].semidominator = semidominator;
		dominators[place] = first_waiting[semidominator];
		first_waiting[semidominator] = place;
		forest.first_linked = place;

		while (first_waiting[parent]) {
			uint32_t waiting = first_waiting[parent];
			uint32_t best = evaluate(&forest, waiting);
			first_waiting[parent] = dominators[waiting];
			dominators[waiting] = places[best].semidominator < parent ? best : parent;
		}
	}
	for (uint32_t place = 1; place < search.count; place++) {
		if (dominators[place] != places[place].semidominator)
			dominators[place] = dominators[dominators[place]];
	}

	free(places);
	hs_vector_free(&forest.path);
	free(search.first_source);
	free(search.sources);
	return (struct hs_dominators){ search.count, search.nodes, dominators };
}

void hs_dominators_free(struct hs_dominators *tree)
{
	free(tree->nodes);
	free(tree->parents);
}
