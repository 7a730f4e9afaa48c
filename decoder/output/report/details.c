/* decoder/output/report/details.c: the sections of a report that are not rankings. */
#include "decoder/output/report/report.h"

enum {
	DEFAULT_TOP = 5,
	DEFAULT_THREADS = 20,
	STACK_DEPTH = 5,
};

static void print_left_out(const struct hs_printer *out, size_t count, size_t shown)
{
	if (shown < count)
		hs_print(out, "  and %s more; --top 0 shows all\n", HS_COUNT(count - shown));
}

static void print_labelled_stack(const struct hs_printer *out, const struct hs_report_view *view,
                                 const char *label, uint32_t stack)
{
	struct hs_stack_style style = *view->style;
	style.depth = style.depth ? style.depth : STACK_DEPTH;
	hs_print_stack(out, &style, stack, hs_print(out, "    %-16s", label));
}

static void print_labelled_caller(const struct hs_printer *out, const struct hs_report_view *view,
                                  const char *label, uint32_t location, uint32_t stack)
{
	if (!hs_stack_is_root(stack)) {
		print_labelled_stack(out, view, label, stack);
		return;
	}
	const struct hs_frame frame = hs_calling_frame(view->style->stacks, location);
	hs_print_frame(out, view->style, &frame, HS_STYLE_NAME, hs_print(out, "    %-16s", label));
	hs_print(out, "\n");
}

static char *misuse_title(const struct hs_misuse *misuse)
{
	const char *allocator = hs_function_name(misuse->allocated_with);

	if (misuse->kind == HS_MISUSE_DOUBLE_FREE)
		return hs_format("Double free of a block of %s", HS_SIZE(misuse->size));
	if (misuse->kind == HS_MISUSE_FAILED)
		return hs_format("Failed %s of %s", allocator, HS_SIZE(misuse->size));
	return hs_format("A block of %s from %s was released by %s", HS_SIZE(misuse->size),
	                 allocator, hs_function_name(misuse->released_with));
}

static void print_misuse(const struct hs_printer *out, const struct hs_report_view *view,
                         const struct hs_misuse *misuse)
{
	hs_auto_free char *title = misuse_title(misuse);
	hs_auto_free char *line =
		hs_format("%s: %s, first at %s", title, HS_COUNTED(misuse->count, "time"),
	                  HS_DURATION(misuse->time_us));
	hs_print_wrapped(out, hs_print(out, "  "), line);

	if (misuse->kind == HS_MISUSE_DOUBLE_FREE) {
		print_labelled_caller(out, view, "freed again in", misuse->caller,
		                      misuse->released_by);
		print_labelled_caller(out, view, "first freed in", misuse->first_caller,
		                      misuse->first_released_by);
	} else if (misuse->kind == HS_MISUSE_MISMATCH) {
		print_labelled_caller(out, view, "released in", misuse->caller,
		                      misuse->released_by);
	}
	print_labelled_stack(out, view,
	                     misuse->kind == HS_MISUSE_FAILED ? "called in" : "allocated in",
	                     misuse->stack);
}

void hs_print_misuses(const struct hs_printer *out, const struct hs_report *report,
                      const struct hs_report_view *view)
{
	size_t count = report->misuses.list.count;
	size_t shown = HS_MIN(count, hs_report_top(view, DEFAULT_TOP));
	if (!count)
		return;

	hs_print(out, "\n");
	hs_print_styled(out, HS_STYLE_BAD, "Misuse and failures");
	hs_print(out, "\n");
	for (size_t i = 0; i < shown; i++)
		print_misuse(out, view, &report->misuses.list.items[i]);
	print_left_out(out, count, shown);
}

struct histogram_row {
	struct hs_short_text label;
	struct hs_weight weight;
};

static void print_histogram(const struct hs_printer *out, const char *title,
                            const struct histogram_row *rows, size_t count)
{
	uint64_t blocks = 0;
	uint64_t most_blocks = 0;
	for (size_t i = 0; i < count; i++) {
		blocks += rows[i].weight.blocks;
		most_blocks = HS_MAX(most_blocks, rows[i].weight.blocks);
	}

	hs_print_heading(out, "%s", title);
	hs_print_styled(out, HS_STYLE_DIM, "%20s %10s %13s %5s", "", "bytes", "blocks", "share");
	hs_print(out, "\n");
	for (const struct histogram_row *row = rows; row < rows + count; row++) {
		if (!row->weight.blocks)
			continue;
		size_t used = hs_print(out, "  %-18s %10s %13s %5s  ", row->label.text,
		                       HS_SIZE(row->weight.bytes), HS_COUNT(row->weight.blocks),
		                       HS_PERCENT(row->weight.blocks, blocks));
		if (used < out->width)
			hs_print_bar(out, row->weight.blocks, most_blocks,
			             HS_MIN(out->width - used, 40));
		hs_print(out, "\n");
	}
}

static struct histogram_row histogram_row(const char *words, const char *limit,
                                          struct hs_weight weight)
{
	struct histogram_row row = { .weight = weight };
	snprintf(row.label.text, sizeof(row.label.text), "%s%.40s", words, limit);
	return row;
}

void hs_print_histograms(const struct hs_printer *out, const struct hs_histograms *histograms)
{
	struct histogram_row rows[HS_SIZE_BUCKETS];

	for (size_t i = 0; i < HS_SIZE_BUCKETS; i++)
		rows[i] = histogram_row("up to ", HS_SIZE(hs_size_bucket_limit(i)),
		                        histograms->sizes[i]);
	print_histogram(out, "Sizes", rows, HS_SIZE_BUCKETS);

	for (size_t i = 0; i < HS_LIFETIME_BUCKETS; i++) {
		bool has_limit = hs_lifetime_bucket_limit_us(i) != 0;
		rows[i] = histogram_row(
			has_limit ? "under " : "over ",
			HS_DURATION(hs_lifetime_bucket_limit_us(has_limit ? i : i - 1)),
			histograms->lifetimes[i]);
	}
	rows[HS_LIFETIME_BUCKETS] =
		histogram_row("not freed", "", hs_histograms_unfreed(histograms));
	print_histogram(out, "Lifetimes", rows, HS_LIFETIME_BUCKETS + 1);
}

void hs_print_thread_totals(const struct hs_printer *out, const struct hs_report *report,
                            const struct hs_report_view *view)
{
	static const char row_format[] = "%9s %-15s %9s %11s %9s %9s %11s";
	size_t shown = HS_MIN(report->threads.count, hs_report_top(view, DEFAULT_THREADS));

	hs_print_heading(out, "Threads");
	hs_print_styled(out, HS_STYLE_DIM, row_format, "tid", "name", "allocated", "allocations",
	                "own peak", "live", "frees");
	hs_print(out, "\n");
	for (size_t i = 0; i < shown; i++) {
		const struct hs_thread_total *total = &report->threads.items[i];
		const struct hs_thread *thread =
			&report->input->replay->threads.items[total->thread];
		hs_auto_free char *tid = hs_format("%u", thread->tid);
		hs_print(out, row_format, tid, thread->name, HS_SIZE(total->allocated_bytes),
		         HS_COUNT(total->allocations), HS_SIZE(total->own_peak_bytes),
		         HS_SIZE(total->live_bytes), HS_COUNT(total->frees));
		hs_print(out, "\n");
	}
	print_left_out(out, report->threads.count, shown);
}

void hs_print_realloc_chains(const struct hs_printer *out, const struct hs_report *report,
                             const struct hs_report_view *view)
{
	size_t count = report->chains.sites.count;
	size_t shown = HS_MIN(count, hs_report_top(view, DEFAULT_TOP));

	hs_print_heading(out, "Blocks that grow in small steps");
	if (!count)
		hs_print(out, "  %s\n",
		         report->input->process->sample_bytes ? "A sampled trace cannot tell."
		                                              : "None.");
	for (size_t i = 0; i < shown; i++) {
		const struct hs_chain_site *site = &report->chains.sites.items[i];
		hs_auto_free char *line = hs_format(
			"%s of %s on average, up to %s on one block, which reached %s. They moved "
			"%s, and "
			"could have moved %s.",
			HS_COUNTED(site->steps, "step"), HS_SIZE(site->grown_bytes / site->steps),
			HS_COUNT(site->longest_chain), HS_SIZE(site->largest_bytes),
			HS_SIZE(site->moved_bytes), HS_SIZE(site->carried_bytes));
		hs_print_wrapped(out, hs_print(out, "  "), line);
		print_labelled_stack(out, view, "reallocated in", site->stack);
	}
	print_left_out(out, count, shown);
}
