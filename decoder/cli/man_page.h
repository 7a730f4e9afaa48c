/* decoder/cli/man_page.h: heapscribe(1), from the tables of commands, flags and settings. */
#pragma once

#include <stdio.h>

/* Writes roff. The page's date is SOURCE_DATE_EPOCH's, or else today's. */
void hs_print_man_page(FILE *out);
