/* decoder/cli/command_table.h: the commands, in the order of `heapscribe --help`. */

HS_COMMAND(run)
HS_COMMAND(report)
HS_COMMAND(ledger)
HS_COMMAND(timeline)
HS_COMMAND(growth)
HS_COMMAND(diff)
HS_COMMAND(check)
HS_COMMAND(map)
HS_COMMAND(events)
HS_COMMAND(modules)
HS_COMMAND(pack)
HS_COMMAND(help)
