/* decoder/output/report/processes.c: many traces as one tree of processes. */
#include "decoder/output/escape.h"
#include "decoder/output/preamble.h"
#include "decoder/output/report/report.h"

enum {
	MOST_INDENTS = 10,
	MOST_COMMAND_COLUMNS = 200,
};

struct hs_process_summary hs_report_summarise(const struct hs_report *report)
{
	const struct hs_input *input = report->input;
	struct hs_process_summary summary = {
		.path = hs_strdup(input->path),
		.command = hs_command_text(input->process),
		.remark = hs_ending_is_unremarkable(&input->ending)
		                  ? NULL
		                  : hs_ending_text(&input->ending),
		.figures = report->heap.total,
		.record = *input->process,
	};
	hs_auto_caveats hs_caveats caveats = hs_caveats_of(input);
	hs_vector_for_each(caveat, &caveats) {
		if (caveat > caveats.items && caveat[-1].kind == caveat->kind)
			continue;
		hs_auto_free char *before = summary.remark;
		summary.remark = hs_format("%s%s[%s]", before ? before : "", before ? " " : "",
		                           caveat->kind);
	}
	return summary;
}

/* Leaves a program's name that needed quotes as it is. */
static const char *without_folder(const char *command)
{
	const char *slash = memrchr(command, '/', strcspn(command, " '"));
	return slash ? slash + 1 : command;
}

static void print_process(const struct hs_printer *out, const struct hs_process_summary *process)
{
	const struct hs_figures *figures = &process->figures;
	size_t indent = hs_print_styled(out, HS_STYLE_FIGURE, "%10s", HS_SIZE(figures->peak_bytes));
	indent += hs_print(out, " %10s %12s %8u  %*s", HS_SIZE(figures->live_bytes),
	                   HS_COUNT(figures->allocations), process->record.pid,
	                   (int)HS_MIN(process->depth, MOST_INDENTS) * 2, "");

	const char *origin = process->record.origin == HS_ORIGIN_FORK ? "fork: " : "";
	size_t used = indent + hs_print_styled(out, HS_STYLE_DIM, "%s",
	                                       process->is_exec ? "exec: " : origin);
	hs_auto_free char *command =
		hs_escape_to_fit(without_folder(process->command), MOST_COMMAND_COLUMNS);
	hs_print_fitted(out, HS_STYLE_NAME, command, hs_printer_room(out, used));

	hs_print(out, "\n%*s", (int)indent, "");
	hs_print_styled(out, HS_STYLE_DIM, "%s", basename(process->path)); /* Whole, to be typed. */
	if (process->remark) {
		hs_print(out, "\n%*s", (int)indent, "");
		hs_print_fitted(out, HS_STYLE_WARNING, process->remark,
		                hs_printer_room(out, indent));
	}
	hs_print(out, "\n");
}

void hs_print_process_tree(const struct hs_printer *out, const hs_process_tree *tree, size_t top)
{
	struct hs_figures total = { 0 };
	bool any_sampled = false;
	hs_vector_for_each(process, tree) {
		hs_figures_add(&total, &process->figures);
		any_sampled |= process->record.sample_bytes != 0;
	}

	hs_print_styled(out, HS_STYLE_HEADING, "%s, heaviest first",
	                HS_COUNTED(tree->count, "trace"));
	hs_print(out, "\nTogether they made %s of %s.\n",
	         HS_COUNTED(total.allocations, "allocation"), HS_SIZE(total.allocated_bytes));
	if (any_sampled)
		hs_print(out, "The figures of sampled traces are estimates.\n");
	hs_print(out, "\n");
	hs_print_styled(out, HS_STYLE_DIM, "%10s %10s %12s %8s  %s", "peak heap", "still live",
	                "allocations", "pid", "command, and trace");
	hs_print(out, "\n");

	size_t shown = HS_MIN(tree->count, top);
	for (size_t i = 0; i < shown; i++)
		print_process(out, &tree->items[i]);
	if (shown < tree->count)
		hs_print(out, "  and %s more; --top 0 shows all\n", HS_COUNT(tree->count - shown));
}
