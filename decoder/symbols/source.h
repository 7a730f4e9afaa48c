/* decoder/symbols/source.h: the text of a frame's source line. */
#pragma once

#include <stdio.h>

#include "decoder/symbols/symbols.h"

struct hs_source_line {
	char text[256]; /* Without the white space around it; cut if longer. Untrusted bytes. */
	uint64_t modified_unix_ns; /* Of the file. */
};

/* Looks under the sysroot, then at `path` itself. NULL if neither is a file of text. */
FILE *hs_symbols_open_source(const struct hs_symbols *symbols, const char *path,
                             uint64_t *modified_unix_ns);

/* False if there is no such line, or it is blank. */
bool hs_symbols_source_line(const struct hs_symbols *symbols, const char *path, uint32_t number,
                            struct hs_source_line *line);
