#include "decoder/output/text/printer.h"

#include <stdarg.h>
#include <string.h>
#include <sys/ioctl.h>

#include "decoder/base/memory.h"
#include "decoder/output/escape.h"

enum {
	DEFAULT_WIDTH = 100,
	LEAST_WIDTH = 40,
	MOST_WIDTH = 1000,
	LEAST_NAME_COLUMNS = 16,
};

static const char *variable(const char *name)
{
	const char *value = getenv(name);
	return value ? value : "";
}

static bool locale_is_utf8(void)
{
	static const char *const names[] = { "LC_ALL", "LC_CTYPE", "LANG" };

	for (size_t i = 0; i < HS_COUNT_OF(names); i++) {
		const char *locale = variable(names[i]);
		if (*locale)
			return strcasestr(locale, "utf-8") || strcasestr(locale, "utf8");
	}
	return false;
}

struct hs_printer hs_printer_for(FILE *file)
{
	bool is_terminal = isatty(fileno(file));
	unsigned long width = strtoul(variable("COLUMNS"), NULL, 10);
	struct winsize window;
	if (!width && is_terminal && ioctl(fileno(file), TIOCGWINSZ, &window) == 0)
		width = window.ws_col;

	return (struct hs_printer){
		.file = file,
		.width = width ? (unsigned)HS_MIN(HS_MAX(width, LEAST_WIDTH), MOST_WIDTH)
		               : DEFAULT_WIDTH,
		.fits_names = is_terminal || width,
		.color = is_terminal && !*variable("NO_COLOR") &&
		         strcmp(variable("TERM"), "dumb") != 0,
		.unicode = locale_is_utf8(),
	};
}

/* One conversion of a format, with any `*` replaced by its argument. */
struct conversion {
	char flags[8];
	int width;
	int precision; /* Negative: none. */
	bool is_long;
	char type;
};

static int take_number(const char **format, va_list *arguments)
{
	if (**format == '*') {
		++*format;
		return va_arg(*arguments, int);
	}
	int number = 0;
	for (; **format >= '0' && **format <= '9'; ++*format)
		number = number * 10 + (**format - '0');
	return number;
}

static struct conversion take_conversion(const char **format, va_list *arguments)
{
	struct conversion conversion = { .precision = -1 };

	size_t flags = strspn(*format, "-+ #0");
	memcpy(conversion.flags, *format, HS_MIN(flags, sizeof(conversion.flags) - 1));
	*format += flags;
	conversion.width = take_number(format, arguments);
	if (**format == '.') {
		++*format;
		conversion.precision = take_number(format, arguments);
	}
	conversion.is_long = strspn(*format, "ljzt") > 0;
	*format += strspn(*format, "hljzt");
	conversion.type = *(*format)++;
	return conversion;
}

static size_t put_spaces(FILE *file, size_t count)
{
	for (size_t i = 0; i < count; i++)
		putc_unlocked(' ', file);
	return count;
}

static size_t put_escaped(FILE *file, const char *text, size_t size)
{
	size_t plain = 0;
	while (plain < size && text[plain] >= ' ' && text[plain] <= '~')
		plain++;
	if (plain == size)
		return file ? fwrite_unlocked(text, 1, size, file) : size;

	hs_auto_free char *part = hs_format("%.*s", (int)size, text);
	hs_auto_free char *escaped = hs_escape(part);
	if (file)
		fputs(escaped, file);
	return hs_columns(escaped);
}

static size_t put_string(FILE *file, const struct conversion *conversion, const char *text)
{
	size_t size = conversion->precision < 0 ? strlen(text)
	                                        : strnlen(text, (size_t)conversion->precision);
	size_t width = (size_t)abs(conversion->width);
	size_t padding = width ? width - HS_MIN(width, put_escaped(NULL, text, size)) : 0;
	bool pads_right = conversion->width < 0 || strchr(conversion->flags, '-');

	put_spaces(file, pads_right ? 0 : padding);
	size_t columns = put_escaped(file, text, size);
	put_spaces(file, pads_right ? padding : 0);
	return columns + padding;
}

static size_t put_number(FILE *file, const struct conversion *conversion, va_list *arguments)
{
	char format[16];
	char *next = stpcpy(stpcpy(stpcpy(format, "%"), conversion->flags), "*.*");
	*next = 'l';
	next += conversion->is_long;
	*next++ = conversion->type;
	*next = '\0';

	int width = conversion->width;
	int precision = conversion->precision;
	int printed;
	/* NOLINTBEGIN(bugprone-branch-clone): they differ in the type that va_arg takes. */
	if (strchr("efg", conversion->type))
		printed = fprintf(file, format, width, precision, va_arg(*arguments, double));
	else if (conversion->is_long)
		printed = fprintf(file, format, width, precision, va_arg(*arguments, long));
	else
		printed = fprintf(file, format, width, precision, va_arg(*arguments, int));
	/* NOLINTEND(bugprone-branch-clone) */
	return (size_t)HS_MAX(printed, 0);
}

static size_t put_formatted(FILE *file, const char *format, va_list *arguments)
{
	size_t columns = 0;
	while (*format) {
		char next = *format++;
		if (next != '%' || *format == '%') {
			format += next == '%';
			putc_unlocked(next, file);
			columns = next == '\n' ? 0 : columns + ((next & 0xc0) != 0x80);
			continue;
		}
		struct conversion conversion = take_conversion(&format, arguments);
		if (conversion.type == 's')
			columns += put_string(file, &conversion, va_arg(*arguments, const char *));
		else
			columns += put_number(file, &conversion, arguments);
	}
	return columns;
}

static size_t put_styled(const struct hs_printer *out, enum hs_style style, const char *format,
                         va_list *arguments)
{
	/* Only the basic colours, which a terminal's theme keeps legible on its background. */
	static const char *const codes[] = {
		[HS_STYLE_HEADING] = "1", [HS_STYLE_FIGURE] = "1", [HS_STYLE_NAME] = "36",
		[HS_STYLE_DIM] = "2",     [HS_STYLE_GOOD] = "32",  [HS_STYLE_WARNING] = "1;33",
		[HS_STYLE_BAD] = "1;31",
	};
	bool styled = out->color && style != HS_STYLE_PLAIN;

	if (styled)
		fprintf(out->file, "\033[%sm", codes[style]);
	size_t columns = put_formatted(out->file, format, arguments);
	if (styled)
		fputs("\033[0m", out->file);
	return columns;
}

size_t hs_print(const struct hs_printer *out, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	size_t columns = put_formatted(out->file, format, &arguments);
	va_end(arguments);
	return columns;
}

size_t hs_print_styled(const struct hs_printer *out, enum hs_style style, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	size_t columns = put_styled(out, style, format, &arguments);
	va_end(arguments);
	return columns;
}

size_t hs_print_fitted(const struct hs_printer *out, enum hs_style style, const char *name,
                       size_t columns)
{
	hs_auto_free char *fitted = hs_escape_to_fit(name, out->fits_names ? columns : SIZE_MAX);
	return hs_print_styled(out, style, "%s", fitted);
}

size_t hs_printer_room(const struct hs_printer *out, size_t used)
{
	return used + LEAST_NAME_COLUMNS < out->width ? out->width - used : LEAST_NAME_COLUMNS;
}

void hs_print_heading(const struct hs_printer *out, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	putc('\n', out->file);
	put_styled(out, HS_STYLE_HEADING, format, &arguments);
	putc('\n', out->file);
	va_end(arguments);
}

void hs_print_wrapped(const struct hs_printer *out, size_t indent, const char *text)
{
	size_t width = HS_MIN(out->width, DEFAULT_WIDTH);
	size_t column = indent;

	while (*(text += strspn(text, " "))) {
		size_t size = strcspn(text, " ");
		if (column > indent && column + 1 + put_escaped(NULL, text, size) > width) {
			putc('\n', out->file);
			column = put_spaces(out->file, indent);
		}
		column += put_spaces(out->file, column > indent);
		column += put_escaped(out->file, text, size);
		text += size;
	}
	putc('\n', out->file);
}

void hs_print_bar(const struct hs_printer *out, uint64_t part, uint64_t whole, size_t columns)
{
	static const char *const partial[] = { "", "▏", "▎", "▍", "▌", "▋", "▊", "▉" };
	if (!part || !whole)
		return;

	double share = (double)HS_MIN(part, whole) / (double)whole;
	size_t eighths = HS_MAX((size_t)(share * (double)columns * 8), 1);
	for (size_t i = 0; i < eighths / 8; i++)
		fputs(out->unicode ? "█" : "#", out->file);
	if (out->unicode)
		fputs(partial[eighths % 8], out->file);
	else if (eighths < 8)
		putc('.', out->file);
}
