/* decoder/output/text/chart.h: rows of columns, drawn with characters. */
#pragma once

#include "decoder/output/text/printer.h"

/*
 * Line `row` of a chart that is `height` lines high, counted from the bottom. Only a value that
 * reaches `full` fills its column, and only 0 leaves it empty. Does not end the line.
 */
void hs_print_chart_row(const struct hs_printer *out, const uint64_t *values, size_t count,
                        uint64_t full, size_t row, size_t height);

/* A chart of one line, scaled to its greatest value, that takes exactly `count` columns. */
void hs_print_sparkline(const struct hs_printer *out, const uint64_t *values, size_t count);
