/*
 * decoder/cli/command.h: what a command declares, and what it is handed.
 *
 * A new command is a file command_NAME.c that defines hs_command_NAME, and a row in
 * command_table.h.
 */
#pragma once

#include "decoder/cli/option.h"
#include "decoder/cli/shared_options.h"
#include "decoder/output/json.h"
#include "decoder/output/printer.h"

enum hs_status {
	HS_STATUS_DONE = 0,
	HS_STATUS_CHECK_FAILED = 1,
	HS_STATUS_USAGE = 2,
	HS_STATUS_UNUSABLE_FILE = 3,
};

struct hs_invocation {
	const struct hs_command *command;
	hs_word_list operands; /* Followed by a NULL. */
	const struct hs_shared_options *options;

	/*
	 * Both write to stdout, or to what -o names. Write errors are reported after the command.
	 */
	struct hs_printer out;
	struct hs_json json;

	/* A command may set this. If it does not, failing gives HS_STATUS_UNUSABLE_FILE. */
	int status;

	struct hs_context *context; /* See context.h. */
};

struct hs_example {
	const char *command_line; /* NULL ends a table. */
	const char *purpose;
};

enum {
	HS_ANY_NUMBER = -1
};

struct hs_command {
	const char *name;
	const char *summary;     /* For the list of commands: lower case, no full stop. */
	const char *description; /* One paragraph. */
	const struct hs_example *examples;

	const char *operands; /* As usage shows them, such as "TRACE...". */
	unsigned least_operands;
	int most_operands;
	bool operands_end_options; /* They are another program's command line. */

	unsigned takes;                  /* HS_TAKES_ bits: the shared flags that apply. */
	const struct hs_option *options; /* Its own; may be NULL. */
	const struct hs_option *(*make_options)(
		void);       /* For those that no static table can hold. */
	bool private_output; /* What -o names is as revealing as a trace, so it gets mode 0600. */

	/* On failure the error is printed, and what -o names is left as it was. */
	bool (*run)(struct hs_invocation *call, struct hs_error *err);
};

#define HS_COMMAND(name) extern const struct hs_command hs_command_##name;
#include "decoder/cli/command_table.h"
#undef HS_COMMAND

/* Ends with NULL. */
extern const struct hs_command *const hs_commands[];

const struct hs_command *hs_command_find(const char *name);

typedef HS_VECTOR(const struct hs_option *) hs_option_list;

/* The command's own flags, then the shared ones that it takes. The caller frees the vector. */
hs_option_list hs_command_options(const struct hs_command *command);

/* As hs_fail, for a command line that makes no sense. */
#define hs_fail_usage(call, err, ...) ((call)->status = HS_STATUS_USAGE, hs_fail(err, __VA_ARGS__))

/* For a command whose output is not text: fails if it would go to a terminal. */
bool hs_refuse_terminal(struct hs_invocation *call, struct hs_error *err);
