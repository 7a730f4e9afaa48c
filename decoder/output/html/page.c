#include "decoder/output/html/page.h"

#include "decoder/output/escape.h"
#include "decoder/output/html/changes.h"
#include "decoder/output/html/columns.h"
#include "decoder/output/html/document.h"
#include "decoder/output/html/map_frames.h"
#include "decoder/output/html/rankings.h"
#include "decoder/output/html/snapshot.h"
#include "decoder/output/html/source.h"
#include "decoder/output/modules.h"
#include "decoder/output/report/report.h"
#include "decoder/output/timeline.h"
#include "decoder/query/findings.h"

enum {
	TIMELINE_POINTS = 1200
};

/* The caller writes one value. */
static struct hs_json *section(struct hs_json *json, const char *name)
{
	fprintf(json->file, "\n%s ", name);
	json->needs_comma = false;
	return json;
}

static void add_flag(hs_word_list *words, const char *flag, const hs_word_list *values)
{
	hs_vector_for_each(value, values) {
		hs_vector_push(words, flag);
		hs_vector_push(words, *value);
	}
}

static void add_switch(hs_word_list *words, const char *flag, bool is_given)
{
	if (is_given)
		hs_vector_push(words, flag);
}

static void add_text(hs_word_list *words, const char *flag, const char *value)
{
	add_flag(words, flag, &(hs_word_list){ &value, value != NULL, 1 });
}

/* Frees the words. */
static void write_words(struct hs_json *json, const char *key, hs_word_list *words)
{
	hs_json_begin_array(json, key);
	hs_vector_for_each(word, words)
		hs_json_string(json, NULL, *word);
	hs_json_end_array(json);
	hs_vector_free(words);
}

/* What the page was made with, for the commands that it shows. Not all of them take all. */
static void write_flags(struct hs_json *json, const struct hs_input *input)
{
	const struct hs_options *options = input->query->options;
	hs_word_list words = { 0 };
	add_flag(&words, "--focus", &options->focus);
	add_flag(&words, "--ignore", &options->ignore);
	add_flag(&words, "--thread", &options->threads);
	add_flag(&words, "--process", &options->processes);
	write_words(json, "filters", &words);

	add_flag(&words, "--suppressions", &options->suppression_files);
	write_words(json, "suppressions", &words);

	add_flag(&words, "--skip-wrapper", &options->wrappers);
	add_switch(&words, "--no-skip-common-wrappers", !input->stacks->wrappers.common);
	add_switch(&words, "--full-names", options->full_names);
	add_flag(&words, "--debug-dir", &options->debug_dirs);
	add_text(&words, "--sysroot", options->sysroot);
	add_switch(&words, "--trust-build-id", options->trust_build_id);
	write_words(json, "naming", &words);

	add_switch(&words, "--merge", input->paths.count);
	hs_vector_push(&words, input->path);
	write_words(json, "operands", &words);
}

static void write_about(struct hs_json *json, const struct hs_input *input,
                        const struct hs_overview *overview)
{
	hs_auto_free char *command = hs_command_text(input->process);
	hs_auto_free char *ending = hs_ending_text(&input->ending);
	hs_json_begin_object(json, NULL);
	hs_json_string(json, "version", HS_VERSION);
	hs_json_string(json, "command", command);
	hs_json_string(json, "ending", ending);
	hs_json_string(json, "grouping", hs_row_noun(input->stacks));
	write_flags(json, input);
	HS_JSON_COLUMN(json, "parts", part, &overview->parts, *part);
	hs_json_end_object(json);
}

static void write_findings(struct hs_json *json, const struct hs_input *input,
                           const struct hs_overview *overview)
{
	static const char *const kinds[] = { "misuse", "growth",    "lost", "rss",
		                             "none",   "inherited", "peak", "churn" };
	hs_findings findings = hs_findings_of(input, overview);
	hs_json_begin_array(json, NULL);
	hs_vector_for_each(finding, &findings) {
		hs_json_begin_object(json, NULL);
		hs_json_string(json, "kind", kinds[finding->kind]);
		hs_json_bool(json, "is_problem", finding->kind < HS_FINDING_NO_PROBLEM);
		hs_json_string(json, "text", finding->text);
		hs_json_uint(json, "frame", finding->map);
		hs_json_end_object(json);
	}
	hs_json_end_array(json);
	hs_findings_free(&findings);
}

/* Each frame is a section, so that the page parses only those that it shows. */
static void add_maps(struct hs_json *json, const struct hs_input *input,
                     const struct hs_overview *overview, struct hs_site_table *sites)
{
	for (size_t i = 0; i < overview->maps.count; i++) {
		hs_auto_free char *name = hs_format("map-frame-%zu", i);
		hs_page_write_map(section(json, name), &overview->maps.items[i], input->replay,
		                  sites);
	}
	if (overview->maps.count)
		hs_page_write_map_list(section(json, "map"), overview, input->totals.heap.peak);
}

void hs_write_page(FILE *file, struct hs_input *input, const struct hs_overview *overview,
                   size_t most_stacks)
{
	hs_auto_free char *text = NULL;
	size_t size = 0;
	struct hs_json json = { .file = hs_memory_stream(&text, &size) };
	hs_auto_site_table struct hs_site_table sites = { .stacks = hs_stack_table_new(
								  &input->style) };

	hs_json_report(section(&json, "report"), overview->report,
	               &(struct hs_report_view){ .style = &input->style, .top = 1 });
	write_about(section(&json, "about"), input, overview);
	write_findings(section(&json, "findings"), input, overview);
	hs_json_modules(section(&json, "modules"), input);
	hs_json_begin_object(section(&json, "timeline"), NULL);
	hs_json_timeline_members(
		&json, overview->timeline,
		&(struct hs_timeline_view){ input, .most_points = TIMELINE_POINTS });
	hs_json_end_object(&json);

	hs_site_table_fill(&sites, &overview->slices, most_stacks);
	hs_site_table_write(section(&json, "profile"), &sites, &overview->slices);
	add_maps(&json, input, overview, &sites);
	if (input->baseline) {
		hs_auto_diff struct hs_diff diff =
			hs_diff_match(overview->baseline, &overview->profile);
		hs_page_write_changes(section(&json, "baseline"), &diff, &sites, most_stacks);
	}
	if (input->paths.count)
		hs_json_bool(section(&json, "processes"), NULL, true);
	hs_page_write_growth(section(&json, "growth"), overview, &sites.stacks);
	hs_page_write_beside_heap(section(&json, "beside"), overview->report, &sites.stacks);
	if (overview->has_leaks)
		hs_page_write_leaks(section(&json, "leaks"), &overview->leaks, &sites.stacks);
	if (overview->has_leaks && input->graph)
		hs_page_write_snapshot(section(&json, "snapshot"), input->graph, &sites.stacks);
	hs_site_table_write_labels(section(&json, "labels"), &sites);
	if (input->style.shows_source)
		hs_page_write_source(section(&json, "source"), &sites.stacks);
	hs_stack_table_write(section(&json, "stacks"), &sites.stacks);

	hs_memory_stream_close(json.file);
	hs_html_write_document(file, text, size);
}
