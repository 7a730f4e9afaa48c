#include "decoder/cli/man_page.h"

#include <time.h>

#include "common/settings.h"
#include "decoder/cli/help.h"

static const char opening[] =
	".nr HY 0\n"
	".nh\n"
	".ad l\n"
	".SH NAME\n"
	"heapscribe \\- record every allocation of a program, and see where its memory went\n"
	".SH SYNOPSIS\n"
	".nf\n"
	"\\fBheapscribe run\\fR [OPTIONS] [\\-\\-] PROGRAM [ARGUMENT...]\n"
	"\\fBheapscribe\\fR COMMAND [OPTIONS] ARGUMENTS\n"
	"\\fBheapscribe\\fR TRACE\n"
	"\\fBLD_PRELOAD=$(heapscribe \\-\\-library)\\fR PROGRAM [ARGUMENT...]\n"
	".fi\n"
	".SH DESCRIPTION\n"
	"\\fBlibheapscribe.so\\fR is preloaded into an unmodified program.\n"
	"It writes each allocation, with its stack, to one trace for each process.\n"
	"\\fBheapscribe\\fR checks that the program's files are still the same,\n"
	"resolves the addresses, and answers questions.\n"
	".PP\n"
	"A trace alone means \\fBreport\\fR.\n"
	"A file named \\fB\\-\\fR is standard input or output.\n"
	"Results go to standard output, and warnings to standard error.\n"
	".PP\n"
	"A size takes K, M, G or T, all powers of 1024.\n"
	"A switch \\fB\\-\\-NAME\\fR is turned off by \\fB\\-\\-no\\-NAME\\fR.\n"
	".SH OPTIONS\n"
	"These stand in place of a command.\n";

static const char closing[] =
	".PP\n"
	"The decoder reads these:\n"
	".TP\n.B DEBUGINFOD_URLS\nservers to ask for debug files that are not on this machine\n"
	".TP\n.B TMPDIR\nwhere a trace from a pipe is kept, if it has to be read twice\n"
	".TP\n.B COLUMNS\nthe width of text\n"
	".TP\n.B NO_COLOR\nturns color off\n"
	".SH EXIT STATUS\n"
	"\\fBrun\\fR passes on the program's status. For the other commands:\n"
	".TP\n.B 0\nDone.\n"
	".TP\n.B 1\nA \\fBcheck\\fR failed, or \\fB\\-\\-strict\\fR met a changed module or an\n"
	"incomplete trace.\n"
	".TP\n.B 2\nWrong usage.\n"
	".TP\n.B 3\nUnreadable input, or unwritable output.\n"
	".SH SEE ALSO\n"
	".BR heapscribe.h (3),\n"
	".BR ld.so (8)\n"
	".PP\n"
	"The manual is in \\fIshare/doc/heapscribe\\fR, under the prefix of the installation.\n";

/* Escapes what roff would obey, or would print as a character that a shell does not know. */
static void put_text(FILE *out, const char *text)
{
	static const char *const escapes[128] = {
		['\\'] = "\\e",  ['-'] = "\\-",   ['\''] = "\\(aq", ['"'] = "\\(dq",
		['`'] = "\\(ga", ['^'] = "\\(ha", ['~'] = "\\(ti",  ['\n'] = " ",
	};

	if (*text == '.')
		fputs("\\&", out);
	for (const unsigned char *next = (const unsigned char *)text; *next; next++) {
		if (*next < HS_COUNT_OF(escapes) && escapes[*next])
			fputs(escapes[*next], out);
		else
			fputc(*next, out);
	}
}

static void put(FILE *out, const char *before, const char *text, const char *after)
{
	fputs(before, out);
	put_text(out, text);
	fputs(after, out);
}

static void put_title(FILE *out)
{
	const char *epoch = getenv("SOURCE_DATE_EPOCH");
	time_t when = epoch ? (time_t)strtoll(epoch, NULL, 10) : time(NULL);
	struct tm day;
	char date[32] = "";

	if (gmtime_r(&when, &day))
		strftime(date, sizeof(date), "%F", &day);
	fprintf(out, ".TH HEAPSCRIBE 1 \"%s\" \"heapscribe " HS_VERSION "\" \"User Commands\"\n",
	        date);
}

static void put_option(FILE *out, const struct hs_option *option)
{
	fputs(".TP\n", out);
	if (option->letter)
		fprintf(out, "\\fB\\-%c\\fR, ", option->letter);
	put(out, "\\fB\\-\\-", option->name, "\\fR");
	if (option->placeholder)
		put(out, " \\fI", option->placeholder, "\\fR");

	hs_auto_free char *summary = hs_option_summary(option);
	put(out, "\n", summary, "\n");
}

static void put_own_options(FILE *out, const struct hs_option *table)
{
	for (; table && table->name; table++)
		put_option(out, table);
}

static void put_shared_names(FILE *out, unsigned takes)
{
	const char *lead = ".PP\nShared options: \\fB\\-\\-";

	for (const struct hs_shared_option *row = hs_shared_option_table; row->group; row++) {
		if (takes & row->group) {
			put(out, lead, row->option.name, "\\fR");
			lead = ",\n\\fB\\-\\-";
		}
	}
	if (takes)
		fputs(".\n", out);
}

static void put_command(FILE *out, const struct hs_command *command)
{
	put(out, ".SS \"heapscribe ", command->name, " ");
	put(out, "", command->operands, "\"\n");
	put(out, "", command->description, "\n");
	put_own_options(out, command->options);
	put_own_options(out, command->make_options ? command->make_options() : NULL);
	put_shared_names(out, command->takes);
	for (const struct hs_example *example = command->examples; example->command_line;
	     example++) {
		put(out, ".PP\n", example->purpose, "\n");
		put(out, ".RS 4\n.EX\n", example->command_line, "\n.EE\n.RE\n");
	}
}

static void put_variables(FILE *out)
{
	fputs(".SH ENVIRONMENT\n"
	      "The library reads these, and \\fBrun\\fR sets them from its options.\n"
	      "A bad value gets a warning and the default, and the program runs on.\n",
	      out);
	for (size_t i = 0; i < hs_setting_count; i++) {
		const struct hs_setting *setting = &hs_setting_table[i];
		put(out, ".TP\n\\fB", setting->variable, "\\fR");
		put(out, " (default: ", setting->default_text, ")\n");
		put(out, "", setting->summary, ".\n");
		if (!strstr(setting->summary, setting->expected))
			put(out, "It must be ", setting->expected, ".\n");
	}
	fputs(".TP\n.B " HS_ROOT_VARIABLE "\n.TQ\n.B " HS_FILTERS_VARIABLE "\n"
	      "what a traced process hands down to its children; do not set them\n",
	      out);
}

void hs_print_man_page(FILE *out)
{
	put_title(out);
	fputs(opening, out);
	put_own_options(out, hs_program_flags);

	fputs(".SH COMMANDS\n", out);
	for (const struct hs_command *const *command = hs_commands; *command; command++) {
		put(out, ".TP 12\n.B ", (*command)->name, "\n");
		put(out, "", (*command)->summary, "\n");
	}
	for (const struct hs_command *const *command = hs_commands; *command; command++)
		put_command(out, *command);

	fputs(".SH SHARED OPTIONS\nEach means the same to every command that lists it above.\n",
	      out);
	for (const struct hs_shared_option *row = hs_shared_option_table; row->group; row++)
		put_option(out, &row->option);

	put_variables(out);
	fputs(closing, out);
}
