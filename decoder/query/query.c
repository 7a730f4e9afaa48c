#include "decoder/query/query.h"

#include "decoder/base/units.h"

enum {
	MOST_UNUSED_LISTED = 10
};

static bool add_patterns(hs_patterns *patterns, const hs_word_list *words, struct hs_error *err)
{
	hs_vector_for_each(word, words) {
		if (!hs_patterns_add(patterns, *word, err))
			return false;
	}
	return true;
}

struct hs_symbol_options hs_query_symbol_options(const struct hs_query *query)
{
	const struct hs_options *options = query->options;
	return (struct hs_symbol_options){
		.debug_dirs = options->debug_dirs.items,
		.debug_dir_count = options->debug_dirs.count,
		.sysroot = options->sysroot,
		.trust_build_id = options->trust_build_id,
		.warner = query->warner,
	};
}

bool hs_query_prepare(struct hs_query *query, struct hs_error *err)
{
	const struct hs_options *options = query->options;
	const struct hs_symbol_options symbol_options = hs_query_symbol_options(query);
	query->symbols = hs_symbols_new(&symbol_options);

	struct hs_filter_rules *rules = &query->rules;
	rules->threads = options->threads.items;
	rules->thread_count = options->threads.count;
	rules->processes = options->processes;
	if (options->search && *options->search)
		hs_filter_rules_search(rules, options->search);
	if (!add_patterns(&rules->focus, &options->focus, err) ||
	    !add_patterns(&rules->ignore, &options->ignore, err)) {
		err->is_usage = true;
		return false;
	}
	hs_vector_for_each(path, &options->suppression_files) {
		if (!hs_suppressions_read(&rules->suppressions, *path, err))
			return false;
	}
	return true;
}

void hs_query_warn_of_unused_suppressions(const struct hs_query *query)
{
	/* A command that takes none may have put its own files in place, and must not fail now. */
	if (!query->rules.suppressions.count)
		return;

	hs_auto_free char *lines = NULL;
	size_t size = 0;
	size_t count = 0;
	FILE *list = hs_memory_stream(&lines, &size);
	hs_vector_for_each(suppression, &query->rules.suppressions) {
		if (!suppression->used && count < MOST_UNUSED_LISTED)
			fprintf(list, "\n%s:%zu: %s%s", suppression->path, suppression->line,
			        suppression->is_valgrinds ? "" : "leak:", suppression->pattern);
		count += !suppression->used;
	}
	hs_memory_stream_close(list);
	if (count)
		hs_warn(&query->warner, "%s unused%s%s", HS_COUNTED(count, "suppression"), lines,
		        count > MOST_UNUSED_LISTED
		                ? "\nFor the rest, see \"suppressions\" in: heapscribe leaks --json"
		                : "");
}

void hs_query_free(struct hs_query *query)
{
	hs_filter_rules_free(&query->rules);
	hs_parents_free(&query->parents);
	hs_symbols_free(query->symbols);
	hs_vector_for_each(text, &query->strict_failures)
		free(*text);
	hs_vector_free(&query->strict_failures);
}
