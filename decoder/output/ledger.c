#include "decoder/output/ledger.h"

#include "decoder/output/json/stack.h"

#define COLUMNS "%13s %12s %12s  "

static const struct {
	const char *key;
	const char *heading;
} sections[HS_LEDGER_SECTIONS] = {
	[HS_LEDGER_ALLOCATIONS] = { "allocations", "ALLOCATIONS" },
	[HS_LEDGER_REALLOCATIONS] = { "reallocations", "REALLOCATIONS" },
	[HS_LEDGER_DEALLOCATIONS] = { "deallocations", "DEALLOCATIONS" },
};

struct page {
	const struct hs_printer *out;
	const struct hs_ledger *ledger;
	const struct hs_ledger_view *view;
};

static void end_with_line(const struct page *page, uint32_t line, enum hs_style style, size_t used)
{
	hs_print_frame(page->out, &page->view->input->style, &page->ledger->lines.items[line],
	               style, used);
	hs_print(page->out, "\n");
}

static void print_rest(const struct page *page, size_t indent, size_t count, size_t shown)
{
	if (count > shown)
		hs_print_styled(page->out, HS_STYLE_DIM, "%*sand %s; --top 0 shows all\n",
		                (int)indent, "", HS_COUNTED(count - shown, "more location"));
}

static size_t print_amounts(const struct hs_printer *out, enum hs_style style,
                            const struct hs_ledger_amounts *amounts)
{
	return hs_print_styled(out, style, COLUMNS, HS_COUNT(amounts->events),
	                       HS_SIZE(amounts->allocated_bytes), HS_SIZE(amounts->freed_bytes));
}

static void print_row(const struct page *page, const struct hs_ledger_row *row)
{
	size_t indent = print_amounts(page->out, HS_STYLE_FIGURE, &row->amounts);
	end_with_line(page, row->line, HS_STYLE_NAME, indent);
	if (!row->overrides.count)
		return;

	size_t shown = HS_MIN(row->overrides.count, page->view->top_overrides);
	hs_print_styled(page->out, HS_STYLE_DIM, "%*s  Overrides\n", (int)indent, "");
	for (size_t i = 0; i < shown; i++) {
		const struct hs_ledger_override *override = &row->overrides.items[i];
		print_amounts(page->out, HS_STYLE_DIM, &override->amounts);
		end_with_line(page, override->line, HS_STYLE_PLAIN,
		              indent + hs_print(page->out, "    "));
	}
	print_rest(page, indent + 4, row->overrides.count, shown);
}

static void print_section(const struct page *page, enum hs_ledger_section section)
{
	const hs_ledger_rows *rows = &page->ledger->rows[section];

	hs_print_heading(page->out, "%s", sections[section].heading);
	if (!rows->count) {
		hs_print(page->out, "  None.\n");
		return;
	}
	size_t indent =
		hs_print_styled(page->out, HS_STYLE_DIM, COLUMNS, "events", "added", "released");
	hs_print_styled(page->out, HS_STYLE_DIM, "location\n");
	for (size_t i = 0; i < rows->count && i < page->view->top; i++)
		print_row(page, &rows->items[i]);
	print_rest(page, indent, rows->count, page->view->top);
}

static void print_heap(const struct page *page)
{
	const struct hs_printer *out = page->out;
	const struct hs_ledger *ledger = page->ledger;
	size_t indent = 0;

	hs_print_heading(out, "HEAP SUMMARY");
	if (ledger->holdings.count)
		hs_print_styled(out, HS_STYLE_DIM, COLUMNS "location\n", "still live",
		                "allocations", "frees");
	for (size_t i = 0; i < ledger->holdings.count && i < page->view->top; i++) {
		const struct hs_ledger_holding *holding = &ledger->holdings.items[i];
		indent =
			hs_print_styled(out, HS_STYLE_FIGURE, COLUMNS, HS_SIZE(holding->live.bytes),
		                        HS_COUNT(holding->allocations), HS_COUNT(holding->frees));
		end_with_line(page, holding->line, HS_STYLE_NAME, indent);
	}
	print_rest(page, indent, ledger->holdings.count, page->view->top);

	hs_print(out, "  In all, %s in %s still live.\n", HS_SIZE(ledger->live.bytes),
	         HS_COUNTED(ledger->live.blocks, "block"));
	if (ledger->suppressed.blocks)
		hs_print(out, "  Suppressed: %s in %s.\n", HS_SIZE(ledger->suppressed.bytes),
		         HS_COUNTED(ledger->suppressed.blocks, "block"));
	if (ledger->unmatched_frees && hs_replay_knows_every_block(page->view->input->replay))
		hs_print(out, "  In no row: %s of addresses that were not live.\n",
		         HS_COUNTED(ledger->unmatched_frees, "free"));
}

void hs_print_ledger(const struct hs_printer *out, const struct hs_ledger *ledger,
                     const struct hs_ledger_view *view)
{
	const struct page page = { out, ledger, view };
	for (size_t i = 0; !view->heap_only && i < HS_LEDGER_SECTIONS; i++)
		print_section(&page, i);
	print_heap(&page);
}

static void write_amounts(struct hs_json *json, const struct hs_ledger_amounts *amounts)
{
	hs_json_uint(json, "events", amounts->events);
	hs_json_uint(json, "allocated_bytes", amounts->allocated_bytes);
	hs_json_uint(json, "freed_bytes", amounts->freed_bytes);
}

static void write_row(struct hs_json *json, const struct hs_ledger *ledger,
                      const struct hs_ledger_row *row)
{
	hs_json_begin_object(json, NULL);
	hs_json_frame(json, "location", &ledger->lines.items[row->line]);
	write_amounts(json, &row->amounts);

	hs_json_begin_array(json, "overrides");
	hs_vector_for_each(override, &row->overrides)
		hs_json_frame(json, NULL, &ledger->lines.items[override->line]);
	hs_json_end_array(json);

	hs_json_begin_array(json, "override_amounts");
	hs_vector_for_each(override, &row->overrides) {
		hs_json_begin_object(json, NULL);
		write_amounts(json, &override->amounts);
		hs_json_end_object(json);
	}
	hs_json_end_array(json);
	hs_json_end_object(json);
}

static void write_heap(struct hs_json *json, const struct hs_ledger *ledger, size_t top)
{
	hs_json_begin_array(json, "heap");
	for (size_t i = 0; i < ledger->holdings.count && i < top; i++) {
		const struct hs_ledger_holding *holding = &ledger->holdings.items[i];
		hs_json_begin_object(json, NULL);
		hs_json_frame(json, "location", &ledger->lines.items[holding->line]);
		hs_json_uint(json, "live_bytes", holding->live.bytes);
		hs_json_uint(json, "live_blocks", holding->live.blocks);
		hs_json_uint(json, "allocations", holding->allocations);
		hs_json_uint(json, "frees", holding->frees);
		hs_json_end_object(json);
	}
	hs_json_end_array(json);
}

void hs_json_ledger_members(struct hs_json *json, const struct hs_ledger *ledger,
                            const struct hs_ledger_view *view)
{
	for (size_t section = 0; !view->heap_only && section < HS_LEDGER_SECTIONS; section++) {
		const hs_ledger_rows *rows = &ledger->rows[section];
		hs_json_begin_array(json, sections[section].key);
		for (size_t i = 0; i < rows->count && i < view->top; i++)
			write_row(json, ledger, &rows->items[i]);
		hs_json_end_array(json);
	}
	write_heap(json, ledger, view->top);

	hs_json_begin_object(json, "totals");
	hs_json_uint(json, "live_bytes", ledger->live.bytes);
	hs_json_uint(json, "live_blocks", ledger->live.blocks);
	hs_json_uint(json, "suppressed_bytes", ledger->suppressed.bytes);
	hs_json_uint(json, "suppressed_blocks", ledger->suppressed.blocks);
	hs_json_uint_or_null(json, "unmatched_frees", ledger->unmatched_frees,
	                     hs_replay_knows_every_block(view->input->replay));
	hs_json_end_object(json);
}
