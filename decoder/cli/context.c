#include "decoder/cli/context.h"

#include "decoder/cli/diagnostics.h"
#include "decoder/output/units.h"

static bool add_patterns(hs_patterns *patterns, const hs_word_list *words, struct hs_error *err)
{
	hs_vector_for_each(word, words) {
		if (!hs_patterns_add(patterns, *word, err))
			return false;
	}
	return true;
}

static bool read_rules(struct hs_invocation *call, struct hs_filter_rules *rules,
                       struct hs_error *err)
{
	const struct hs_shared_options *options = call->options;

	rules->threads = options->threads.items;
	rules->thread_count = options->threads.count;
	if (!add_patterns(&rules->focus, &options->focus, err) ||
	    !add_patterns(&rules->ignore, &options->ignore, err)) {
		call->status = HS_STATUS_USAGE;
		return false;
	}
	hs_vector_for_each(path, &options->suppression_files) {
		if (!hs_suppressions_read(&rules->suppressions, *path, err))
			return false;
	}
	return true;
}

struct hs_context *hs_context_get(struct hs_invocation *call, struct hs_error *err)
{
	if (call->context)
		return call->context;

	struct hs_context *context = hs_new(struct hs_context);
	context->symbols = hs_symbols_new(&(struct hs_symbol_options){
		.debug_dirs = call->options->debug_dirs.items,
		.debug_dir_count = call->options->debug_dirs.count,
		.sysroot = call->options->sysroot,
		.trust_build_id = call->options->trust_build_id,
		.warner = hs_stderr_warner,
	});
	if (!read_rules(call, &context->rules, err)) {
		hs_context_free(context);
		return NULL;
	}
	call->context = context;
	return context;
}

void hs_context_warn_of_unused_suppressions(const struct hs_context *context)
{
	if (!context)
		return;

	hs_auto_free char *lines = NULL;
	size_t size = 0;
	size_t count = 0;
	FILE *list = open_memstream(&lines, &size);
	if (!list)
		hs_out_of_memory();
	hs_vector_for_each(suppression, &context->rules.suppressions) {
		if (!suppression->used)
			fprintf(list, "\n%s:%zu: leak:%s", suppression->path, suppression->line,
			        suppression->pattern);
		count += !suppression->used;
	}
	if (fclose(list) != 0)
		hs_out_of_memory();
	if (count)
		hs_print_warning("%s unused%s", HS_COUNTED(count, "suppression"), lines);
}

void hs_context_free(struct hs_context *context)
{
	if (!context)
		return;
	hs_filter_rules_free(&context->rules);
	hs_symbols_free(context->symbols);
	free(context);
}
