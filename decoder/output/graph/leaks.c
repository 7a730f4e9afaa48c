#include <inttypes.h>

#include "decoder/output/graph/graph.h"
#include "decoder/output/json/stack.h"
#include "decoder/output/text/ranking.h"

enum {
	MOST_PARTS_SHOWN = 5,
	STACK_INDENT = 6,
};

static void print_total(const struct hs_printer *out, const char *title, struct hs_weight weight,
                        const char *noun, enum hs_style style)
{
	hs_print(out, "  %-16s ", title);
	hs_print_styled(out, weight.blocks ? style : HS_STYLE_PLAIN, "%*s", HS_SIZE_COLUMNS,
	                HS_SIZE(weight.bytes));
	hs_print(out, " in %s\n", HS_COUNTED(weight.blocks, noun));
}

static void print_site(const struct hs_printer *out, const struct hs_graph_view *view,
                       const struct hs_leak_site *site)
{
	hs_print_styled(out, HS_STYLE_FIGURE, "  %s", hs_weight_text(site->weight).text);
	if (site->held.blocks)
		hs_print(out, ", holding %s", hs_weight_text(site->held).text);
	hs_print_styled(out, HS_STYLE_DIM, "  %s 0x%" PRIx64,
	                site->weight.blocks > 1 ? "such as" : "at", site->example);
	hs_print_callers(out, view->style, &site->shares, hs_print(out, "\n%*s", STACK_INDENT, ""));

	const size_t shown = view->top == SIZE_MAX ? site->parts.count
	                                           : HS_MIN(site->parts.count, MOST_PARTS_SHOWN);
	for (size_t i = 0; i < shown; i++) {
		const struct hs_leak_part *part = &site->parts.items[i];
		const struct hs_frame frame = hs_common_frame(view->style->stacks, &part->shares);
		hs_print_frame(
			out, view->style, &frame, HS_STYLE_PLAIN,
			hs_print(out, "    holds %s from ", hs_weight_text(part->weight).text));
		hs_print(out, "\n");
	}
	if (shown < site->parts.count)
		hs_print_styled(out, HS_STYLE_DIM, "    and blocks from %s\n",
		                hs_more_rows_text(view->style, site->parts.count - shown).text);
}

static void print_sites(const struct hs_printer *out, const struct hs_graph_view *view,
                        const struct hs_leaks *leaks, enum hs_reach reach)
{
	static const char *const headings[HS_REACH_COUNT] = {
		"Definitely lost, with what hangs from it",
		"Indirectly lost",
		"Possibly lost: held only through pointers into the middle of a block",
		"Still reachable",
	};
	struct hs_weight rest = { 0 };
	size_t count = 0;

	hs_vector_for_each(site, &leaks->sites) {
		if (site->reach != reach)
			continue;
		if (count++ >= view->top) {
			hs_weight_add(&rest, site->weight);
			hs_weight_add(&rest, site->held);
			continue;
		}
		if (count == 1)
			hs_print_heading(out, "%s", headings[reach]);
		else
			hs_print(out, "\n");
		print_site(out, view, site);
	}
	if (rest.blocks)
		hs_print_styled(out, HS_STYLE_DIM, "\n  and %s from %s (--top 0 shows all)\n",
		                hs_weight_text(rest).text,
		                hs_more_rows_text(view->style, count - view->top).text);
}

static const struct {
	const char *key;
	const char *title;
	const char *noun;
	const char *heading;
} range_kinds[HS_RANGE_KINDS] = {
	[HS_RANGE_UNJOINED_THREAD] = { "unjoined_threads", "never joined", "thread",
	                               "Threads that ended and were never joined, with what is "
	                               "resident of their stacks" },
	[HS_RANGE_LOST_MAPPING] = { "lost_mappings", "lost mappings", "mapping",
	                            "Anonymous mappings that nothing points to" },
};

static void print_ranges(const struct hs_printer *out, const struct hs_graph_view *view,
                         const struct hs_leaks *leaks, enum hs_range_kind kind)
{
	const struct hs_range_leaks *ranges = &leaks->ranges[kind];
	for (size_t i = 0; i < HS_MIN(ranges->sites.count, view->top); i++) {
		const struct hs_leak_part *site = &ranges->sites.items[i];
		if (i == 0)
			hs_print_heading(out, "%s", range_kinds[kind].heading);
		hs_print_styled(out, HS_STYLE_FIGURE, i ? "\n  %s in %s" : "  %s in %s",
		                HS_SIZE(site->weight.bytes),
		                HS_COUNTED(site->weight.blocks, range_kinds[kind].noun));
		hs_print_callers(out, view->style, &site->shares,
		                 hs_print(out, "\n%*s", STACK_INDENT, ""));
	}
	if (ranges->sites.count > view->top)
		hs_print_styled(
			out, HS_STYLE_DIM, "\n  and %s (--top 0 shows all)\n",
			hs_more_rows_text(view->style, ranges->sites.count - view->top).text);
}

void hs_print_lost(const struct hs_printer *out, const struct hs_graph_view *view,
                   const struct hs_leaks *leaks)
{
	print_sites(out, view, leaks, HS_DEFINITELY_LOST);
	if (leaks->has_headless)
		print_sites(out, view, leaks, HS_INDIRECTLY_LOST);
	for (enum hs_range_kind kind = 0; kind < HS_RANGE_KINDS; kind++)
		print_ranges(out, view, leaks, kind);
}

static void print_suppressions(const struct hs_printer *out, const struct hs_leaks *leaks)
{
	const hs_suppressions *list = leaks->suppressions;
	if (leaks->suppressed.blocks)
		hs_print_heading(out, "Suppressions that matched");
	for (size_t i = 0; i < list->count; i++) {
		const struct hs_suppression *rule = &list->items[i];
		if (leaks->weight_by_suppression.items[i].blocks)
			hs_print(out, "  %s: %s%s  (%s:%zu)\n",
			         hs_weight_text(leaks->weight_by_suppression.items[i]).text,
			         rule->is_valgrinds ? "" : "leak:", rule->pattern,
			         basename(rule->path), rule->line);
	}
	if (list->skipped)
		hs_print(out, "\nSkipped, as they are not about leaks: %s.\n",
		         HS_COUNTED(list->skipped, "suppression"));
}

void hs_print_leaks(const struct hs_printer *out, const struct hs_graph_view *view,
                    const struct hs_leaks *leaks, bool shows_reachable)
{
	static const enum hs_style styles[HS_REACH_COUNT] = { HS_STYLE_BAD, HS_STYLE_BAD,
		                                              HS_STYLE_WARNING, HS_STYLE_PLAIN };
	hs_print(out, "\n");
	for (enum hs_reach reach = 0; reach < HS_REACH_COUNT; reach++)
		print_total(out, hs_reach_text(reach), leaks->totals[reach], "block",
		            styles[reach]);
	bool has_any = hs_leaks_lost(leaks).blocks || leaks->totals[HS_POSSIBLY_LOST].blocks;
	for (enum hs_range_kind kind = 0; kind < HS_RANGE_KINDS; kind++) {
		if (leaks->ranges[kind].total.blocks)
			print_total(out, range_kinds[kind].title, leaks->ranges[kind].total,
			            range_kinds[kind].noun, HS_STYLE_BAD);
		has_any |= leaks->ranges[kind].total.blocks != 0;
	}
	if (leaks->suppressed.blocks)
		print_total(out, "suppressed", leaks->suppressed, "block", HS_STYLE_PLAIN);
	if (leaks->inherited.blocks)
		hs_print(out, "  Inherited at a fork, and counted with another process: %s.\n",
		         hs_weight_text(leaks->inherited).text);

	if (has_any && leaks->is_partial)
		hs_print_styled(out, HS_STYLE_WARNING,
		                "\nThe snapshot is partial, so none of this is proved.\n");
	if (!has_any)
		hs_print_styled(out, HS_STYLE_GOOD, "\nNo leak was found.\n");
	hs_print_lost(out, view, leaks);
	print_sites(out, view, leaks, HS_POSSIBLY_LOST);
	if (shows_reachable)
		print_sites(out, view, leaks, HS_REACHABLE);
	print_suppressions(out, leaks);
}

static void write_blocks(struct hs_json *json, struct hs_stacks *stacks, struct hs_weight weight,
                         const hs_shares *shares)
{
	hs_json_uint(json, "bytes", weight.bytes);
	hs_json_uint(json, "blocks", weight.blocks);
	hs_json_row_members(json, stacks, shares);
}

void hs_json_leak_sites(struct hs_json *json, const struct hs_graph_view *view,
                        const struct hs_leaks *leaks, enum hs_reach mildest)
{
	struct hs_stacks *stacks = view->style->stacks;
	size_t counts[HS_REACH_COUNT] = { 0 };

	hs_json_begin_array(json, "sites");
	hs_vector_for_each(site, &leaks->sites) {
		if (site->reach > mildest || counts[site->reach]++ >= view->top)
			continue;
		hs_json_begin_object(json, NULL);
		hs_json_string(json, "kind", hs_reach_key(site->reach));
		hs_json_address(json, "address", site->example);
		write_blocks(json, stacks, site->weight, &site->shares);
		hs_json_begin_array(json, "holds");
		hs_vector_for_each(part, &site->parts) {
			hs_json_begin_object(json, NULL);
			write_blocks(json, stacks, part->weight, &part->shares);
			hs_json_end_object(json);
		}
		hs_json_end_array(json);
		hs_json_end_object(json);
	}
	hs_json_end_array(json);
}

void hs_json_leaked_ranges(struct hs_json *json, const struct hs_graph_view *view,
                           const struct hs_leaks *leaks)
{
	for (enum hs_range_kind kind = 0; kind < HS_RANGE_KINDS; kind++) {
		const struct hs_range_leaks *ranges = &leaks->ranges[kind];
		hs_json_begin_object(json, range_kinds[kind].key);
		hs_json_uint(json, "count", ranges->total.blocks);
		hs_json_uint(json, "bytes", ranges->total.bytes);
		hs_json_begin_array(json, "sites");
		for (size_t i = 0; i < HS_MIN(ranges->sites.count, view->top); i++) {
			hs_json_begin_object(json, NULL);
			hs_json_uint(json, "count", ranges->sites.items[i].weight.blocks);
			hs_json_uint(json, "bytes", ranges->sites.items[i].weight.bytes);
			hs_json_row_members(json, view->style->stacks,
			                    &ranges->sites.items[i].shares);
			hs_json_end_object(json);
		}
		hs_json_end_array(json);
		hs_json_end_object(json);
	}
}

static void write_suppressions(struct hs_json *json, const struct hs_leaks *leaks)
{
	hs_json_uint(json, "skipped_suppressions", leaks->suppressions->skipped);
	hs_json_begin_array(json, "suppressions");
	for (size_t i = 0; i < leaks->suppressions->count; i++) {
		const struct hs_suppression *rule = &leaks->suppressions->items[i];
		hs_json_begin_object(json, NULL);
		hs_json_string(json, "name", rule->pattern);
		hs_json_string(json, "file", rule->path);
		hs_json_uint(json, "line", rule->line);
		hs_json_uint(json, "bytes", leaks->weight_by_suppression.items[i].bytes);
		hs_json_uint(json, "blocks", leaks->weight_by_suppression.items[i].blocks);
		hs_json_end_object(json);
	}
	hs_json_end_array(json);
}

void hs_json_leaks_members(struct hs_json *json, const struct hs_graph_view *view,
                           const struct hs_leaks *leaks)
{
	hs_json_begin_object(json, "totals");
	for (enum hs_reach reach = 0; reach < HS_REACH_COUNT; reach++)
		hs_json_weight(json, hs_reach_key(reach), leaks->totals[reach]);
	hs_json_end_object(json);
	hs_json_weight(json, "suppressed", leaks->suppressed);
	hs_json_weight(json, "inherited", leaks->inherited);
	write_suppressions(json, leaks);
	hs_json_leaked_ranges(json, view, leaks);
	hs_json_leak_sites(json, view, leaks, HS_REACHABLE);
}
