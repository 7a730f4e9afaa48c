/*
 * decoder/cli/command.h: what a command declares, and what it is handed.
 *
 * A new command is a file commands/NAME.c that defines hs_command_NAME, and a row in meson.build.
 */
#pragma once

#include "decoder/cli/option.h"
#include "decoder/cli/shared_options.h"
#include "decoder/output/preamble.h"
#include "decoder/query/input.h"
#include "decoder/query/paths.h"

enum hs_status {
	HS_STATUS_DONE = 0,
	HS_STATUS_CHECK_FAILED = 1,
	HS_STATUS_USAGE = 2,
	HS_STATUS_UNUSABLE_FILE = 3,
};

struct hs_invocation {
	const struct hs_command *command;
	hs_word_list operands; /* Followed by a NULL. */
	const struct hs_options *options;

	/*
	 * Both write to stdout, or to what -o names. Write errors are reported after the command.
	 */
	struct hs_printer out;
	struct hs_json json;

	struct hs_query query;
	hs_path_list traces; /* See hs_find_traces(). */
	int status;          /* A command may set this. If it fails without, the error decides. */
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

typedef HS_VECTOR(const struct hs_option *) hs_option_list;

/* The command's own flags, then the shared ones that it takes. The caller frees the vector. */
hs_option_list hs_command_options(const struct hs_command *command);

/* For a command whose output is not text: fails if it would go to a terminal. */
bool hs_refuse_terminal(struct hs_invocation *call, struct hs_error *err);

/* Opens the first operand, which may be a folder: see query/operands.h. NULL on failure. */
struct hs_input *hs_open_operand(struct hs_invocation *call, unsigned flags, struct hs_error *err);

/* Sets `traces` to the operands, with each folder's traces in its place. */
bool hs_find_traces(struct hs_invocation *call, struct hs_error *err);
/* What --merge says, else `by_default`; but never for a single trace. */
bool hs_merges(const struct hs_invocation *call, bool by_default);

/*
 * Opens each of those, or with `merges` all as one, for `visit`. Among several, one that fails is
 * reported and sets the status, and does not keep the others from their turn.
 */
bool hs_visit_traces(struct hs_invocation *call, bool merges, unsigned flags,
                     bool (*visit)(struct hs_invocation *call, struct hs_input *input,
                                   struct hs_error *err),
                     struct hs_error *err);

/* Writes the preamble, as text or as the first members of a document. Returns true for --json. */
bool hs_begin_answer(struct hs_invocation *call, const struct hs_input *input);
void hs_end_answer(struct hs_invocation *call);
/* For an output that has no place for caveats: says each on stderr, once. */
void hs_note_caveats(const struct hs_input *input);

/* Prints the error, and sets the status unless the command has. */
void hs_report_failure(struct hs_invocation *call, const struct hs_error *err);
/* Prints what --strict objects to in the inputs that have been closed, and sets the status. */
void hs_apply_strict(struct hs_invocation *call);

/* The `leave_out` of an invocation's query. */
void hs_leave_out(struct hs_query *query, const struct hs_error *err);
/* Another, which leaves the status alone. */
void hs_warn_of_trace(struct hs_query *query, const struct hs_error *err);
