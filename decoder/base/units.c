#include "decoder/base/units.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "decoder/base/match.h"

HS_PRINTF(1, 2) static struct hs_short_text short_text(const char *format, ...)
{
	struct hs_short_text result;
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(result.text, sizeof(result.text), format, arguments);
	va_end(arguments);
	return result;
}

/* For three significant digits. */
static int decimals_of(double value)
{
	return value < 9.995 ? 2 : value < 99.95 ? 1 : 0;
}

struct hs_short_text hs_size_text(uint64_t bytes)
{
	if (bytes < HS_KIB)
		return short_text("%" PRIu64 " B", bytes);

	const char *prefix = "KMGTPE";
	double value = (double)bytes / 1024;
	for (; value >= 1023.5; prefix++)
		value /= 1024;
	return short_text("%.*f %ciB", decimals_of(value), value, *prefix);
}

struct hs_short_text hs_size_change_text(int64_t bytes)
{
	if (bytes < 0)
		return short_text("-%s", HS_SIZE(-(uint64_t)bytes));
	return short_text("%s%s", bytes ? "+" : "", HS_SIZE((uint64_t)bytes));
}

struct hs_short_text hs_count_text(uint64_t count)
{
	const struct hs_short_text digits = short_text("%" PRIu64, count);
	struct hs_short_text result = { 0 };
	char *next = result.text;

	size_t length = strlen(digits.text);
	for (size_t i = 0; i < length; i++) {
		if (i && (length - i) % 3 == 0)
			*next++ = ',';
		*next++ = digits.text[i];
	}
	return result;
}

struct hs_short_text hs_counted_text(uint64_t count, const char *noun)
{
	const char *ending = hs_glob_matches("*@(s|ch)", noun, FNM_EXTMATCH) ? "es" : "s";
	return short_text("%s %s%s", HS_COUNT(count), noun, count == 1 ? "" : ending);
}

struct hs_short_text hs_duration_text(uint64_t time_us)
{
	uint64_t seconds = time_us / 1000000;
	uint64_t minutes = seconds / 60;
	uint64_t hours = minutes / 60;

	if (time_us && time_us < 1000)
		return short_text("<1 ms");
	if (!seconds)
		return short_text("%" PRIu64 " ms", time_us / 1000);
	if (minutes < 2) {
		double value = (double)time_us / 1e6;
		return short_text("%.*f s", decimals_of(value), value);
	}
	if (hours < 2)
		return short_text("%" PRIu64 " min %02" PRIu64 " s", minutes, seconds % 60);
	if (hours < 48)
		return short_text("%" PRIu64 " h %02" PRIu64 " min", hours, minutes % 60);
	return short_text("%" PRIu64 " d %02" PRIu64 " h", hours / 24, hours % 24);
}

/* Rounding never turns "some" into "none", or "nearly all" into "all". */
struct hs_short_text hs_percent_text(uint64_t part, uint64_t whole)
{
	if (!part || !whole)
		return short_text("0%%");

	double percent = 100.0 * (double)part / (double)whole;
	if (percent < 0.05)
		return short_text("<0.1%%");
	if (part < whole && percent >= 99.5)
		return short_text(">99%%");
	return short_text("%.*f%%", percent < 9.95, percent);
}

struct hs_short_text hs_margin_text(uint64_t estimate, uint64_t margin)
{
	double percent = estimate ? 100.0 * (double)margin / (double)estimate : 0;
	return short_text("+/-%.*f%%", percent < 9.95, percent);
}

/* glibc has sigabbrev_np() only since 2.32. x86-64 and aarch64 number these alike. */
static const char *const signal_names[] = {
	NULL,   "HUP",  "INT",  "QUIT", "ILL",    "TRAP",   "ABRT",  "BUS",  "FPE",  "KILL", "USR1",
	"SEGV", "USR2", "PIPE", "ALRM", "TERM",   "STKFLT", "CHLD",  "CONT", "STOP", "TSTP", "TTIN",
	"TTOU", "URG",  "XCPU", "XFSZ", "VTALRM", "PROF",   "WINCH", "POLL", "PWR",  "SYS",
};

struct hs_short_text hs_signal_text(unsigned number)
{
	const char *name = number < HS_COUNT_OF(signal_names) ? signal_names[number] : NULL;
	return name ? short_text("SIG%s", name) : short_text("signal %u", number);
}

struct hs_short_text hs_rate_text(double bytes_per_second)
{
	static const struct {
		const char *name;
		double seconds;
	} units[] = { { "s", 1 }, { "min", 60 }, { "h", 3600 }, { "d", 86400 } };

	size_t unit = 0;
	while (unit + 1 < HS_COUNT_OF(units) && bytes_per_second * units[unit].seconds < 100)
		unit++;
	double bytes = HS_MIN(bytes_per_second * units[unit].seconds + 0.5, 0x1p62);
	struct hs_short_text result;
	snprintf(result.text, sizeof(result.text), "%.16s/%s", HS_SIZE_CHANGE((int64_t)bytes),
	         units[unit].name);
	return result;
}
