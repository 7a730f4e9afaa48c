#include "decoder/cli/help.h"

#include "decoder/base/suggestion.h"

enum {
	COMMAND_COLUMNS = 14,
	OPTION_COLUMNS = 28,
};

/* meson.build defines HS_COMMANDS, as COMMAND(run) COMMAND(report) and so on. */
#define COMMAND(name) extern const struct hs_command hs_command_##name;
HS_COMMANDS COMMAND(help)
#undef COMMAND

#define COMMAND(name) &hs_command_##name,
	const struct hs_command *const hs_commands[] = { HS_COMMANDS COMMAND(help) NULL };

const struct hs_command *hs_command_find(const char *name)
{
	for (const struct hs_command *const *command = hs_commands; *command; command++) {
		if (strcmp((*command)->name, name) == 0)
			return *command;
	}
	return NULL;
}

const struct hs_option hs_program_flags[] = {
	{ "help", 'h', .summary = "list the commands" },
	{ "version", 'V', .summary = "print the version" },
	{ "library", .summary = "print the path of the library, for LD_PRELOAD" },
	{ "man-page", .summary = "print the man page, as roff" },
	{ 0 },
};

/* Ends a line that is `used` columns long with a summary that starts at `column`. */
static void print_summary(const struct hs_printer *out, size_t used, size_t column,
                          const char *summary)
{
	if (used + 2 > column)
		used = hs_print(out, "\n");
	hs_print(out, "%*s", (int)(column - used), "");
	hs_print_wrapped(out, column, summary);
}

static void print_examples(const struct hs_printer *out, const struct hs_example *examples)
{
	hs_print_heading(out, "Examples:");
	for (const struct hs_example *example = examples; example->command_line; example++) {
		hs_print(out, "  %s\n      ", example->command_line);
		hs_print_wrapped(out, 6, example->purpose);
	}
}

void hs_print_overview(const struct hs_printer *out)
{
	static const struct hs_example examples[] = {
		{ "heapscribe run -o server.hst -- ./server --port 8080", "Record a program." },
		{ "heapscribe server.hst", "See where its memory went." },
		{ 0 },
	};

	hs_print(out, "Record every allocation of a program, and see where its memory went.\n");
	hs_print_heading(out, "Usage:");
	hs_print(out, "  heapscribe COMMAND [OPTIONS] ARGUMENTS\n"
	              "  heapscribe TRACE          the same as: heapscribe report TRACE\n"
	              "  heapscribe --library      print the path of the library, for LD_PRELOAD\n"
	              "  heapscribe --version\n");
	hs_print_heading(out, "Commands:");
	for (const struct hs_command *const *command = hs_commands; *command; command++)
		print_summary(out, hs_print(out, "  %s", (*command)->name), COMMAND_COLUMNS,
		              (*command)->summary);
	print_examples(out, examples);
	hs_print(out, "\nFor a command's options: heapscribe COMMAND --help\n");
}

static void print_option(const struct hs_printer *out, const struct hs_option *option)
{
	size_t used =
		option->letter ? hs_print(out, "  -%c, ", option->letter) : hs_print(out, "      ");
	used += hs_print(out, "--%s", option->name);
	if (option->placeholder)
		used += hs_print(out, " %s", option->placeholder);

	hs_auto_free char *summary = hs_option_summary(option);
	print_summary(out, used, OPTION_COLUMNS, summary);
}

void hs_print_command_help(const struct hs_printer *out, const struct hs_command *command)
{
	hs_option_list options = hs_command_options(command);

	hs_print_styled(out, HS_STYLE_HEADING, "Usage:");
	hs_print(out, " heapscribe %s %s%s\n\n", command->name, options.count ? "[OPTIONS] " : "",
	         command->operands);
	hs_print_wrapped(out, 0, command->description);
	if (options.count)
		hs_print_heading(out, "Options:");
	hs_vector_for_each(option, &options)
		print_option(out, *option);
	print_examples(out, command->examples);
	hs_vector_free(&options);
}

bool hs_fail_unknown_command(const char *name, struct hs_error *err)
{
	struct hs_suggestion suggestion = { .typed = name + strspn(name, "-") };
	for (const struct hs_command *const *command = hs_commands; *command; command++)
		hs_suggestion_consider(&suggestion, (*command)->name);
	for (const struct hs_option *flag = hs_program_flags; flag->name; flag++)
		hs_suggestion_consider(&suggestion, flag->name);

	if (!suggestion.best)
		hs_fail(err, "For the commands, see: heapscribe --help");
	else
		hs_fail(err, "Did you mean '%s%s'?", hs_command_find(suggestion.best) ? "" : "--",
		        suggestion.best);
	err->is_usage = true;
	return hs_fail_within(err, "'%s' is not a command", name);
}

static bool run(struct hs_invocation *call, struct hs_error *err)
{
	if (!call->operands.count) {
		hs_print_overview(&call->out);
		return true;
	}

	const struct hs_command *command = hs_command_find(call->operands.items[0]);
	if (!command)
		return hs_fail_unknown_command(call->operands.items[0], err);
	hs_print_command_help(&call->out, command);
	return true;
}

const struct hs_command hs_command_help = {
	.name = "help",
	.summary = "explain a command",
	.description = "Lists the commands, or shows one command's options and examples.",
	.examples =
		(const struct hs_example[]){
			{ "heapscribe help run", "Show the ways to record." },
			{ 0 },
		},
	.operands = "[COMMAND]",
	.most_operands = 1,
	.run = run,
};
