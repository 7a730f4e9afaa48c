#include "decoder/cli/command.h"

const struct hs_command *const hs_commands[] = {
#define HS_COMMAND(name) &hs_command_##name,
#include "decoder/cli/command_table.h"
#undef HS_COMMAND
	NULL,
};

const struct hs_command *hs_command_find(const char *name)
{
	for (const struct hs_command *const *command = hs_commands; *command; command++) {
		if (strcmp((*command)->name, name) == 0)
			return *command;
	}
	return NULL;
}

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
	return hs_fail_usage(call, err,
	                     "this output is not for a terminal\n"
	                     "Name a file with -o FILE, or send it through a pipe.");
}
