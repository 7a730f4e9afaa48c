#include "decoder/output/html/page.h"

#include "decoder/output/escape.h"
#include "decoder/output/html/changes.h"
#include "decoder/output/html/document.h"
#include "decoder/output/html/map_frames.h"
#include "decoder/output/html/snapshot.h"
#include "decoder/output/modules.h"
#include "decoder/output/report/report.h"
#include "decoder/output/timeline.h"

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

static void write_about(struct hs_json *json, const struct hs_input *input)
{
	const struct hs_options *options = input->query->options;
	hs_word_list words = { 0 };
	add_flag(&words, "--focus", &options->focus);
	add_flag(&words, "--ignore", &options->ignore);
	add_flag(&words, "--thread", &options->threads);
	hs_auto_free char *filters = words.count ? hs_shell_join(words.items, words.count) : NULL;
	hs_auto_free char *command = hs_command_text(input->process);
	hs_auto_free char *ending = hs_ending_text(&input->ending);

	hs_json_begin_object(json, NULL);
	hs_json_string(json, "version", HS_VERSION);
	hs_json_string(json, "command", command);
	hs_json_string(json, "ending", ending);
	hs_json_string(json, "filters", filters);
	hs_json_end_object(json);
	hs_vector_free(&words);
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
	write_about(section(&json, "about"), input);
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
	if (input->graph)
		hs_page_write_snapshot(section(&json, "snapshot"), input->graph, &input->filter,
		                       &sites.stacks);
	hs_stack_table_write(section(&json, "stacks"), &sites.stacks);

	hs_memory_stream_close(json.file);
	hs_html_write_document(file, text, size);
}
