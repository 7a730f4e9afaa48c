/* decoder/cli/help.h: the table of commands, and --help from it. */
#pragma once

#include "decoder/cli/command.h"

/* Ends with NULL. */
extern const struct hs_command *const hs_commands[];
const struct hs_command *hs_command_find(const char *name);

/* The flags that stand in place of a command. main.c acts on them. */
extern const struct hs_option hs_program_flags[];

void hs_print_overview(const struct hs_printer *out);
void hs_print_command_help(const struct hs_printer *out, const struct hs_command *command);

/* Fails, naming the command that is most like `name`. */
bool hs_fail_unknown_command(const char *name, struct hs_error *err);
