/* decoder/output/report/processes.c: the processes of a merged report. */
#include "decoder/base/units.h"
#include "decoder/output/escape.h"
#include "decoder/output/preamble.h"
#include "decoder/output/report/report.h"
#include "decoder/query/caveats.h"

enum {
	DEFAULT_ROWS = 20,
	MOST_INDENTS = 10,
	MOST_COMMAND_COLUMNS = 200,
};

static const char *const descents[] = { "start", "fork", "exec" };

static char *row_name(const struct hs_process_row *row)
{
	hs_auto_free char *whole = hs_command_text(&row->heaviest->record);
	/* A program's name that needed quotes stays as it is. */
	const char *slash = memrchr(whole, '/', strcspn(whole, " '"));
	const char *command = !row->has_one_command
	                              ? basename(row->heaviest->record.executable.bytes)
	                      : slash ? slash + 1
	                              : whole;
	hs_auto_free char *times = hs_format("%s x ", HS_COUNT(row->count));
	return hs_format("%s%s%s%s", row->count > 1 ? times : "",
	                 row->descent ? descents[row->descent] : "", row->descent ? ": " : "",
	                 command);
}

static void print_row(const struct hs_printer *out, const struct hs_process_row *row,
                      uint64_t whole)
{
	const struct hs_figures *figures = &row->figures;
	size_t indent = hs_print_styled(out, HS_STYLE_FIGURE, "%9s", HS_SIZE(figures->peak_bytes));
	indent += hs_print(out, " %5s %9s %9s %11s  %*s", HS_PERCENT(figures->peak_bytes, whole),
	                   HS_SIZE(row->own_peak_bytes), HS_SIZE(row->peak_rss_bytes),
	                   HS_COUNT(figures->allocations),
	                   (int)HS_MIN(row->depth, MOST_INDENTS) * 2, "");
	hs_auto_free char *name = row_name(row);
	hs_auto_free char *line = hs_escape_to_fit(name, MOST_COMMAND_COLUMNS);
	hs_print_fitted(out, HS_STYLE_NAME, line, hs_printer_room(out, indent));

	hs_print(out, "\n%*s", (int)indent, "");
	hs_print_styled(out, HS_STYLE_DIM, "%s",
	                basename(row->heaviest->path)); /* Whole, to be typed. */
	if (row->unusual) {
		hs_auto_free char *ending = hs_ending_text(&row->unusual->ending);
		hs_auto_free char *remark = row->count == 1
		                                    ? hs_strdup(ending)
		                                    : hs_format("%s did not exit with 0; %u %s",
		                                                HS_COUNT(row->unusual_count),
		                                                row->unusual->record.pid, ending);
		hs_print(out, "\n%*s", (int)indent, "");
		hs_print_fitted(out, HS_STYLE_WARNING, remark, hs_printer_room(out, indent));
	}
	hs_print(out, "\n");
}

void hs_print_processes(const struct hs_printer *out, const struct hs_report *report,
                        const struct hs_report_view *view)
{
	hs_auto_process_tree struct hs_process_tree tree =
		hs_process_tree_of(&report->input->replay->members, &report->processes, view->by);
	if (!tree.rows.count)
		return;
	hs_print_heading(out, "Processes");
	hs_print_styled(out, HS_STYLE_DIM, "%9s %5s %9s %9s %11s  %s", "at peak", "share",
	                "own peak", "own RSS", "allocations", "program, and its heaviest trace");
	hs_print(out, "\n");

	const size_t shown = HS_MIN(tree.rows.count, hs_report_top(view, DEFAULT_ROWS));
	for (size_t i = 0; i < shown; i++)
		print_row(out, &tree.rows.items[i], report->heap.total.peak_bytes);
	if (shown < tree.rows.count)
		hs_print(out, "  and %s more; --top 0 shows all\n",
		         HS_COUNT(tree.rows.count - shown));
}

static void write_figures(struct hs_json *json, const struct hs_figures *figures)
{
	hs_json_uint(json, "allocations", figures->allocations);
	hs_json_uint(json, "allocated_bytes", figures->allocated_bytes);
	hs_json_uint(json, "peak_bytes", figures->peak_bytes);
	hs_json_uint(json, "live_bytes", figures->live_bytes);
	hs_json_uint(json, "live_blocks", figures->live_blocks);
}

static void write_process(struct hs_json *json, const struct hs_member *member,
                          const struct hs_process_node *node)
{
	hs_json_begin_object(json, NULL);
	hs_json_string(json, "trace", member->path);
	hs_json_command_members(json, &member->record);
	hs_json_uint_or_null(json, "parent", node->parent, node->parent != HS_NO_PARENT);
	hs_json_string(json, "descent", descents[node->descent]);
	hs_json_uint(json, "program", node->row);
	hs_json_uint(json, "start_us", member->start_us);
	hs_json_uint(json, "duration_us", member->duration_us);
	hs_json_ending(json, &member->ending);
	write_figures(json, &node->figures);
	hs_json_uint(json, "own_peak_bytes", member->totals.heap.peak_bytes);
	hs_json_uint_or_null(json, "peak_rss_bytes", member->totals.peak_rss_bytes,
	                     member->totals.peak_rss_bytes);
	hs_json_end_object(json);
}

void hs_json_processes_members(struct hs_json *json, const struct hs_report *report,
                               enum hs_metric metric)
{
	const hs_members *members = &report->input->replay->members;
	hs_auto_process_tree struct hs_process_tree tree =
		hs_process_tree_of(members, &report->processes, metric);
	hs_json_begin_array(json, "processes");
	for (size_t i = 0; i < members->count; i++)
		write_process(json, members->items[i], &tree.nodes.items[i]);
	hs_json_end_array(json);

	hs_json_begin_array(json, "programs");
	hs_vector_for_each(row, &tree.rows) {
		hs_auto_free char *name = row_name(row);
		hs_json_begin_object(json, NULL);
		hs_json_string(json, "name", name);
		hs_json_uint(json, "depth", row->depth);
		hs_json_uint(json, "count", row->count);
		write_figures(json, &row->figures);
		hs_json_uint(json, "own_peak_bytes", row->own_peak_bytes);
		hs_json_uint_or_null(json, "peak_rss_bytes", row->peak_rss_bytes,
		                     row->peak_rss_bytes);
		hs_json_end_object(json);
	}
	hs_json_end_array(json);
}
