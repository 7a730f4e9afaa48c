#include "decoder/analysis/moment.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

bool hs_parse_duration(const char *text, uint64_t *time_us)
{
	static const struct {
		const char *name;
		double us;
	} units[] = {
		{ "", 1e6 },   { "us", 1 },     { "ms", 1e3 },   { "s", 1e6 },
		{ "m", 60e6 }, { "min", 60e6 }, { "h", 3600e6 }, { "d", 86400e6 },
	};

	char *unit;
	double number = strtod(text, &unit);
	if (unit == text || unit != text + strspn(text, "0123456789."))
		return false;
	unit += strspn(unit, " ");

	for (size_t i = 0; i < HS_COUNT_OF(units); i++) {
		if (strcasecmp(unit, units[i].name) == 0 && number * units[i].us < 0x1p63) {
			*time_us = (uint64_t)(number * units[i].us + 0.5);
			return true;
		}
	}
	return false;
}

bool hs_moment_parse(const char *text, struct hs_moment *moment)
{
	*moment = (struct hs_moment){ .text = text };

	if (strcasecmp(text, "start") == 0) {
		moment->kind = HS_MOMENT_START;
	} else if (strcasecmp(text, "peak") == 0) {
		moment->kind = HS_MOMENT_PEAK;
	} else if (strcasecmp(text, "end") == 0) {
		moment->kind = HS_MOMENT_END;
	} else if (strncasecmp(text, "mark:", 5) == 0 && text[5]) {
		moment->kind = HS_MOMENT_MARK;
		moment->mark = text + 5;
	} else if (hs_parse_duration(text, &moment->time_us)) {
		moment->kind = HS_MOMENT_TIME;
	}
	return moment->kind != HS_MOMENT_NONE;
}
