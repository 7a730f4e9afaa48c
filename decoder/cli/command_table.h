/* decoder/cli/command_table.h: the commands, in the order of `heapscribe --help`. */

HS_COMMAND(help)
