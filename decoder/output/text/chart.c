#include "decoder/output/text/chart.h"

#include <string.h>

#include "decoder/base/memory.h"

static size_t eighths_in_row(uint64_t value, uint64_t full, size_t row, size_t height)
{
	if (!value)
		return 0;
	size_t eighths = height * 8;
	if (value < full)
		eighths = 1 + (size_t)((double)value / (double)full * (double)(eighths - 1));
	return HS_MIN(eighths - HS_MIN(eighths, row * 8), 8);
}

static size_t print_cells(const struct hs_printer *out, const uint64_t *values, size_t count,
                          uint64_t full, size_t row, size_t height)
{
	static const char *const blocks[] = { " ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" };
	static const char *const letters[] = { " ", "_", ".", ".", ":", ":", "=", "=", "#" };

	while (count && !eighths_in_row(values[count - 1], full, row, height))
		count--;
	hs_auto_free char *line = hs_alloc(count + 1, strlen(blocks[8]));
	char *end = line;
	for (size_t i = 0; i < count; i++)
		end = stpcpy(end,
		             (out->unicode
		                      ? blocks
		                      : letters)[eighths_in_row(values[i], full, row, height)]);
	hs_print_styled(out, HS_STYLE_NAME, "%s", line);
	return count;
}

void hs_print_chart_row(const struct hs_printer *out, const uint64_t *values, size_t count,
                        uint64_t full, size_t row, size_t height)
{
	print_cells(out, values, count, full, row, height);
}

void hs_print_sparkline(const struct hs_printer *out, const uint64_t *values, size_t count)
{
	uint64_t full = 0;
	for (size_t i = 0; i < count; i++)
		full = HS_MAX(full, values[i]);
	hs_print(out, "%*s", (int)(count - print_cells(out, values, count, full, 0, 1)), "");
}
