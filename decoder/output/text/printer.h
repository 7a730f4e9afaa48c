/* decoder/output/text/printer.h: text for people, safe whatever names it carries. */
#pragma once

#include <stdio.h>

#include "common/base.h"

struct hs_printer {
	FILE *file;
	unsigned width; /* In columns, at least 40. Lay pictures and prose out for this. */
	/* Names may be cut to fit. Not in a file or pipe, where they are searched. */
	bool fits_names;
	bool color;
	bool unicode; /* The locale is UTF-8, so box and block characters will show. */
};

enum hs_style {
	HS_STYLE_PLAIN,
	HS_STYLE_HEADING,
	HS_STYLE_FIGURE, /* The number that answers the question. */
	HS_STYLE_NAME,   /* The function that it is about. */
	HS_STYLE_DIM,
	HS_STYLE_GOOD,
	HS_STYLE_WARNING,
	HS_STYLE_BAD,
};

/* Asks the terminal, if `file` is one, and COLUMNS, NO_COLOR, TERM and the locale's variables. */
struct hs_printer hs_printer_for(FILE *file);

/*
 * As fprintf, except that each %s is escaped (see hs_escape) and padded by columns, not bytes. So a
 * newline belongs in the format. Returns the columns printed after the last newline.
 */
size_t hs_print(const struct hs_printer *out, const char *format, ...) HS_PRINTF(2, 3);
size_t hs_print_styled(const struct hs_printer *out, enum hs_style style, const char *format, ...)
	HS_PRINTF(3, 4);

/* Prints a name, cut to `columns` if the printer fits names. Returns the columns printed. */
size_t hs_print_fitted(const struct hs_printer *out, enum hs_style style, const char *name,
                       size_t columns);

/* The columns that remain of a line after `used`, but never too few for a name to be known by. */
size_t hs_printer_room(const struct hs_printer *out, size_t used);

/* A blank line, then a section's title. */
void hs_print_heading(const struct hs_printer *out, const char *format, ...) HS_PRINTF(2, 3);

/* Prose from column `indent`, where the line stands now, wrapped at spaces. Ends the line. */
void hs_print_wrapped(const struct hs_printer *out, size_t indent, const char *text);

/* A bar of `part` in `whole`, which would take `columns`. It is not padded. */
void hs_print_bar(const struct hs_printer *out, uint64_t part, uint64_t whole, size_t columns);
