#include "decoder/cli/arguments.h"

#include "decoder/base/suggestion.h"

/* Not getopt_long, which takes any prefix of a flag: a new flag would then break scripts. */
struct parser {
	struct hs_invocation *call;
	hs_option_list options;
	char **next;
};

static const struct hs_option *find_by_name(const struct parser *parser, const char *name)
{
	hs_vector_for_each(option, &parser->options) {
		if (strcmp((*option)->name, name) == 0)
			return *option;
	}
	return NULL;
}

static bool fail_unknown(const struct parser *parser, const char *word, struct hs_error *err)
{
	hs_auto_free char *flag = hs_format("%.*s", (int)strcspn(word, "="), word);
	struct hs_suggestion suggestion = { .typed = flag + strspn(flag, "-") };
	hs_vector_for_each(option, &parser->options)
		hs_suggestion_consider(&suggestion, (*option)->name);
	hs_suggestion_consider(&suggestion, "help");

	const char *command = parser->call->command->name;
	if (suggestion.best)
		return hs_fail(err, "'%s' has no option '%s'\nDid you mean --%s?", command, flag,
		               suggestion.best);
	return hs_fail(err, "'%s' has no option '%s'\nSee: heapscribe %s --help", command, flag,
	               command);
}

/* `value` is what was attached to the flag, if anything. */
static bool apply(struct parser *parser, const struct hs_option *option, const char *value,
                  struct hs_error *err)
{
	if (!value && option->placeholder && !*parser->next)
		return hs_fail(err, "--%s needs a value\nWrite: --%s %s", option->name,
		               option->name, option->placeholder);
	if (!value)
		value = option->placeholder ? *parser->next++ : "1";

	if (!option->parse(option, value, err))
		return hs_fail_within(err, "bad value '%s' for --%s", value, option->name);
	if (option->given)
		*option->given = true;
	return true;
}

static bool parse_long(struct parser *parser, const char *word, struct hs_error *err)
{
	const char *equals = strchrnul(word, '=');
	hs_auto_free char *name = hs_format("%.*s", (int)(equals - word - 2), word + 2);

	const struct hs_option *option = find_by_name(parser, name);
	if (option)
		return apply(parser, option, *equals ? equals + 1 : NULL, err);

	option = strncmp(name, "no-", 3) == 0 ? find_by_name(parser, name + 3) : NULL;
	if (option && !option->placeholder && !*equals)
		return apply(parser, option, "0", err);
	return fail_unknown(parser, word, err);
}

static bool parse_short(struct parser *parser, const char *word, struct hs_error *err)
{
	hs_vector_for_each(option, &parser->options) {
		if ((*option)->letter == word[1] && ((*option)->placeholder || !word[2]))
			return apply(parser, *option, word[2] ? word + 2 : NULL, err);
	}
	return fail_unknown(parser, word, err);
}

static bool parse_words(struct parser *parser, bool *wants_help, struct hs_error *err)
{
	bool options_ended = false;

	while (*parser->next && !*wants_help) {
		const char *word = *parser->next++;
		if (options_ended || word[0] != '-' || !word[1]) {
			hs_vector_push(&parser->call->operands, word);
			options_ended |= parser->call->command->operands_end_options;
		} else if (strcmp(word, "--") == 0) {
			options_ended = true;
		} else if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0) {
			*wants_help = true;
		} else if (!(word[1] == '-' ? parse_long : parse_short)(parser, word, err)) {
			return false;
		}
	}
	return true;
}

static bool check_operands(const struct hs_invocation *call, struct hs_error *err)
{
	const struct hs_command *command = call->command;
	size_t count = call->operands.count;
	bool too_many =
		command->most_operands != HS_ANY_NUMBER && count > (size_t)command->most_operands;
	if (!too_many && count >= command->least_operands)
		return true;

	hs_fail(err, "Usage: heapscribe %s [OPTIONS] %s\nSee: heapscribe %s --help", command->name,
	        command->operands, command->name);
	if (too_many)
		return hs_fail_within(err, "'%s' is one argument too many",
		                      call->operands.items[command->most_operands]);
	return hs_fail_within(err, "'%s' needs %s", command->name, command->operands);
}

bool hs_arguments_parse(struct hs_invocation *call, char **words, bool *wants_help,
                        struct hs_error *err)
{
	struct parser parser = {
		.call = call,
		.options = hs_command_options(call->command),
		.next = words,
	};
	bool parsed = parse_words(&parser, wants_help, err);
	hs_vector_free(&parser.options);

	hs_vector_push(&call->operands, NULL);
	call->operands.count--;
	return parsed && (*wants_help || check_operands(call, err));
}
