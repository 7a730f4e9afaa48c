/* decoder/output/report/report.h: a report, for people and as JSON. */
#pragma once

#include "decoder/output/json/json.h"
#include "decoder/output/text/stack.h"
#include "decoder/profile/process_tree.h"
#include "decoder/query/report.h"

struct hs_report_view {
	const struct hs_stack_style *style;
	size_t top; /* 0 leaves it to each section. */
	enum hs_metric by;
	bool has_by;     /* The text then has only that ranking. */
	bool is_compact; /* In JSON, each frame of the heap's sites is written once. */
	bool has_tree;
	enum hs_tree_direction tree;
	double least_share; /* Of a branch of the tree, from 0 to 1. */
};

void hs_print_report(const struct hs_printer *out, const struct hs_report *report,
                     const struct hs_report_view *view);

void hs_json_report(struct hs_json *json, struct hs_report *report,
                    const struct hs_report_view *view);

/* "processes" and "programs", of a merged input. */
void hs_json_processes_members(struct hs_json *json, const struct hs_report *report,
                               enum hs_metric metric);

/* The parts of hs_print_report(). */

void hs_print_report_summary(const struct hs_printer *out, const struct hs_report *report);
void hs_print_processes(const struct hs_printer *out, const struct hs_report *report,
                        const struct hs_report_view *view);
void hs_print_misuses(const struct hs_printer *out, const struct hs_report *report,
                      const struct hs_report_view *view);
void hs_print_histograms(const struct hs_printer *out, const struct hs_histograms *histograms);
void hs_print_thread_totals(const struct hs_printer *out, const struct hs_report *report,
                            const struct hs_report_view *view);
void hs_print_realloc_chains(const struct hs_printer *out, const struct hs_report *report,
                             const struct hs_report_view *view);

static inline size_t hs_report_top(const struct hs_report_view *view, size_t section_default)
{
	return view->top ? view->top : section_default;
}
