#include "decoder/cli/command.h"

#include "decoder/cli/diagnostics.h"
#include "decoder/query/operands.h"

static void add_table(hs_option_list *list, const struct hs_option *table)
{
	for (; table && table->name; table++)
		hs_vector_push(list, table);
}

hs_option_list hs_command_options(const struct hs_command *command)
{
	hs_option_list list = { 0 };

	add_table(&list, command->options);
	if (command->make_options)
		add_table(&list, command->make_options());
	for (const struct hs_shared_option *row = hs_shared_option_table; row->group; row++) {
		if (command->takes & row->group)
			hs_vector_push(&list, &row->option);
	}
	return list;
}

bool hs_refuse_terminal(struct hs_invocation *call, struct hs_error *err)
{
	if (!isatty(fileno(call->out.file)))
		return true;
	return hs_fail_usage(err, "this output is not for a terminal\n"
	                          "Name a file with -o FILE, or send it through a pipe.");
}

struct hs_input *hs_open_operand(struct hs_invocation *call, unsigned flags, struct hs_error *err)
{
	return hs_operands_open(&call->query, &(hs_word_list){ call->operands.items, 1, 1 }, flags,
	                        err);
}

bool hs_find_traces(struct hs_invocation *call, struct hs_error *err)
{
	return hs_operands_expand(&call->query, &call->operands, &call->traces, err);
}

bool hs_merges(const struct hs_invocation *call, bool by_default)
{
	return call->traces.count > 1 &&
	       (call->options->has_merge ? call->options->merge : by_default);
}

bool hs_visit_traces(struct hs_invocation *call, bool merges, unsigned flags,
                     bool (*visit)(struct hs_invocation *call, struct hs_input *input,
                                   struct hs_error *err),
                     struct hs_error *err)
{
	if (merges) {
		hs_path_list paths = { 0 };
		hs_vector_for_each(path, &call->traces)
			hs_vector_push(&paths, hs_strdup(*path));
		hs_auto_input struct hs_input *input = hs_input_open_as(
			&call->query, call->operands.items[0], paths, flags, NULL, err);
		return input && visit(call, input, err);
	}

	call->query.has_many_traces = call->traces.count > 1;
	call->query.rules.counts_inherited_once = call->traces.count > 1;
	hs_vector_for_each(path, &call->traces) {
		hs_auto_input struct hs_input *input =
			hs_input_open(&call->query, *path, flags, err);
		if (input && visit(call, input, err))
			continue;
		if (call->traces.count == 1)
			return false;
		hs_report_failure(call, err);
	}
	return true;
}

bool hs_begin_answer(struct hs_invocation *call, const struct hs_input *input)
{
	if (!call->options->json) {
		hs_print_preamble(&call->out, input);
		return false;
	}
	hs_json_begin_document(&call->json);
	hs_json_preamble_members(&call->json, input);
	return true;
}

void hs_end_answer(struct hs_invocation *call)
{
	if (call->options->json)
		hs_json_end_document(&call->json);
}

void hs_note_caveats(const struct hs_input *input)
{
	static struct hs_hash_map said;
	hs_auto_caveats hs_caveats caveats = hs_caveats_of(input);
	hs_vector_for_each(caveat, &caveats) {
		bool is_new;
		hs_hash_map_put(&said, (uintptr_t)hs_stacks_string(input->stacks, caveat->text),
		                &is_new);
		if (is_new)
			hs_print_note("note: %s", caveat->text);
	}
}

void hs_report_failure(struct hs_invocation *call, const struct hs_error *err)
{
	hs_print_error(err);
	if (err->is_usage)
		call->status = HS_STATUS_USAGE;
	else if (call->status == HS_STATUS_DONE || call->status == HS_STATUS_CHECK_FAILED)
		call->status = HS_STATUS_UNUSABLE_FILE;
}

void hs_apply_strict(struct hs_invocation *call)
{
	hs_vector_for_each(text, &call->query.strict_failures) {
		hs_print_note("--strict: %s", *text);
		free(*text);
		if (call->status == HS_STATUS_DONE)
			call->status = HS_STATUS_CHECK_FAILED;
	}
	call->query.strict_failures.count = 0;
}

void hs_leave_out(struct hs_query *query, const struct hs_error *err)
{
	hs_report_failure((void *)((char *)query - offsetof(struct hs_invocation, query)), err);
}

void hs_warn_of_trace(struct hs_query *query, const struct hs_error *err)
{
	(void)query;
	hs_print_warning("%s", err->message);
}
