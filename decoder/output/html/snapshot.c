#include "decoder/output/html/snapshot.h"

#include "decoder/graph/leaks.h"
#include "decoder/graph/retainers.h"
#include "decoder/output/graph/graph.h"

enum {
	MOST_SITES_OF_KIND = 200,
	MOST_HELD_PARTS = 10,
	MOST_ROOTS = 200,
	/* Below a root, a group is shown if it retains at least one part in so many of the heap. */
	LEAST_RETAINED_PART = 5000,
};

struct writer {
	struct hs_json *json;
	struct hs_graph *graph;
	struct hs_stack_table *stacks;
};

static void write_shares(const struct writer *writer, const hs_shares *shares)
{
	hs_stack_table_write_row(writer->json, writer->stacks, shares);
}

static void write_ranges(const struct writer *writer, const struct hs_leaks *leaks,
                         enum hs_range_kind kind)
{
	static const char *const keys[] = { [HS_RANGE_UNJOINED_THREAD] = "unjoined_threads",
		                            [HS_RANGE_LOST_MAPPING] = "lost_mappings" };
	const struct hs_range_leaks *ranges = &leaks->ranges[kind];
	struct hs_json *json = writer->json;
	if (!ranges->total.blocks)
		return;
	hs_json_begin_object(json, NULL);
	hs_json_string(json, "key", keys[kind]);
	hs_json_string(json, "label",
	               kind == HS_RANGE_LOST_MAPPING ? "lost mappings" : "threads never joined");
	hs_json_weight(json, "total", ranges->total);
	hs_json_begin_array(json, "sites");
	for (size_t i = 0; i < HS_MIN(ranges->sites.count, MOST_SITES_OF_KIND); i++) {
		hs_json_begin_object(json, NULL);
		write_shares(writer, &ranges->sites.items[i].shares);
		hs_json_weight(json, "own", ranges->sites.items[i].weight);
		hs_json_end_object(json);
	}
	hs_json_end_array(json);
	hs_json_uint(json, "site_count", ranges->sites.count);
	hs_json_end_object(json);
}

static void write_leak_site(const struct writer *writer, const struct hs_leak_site *site)
{
	struct hs_json *json = writer->json;

	hs_json_begin_object(json, NULL);
	write_shares(writer, &site->shares);
	hs_json_weight(json, "own", site->weight);
	hs_json_weight(json, "held", site->held);
	hs_json_begin_array(json, "parts");
	for (size_t i = 0; i < HS_MIN(site->parts.count, MOST_HELD_PARTS); i++) {
		const struct hs_leak_part *part = &site->parts.items[i];
		hs_json_begin_object(json, NULL);
		write_shares(writer, &part->shares);
		hs_json_weight(json, "own", part->weight);
		hs_json_end_object(json);
	}
	hs_json_end_array(json);
	hs_json_end_object(json);
}

static void write_kind(const struct writer *writer, const struct hs_leaks *leaks,
                       enum hs_reach reach)
{
	struct hs_json *json = writer->json;
	size_t count = 0;

	hs_json_begin_object(json, NULL);
	hs_json_string(json, "key", hs_reach_key(reach));
	hs_json_string(json, "label", hs_reach_text(reach));
	hs_json_weight(json, "total", leaks->totals[reach]);
	hs_json_begin_array(json, "sites");
	hs_vector_for_each(site, &leaks->sites) {
		if (site->reach == reach && count++ < MOST_SITES_OF_KIND)
			write_leak_site(writer, site);
	}
	hs_json_end_array(json);
	hs_json_uint(json, "site_count", count);
	hs_json_end_object(json);
}

void hs_page_write_leaks(struct hs_json *json, const struct hs_leaks *leaks,
                         struct hs_stack_table *stacks)
{
	const struct writer writer = { json, NULL, stacks };
	hs_json_begin_object(json, NULL);
	hs_json_weight(json, "suppressed", leaks->suppressed);
	hs_json_begin_array(json, "kinds");
	for (enum hs_reach reach = 0; reach < HS_REACH_COUNT; reach++)
		write_kind(&writer, leaks, reach);
	for (enum hs_range_kind kind = 0; kind < HS_RANGE_KINDS; kind++)
		write_ranges(&writer, leaks, kind);
	hs_json_end_array(json);
	hs_json_end_object(json);
}

static void write_identity(const struct writer *writer, uint32_t node)
{
	if (node == HS_NO_NODE) {
		hs_json_string(writer->json, "name", "(shared by several roots)");
	} else if (hs_graph_is_root(writer->graph, node)) {
		const struct hs_root_name root = hs_graph_root(writer->graph, node);
		hs_json_string(writer->json, "name", root.name);
		hs_json_string(writer->json, "path", root.file ? root.file : root.module);
		hs_json_uint(writer->json, "line", root.file ? root.line : 0);
	} else {
		uint32_t stack = hs_graph_stack(writer->graph, node);
		hs_json_uint(writer->json, "node", hs_stack_table_add(writer->stacks, stack));
	}
}

/* Recurses at most HS_RETAINERS_MAX_DEPTH deep. */
static void write_retainer(const struct writer *writer, const struct hs_retainers *retainers,
                           uint32_t index)
{
	const struct hs_retainer *retainer = &retainers->items.items[index];
	if (!retainer->retained.blocks)
		return;

	hs_json_begin_object(writer->json, NULL);
	write_identity(writer, retainer->node);
	hs_json_uint(writer->json, "stack_bytes", retainer->stack_bytes);
	hs_json_weight(writer->json, "own", retainer->own);
	hs_json_weight(writer->json, "retained", retainer->retained);
	hs_json_begin_array(writer->json, "children");
	hs_vector_for_each(child, &retainer->children) {
		uint64_t bytes = retainers->items.items[*child].retained.bytes;
		if (child == retainer->children.items ||
		    bytes > retainers->reached.bytes / LEAST_RETAINED_PART)
			write_retainer(writer, retainers, *child);
	}
	hs_json_end_array(writer->json);
	hs_json_end_object(writer->json);
}

static void write_retainers(const struct writer *writer)
{
	struct hs_retainers retainers = hs_retainers_find(writer->graph);

	hs_json_weight(writer->json, "reached", retainers.reached);
	hs_json_begin_array(writer->json, "roots");
	for (size_t i = 0; i < HS_MIN(retainers.roots.count, MOST_ROOTS); i++)
		write_retainer(writer, &retainers, retainers.roots.items[i]);
	write_retainer(writer, &retainers, retainers.shared);
	hs_json_end_array(writer->json);
	hs_retainers_free(&retainers);
}

void hs_page_write_snapshot(struct hs_json *json, struct hs_graph *graph,
                            struct hs_stack_table *stacks)
{

	const struct writer writer = { json, graph, stacks };

	hs_json_begin_object(json, NULL);
	hs_json_string(json, "name", graph->snapshot.note.name.bytes);
	hs_json_uint(json, "time_us", graph->snapshot.instant.time_us);
	write_retainers(&writer);
	hs_json_end_object(json);
}
