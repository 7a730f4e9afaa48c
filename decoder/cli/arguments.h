/* decoder/cli/arguments.h: from the words after a command's name to its flags and operands. */
#pragma once

#include "decoder/cli/command.h"

/*
 * Stores each flag's value and fills `call->operands`. `words` ends with NULL. Stops at --help, and
 * sets `*wants_help`.
 */
bool hs_arguments_parse(struct hs_invocation *call, char **words, bool *wants_help,
                        struct hs_error *err);
