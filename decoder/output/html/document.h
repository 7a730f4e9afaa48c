/* decoder/output/html/document.h: the page's sources and its data, as one file. */
#pragma once

#include <stdio.h>

#include "common/base.h"

struct hs_web_file {
	const char *name; /* Below decoder/output/web/. NULL ends the table. */
	const unsigned char *bytes;
	size_t size; /* Without the NUL that follows. */
};

/* Made at build time by decoder/output/web/embed.sh. */
extern const struct hs_web_file hs_web_files[];

/*
 * `data` is JSON. It goes in compressed and as base64, so that nothing from a trace is ever seen by
 * the browser's HTML parser.
 */
void hs_html_write_document(FILE *file, const char *data, size_t size);
