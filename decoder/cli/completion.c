#include "decoder/cli/completion.h"

#include "decoder/cli/help.h"

/* What the words before the cursor amount to. */
struct position {
	size_t operands;
	bool options_ended;
	const struct hs_option *awaits_value;
};

/* What to offer for a placeholder of a value or an operand. Others get nothing. */
static const struct {
	const char *placeholder;
	const char *answer;
} answers[] = {
	{ "TRACE", "files\t*.hst\n" },
	{ "OLD", "files\t*.hst\n" },
	{ "NEW", "files\t*.hst\n" },
	{ "IMAGE", "files\t*.hsi\n" },
	{ "FILE", "files\t*\n" },
	{ "PATH", "files\t*\n" },
	{ "DIR", "folders\t*\n" },
	{ "PID", "processes\t*\n" },
	{ "MOMENT", "word\tstart\nword\tpeak\nword\tend\n" },
	{ "LEVEL", "word\tquiet\nword\twarn\nword\tdebug\n" },
	{ "WHEN", "word\texit\nword\tnone\n" },
	{ "ACTION",
	  "word\tmark\nword\tpause\nword\tresume\nword\tsnapshot\nword\tstatus\nword\tdetach\n" },
};

static void offer_commands(FILE *out)
{
	for (const struct hs_command *const *command = hs_commands; *command; command++)
		fprintf(out, "word\t%s\t%s\n", (*command)->name, (*command)->summary);
}

static void offer_choices(FILE *out, const char *const *choices)
{
	for (; *choices; choices++)
		fprintf(out, "word\t%s\n", *choices);
}

/* `usage` is a word such as "[TRACE...]" or "PID|TRACE". */
static void offer_for(FILE *out, const char *usage)
{
	hs_auto_free char *copy = hs_strdup(usage);
	char *rest = copy;

	for (const char *name; (name = strsep(&rest, "[]|."));) {
		if (strcmp(name, "COMMAND") == 0)
			offer_commands(out);
		for (size_t i = 0; i < HS_COUNT_OF(answers); i++) {
			if (strcmp(name, answers[i].placeholder) == 0)
				fputs(answers[i].answer, out);
		}
	}
}

static void offer_value(FILE *out, const struct hs_option *option)
{
	if (option && option->choices)
		offer_choices(out, option->choices);
	else if (option && option->placeholder)
		offer_for(out, option->placeholder);
}

static void offer_operand(FILE *out, const struct hs_command *command, size_t index)
{
	if (command->most_operands != HS_ANY_NUMBER && index >= (size_t)command->most_operands)
		return;

	/* The last word of the usage stands for all further operands. */
	hs_auto_free char *copy = hs_strdup(command->operands);
	char *rest = copy;
	const char *usage = strsep(&rest, " ");
	for (; index && rest; index--)
		usage = strsep(&rest, " ");
	offer_for(out, usage);
}

static void offer_flag(FILE *out, const struct hs_option *option)
{
	fprintf(out, "word\t--%s\t%s\n", option->name, option->summary);
}

static void offer_flags(FILE *out, const hs_option_list *options, const char *typed)
{
	bool negates = strncmp(typed, "--no-", 5) == 0;

	hs_vector_for_each(option, options) {
		offer_flag(out, *option);
		if (negates && !(*option)->placeholder)
			fprintf(out, "word\t--no-%s\n", (*option)->name);
	}
	fputs("word\t--help\tshow the options and examples\n", out);
}

/* The option that "-x", "--name" or "--name=..." names, if any. */
static const struct hs_option *option_of(const hs_option_list *options, const char *word)
{
	hs_auto_free char *flag = hs_format("%.*s", (int)strcspn(word, "="), word);

	hs_vector_for_each(option, options) {
		if (flag[1] == '-' ? strcmp(flag + 2, (*option)->name) == 0
		                   : flag[1] && flag[1] == (*option)->letter && !flag[2])
			return *option;
	}
	return NULL;
}

static void pass_word(struct position *position, const hs_option_list *options, const char *word)
{
	if (position->awaits_value) {
		position->awaits_value = NULL;
	} else if (position->options_ended || word[0] != '-' || !word[1]) {
		position->operands++;
	} else if (strcmp(word, "--") == 0) {
		position->options_ended = true;
	} else if (!strchr(word, '=')) {
		const struct hs_option *option = option_of(options, word);
		position->awaits_value = option && option->placeholder ? option : NULL;
	}
}

static void complete_command(FILE *out, const struct hs_command *command, char *const *words,
                             size_t index)
{
	hs_option_list options = hs_command_options(command);
	struct position position = { 0 };

	for (; words[index + 1]; index++) {
		pass_word(&position, &options, words[index]);
		if (command->operands_end_options && position.operands)
			break;
	}

	const char *typed = words[index];
	bool is_flag = typed[0] == '-' && !position.options_ended && !words[index + 1];
	if (position.awaits_value)
		offer_value(out, position.awaits_value);
	else if (is_flag && strchr(typed, '='))
		offer_value(out, option_of(&options, typed));
	else if (is_flag)
		offer_flags(out, &options, typed);
	else if (command->operands_end_options)
		fprintf(out, "program\t%zu\n", index);
	else
		offer_operand(out, command, position.operands);
	hs_vector_free(&options);
}

static void complete_first_word(FILE *out, const char *typed)
{
	if (typed[0] == '-') {
		for (const struct hs_option *flag = hs_program_flags; flag->name; flag++)
			offer_flag(out, flag);
		return;
	}
	offer_commands(out);
	if (*typed) /* Or files would bury the list of commands. */
		offer_for(out, "TRACE");
}

void hs_print_completions(FILE *out, char *const *words)
{
	if (!words[0] || !words[1]) {
		complete_first_word(out, words[0] ? words[0] : "");
		return;
	}
	const struct hs_command *command = hs_command_find(words[0]);
	complete_command(out, command ? command : hs_command_find("report"), words,
	                 command ? 1 : 0);
}
