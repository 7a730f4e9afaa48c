#include "decoder/analysis/suppressions.h"

#include <errno.h>
#include <iconv.h>
#include <strings.h>

enum {
	MOST_FILE_BYTES = 16 << 20
};

static bool is_blank(char c)
{
	return c == ' ' || c == '\t';
}

static char *trimmed(char *text)
{
	size_t length = strlen(text);
	while (length && is_blank(text[length - 1]))
		text[--length] = '\0';
	return text + strspn(text, " \t");
}

static bool parse_line(hs_suppressions *list, char *text, const char *path, size_t line,
                       struct hs_error *err)
{
	text = trimmed(text);
	if (!*text || *text == '#')
		return true;

	char *colon = strncasecmp(text, "leak", 4) == 0 ? text + 4 + strspn(text + 4, " \t") : NULL;
	const char *pattern = colon && *colon == ':' ? trimmed(colon + 1) : "";
	if (!*pattern)
		return hs_fail(
			err,
			"line %zu of '%s' is not a suppression: %.80s\n"
			"Write leak:PATTERN, where PATTERN matches a function, file or module.%s",
			line, path, text,
			*text == '{' ? "\nThis looks like Valgrind's syntax, which is not read."
				     : "");
	hs_vector_push(list, { .pattern = hs_strdup(pattern), .path = path, .line = line });
	return true;
}

/* The file as one string, without a byte order mark; NULL if it is not text. */
static char *as_text(const char *bytes, size_t size)
{
	bool is_utf16 =
		size >= 2 && (!memcmp(bytes, "\xff\xfe", 2) || !memcmp(bytes, "\xfe\xff", 2));
	size_t room = size * 2;
	hs_auto_free char *text = hs_alloc(room + 1, 1);
	char *end = text;

	if (is_utf16) {
		iconv_t converter = iconv_open("UTF-8", "UTF-16");
		if ((intptr_t)converter == -1)
			return NULL;
		iconv(converter, (char **)&bytes, &size, &end, &room);
		iconv_close(converter);
		if (size)
			return NULL;
	} else if (size) {
		end = mempcpy(text, bytes, size);
	}
	if (text + strlen(text) != end)
		return NULL;
	return hs_strdup(text + (strncmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0));
}

bool hs_suppressions_parse(hs_suppressions *list, const char *path, const char *bytes, size_t size,
                           struct hs_error *err)
{
	hs_auto_free char *text = as_text(bytes, size);
	if (!text)
		return hs_fail(err, "'%s' is not a text file\nIt should hold leak:PATTERN lines.",
		               path);

	char *next = text;
	for (size_t line = 1; *next; line++) {
		char *start = next;
		char *end = start + strcspn(start, "\r\n");
		next = end + (*end != '\0') + (end[0] == '\r' && end[1] == '\n');
		*end = '\0';
		if (!parse_line(list, start, path, line, err))
			return false;
	}
	return true;
}

bool hs_suppressions_read(hs_suppressions *list, const char *path, struct hs_error *err)
{
	hs_auto_fclose FILE *file = fopen(path, "re");
	hs_auto_free char *bytes = file ? hs_resize(NULL, MOST_FILE_BYTES + 1, 1) : NULL;
	size_t size = file ? fread(bytes, 1, MOST_FILE_BYTES + 1, file) : 0;

	if (!file || ferror(file))
		return hs_fail(err, "cannot read the suppressions in '%s': %s", path,
		               strerror(errno));
	if (size > MOST_FILE_BYTES)
		return hs_fail(err, "'%s' is too large\nA file of suppressions may have 16 MiB.",
		               path);
	return hs_suppressions_parse(list, path, bytes, size, err);
}

void hs_suppressions_free(hs_suppressions *list)
{
	hs_vector_for_each(suppression, list)
		free(suppression->pattern);
	hs_vector_free(list);
}

bool hs_suppression_matches(const char *pattern, const char *text)
{
	bool tied_to_start = *pattern == '^';
	pattern += tied_to_start;
	const char *pattern_end = pattern + strlen(pattern);
	bool tied_to_end = pattern_end > pattern && pattern_end[-1] == '$';
	pattern_end -= tied_to_end;
	const char *text_end = text + strlen(text);

	/* The earliest place for each piece between stars leaves the most room for the rest. */
	for (;; tied_to_start = false) {
		const char *star = memchr(pattern, '*', (size_t)(pattern_end - pattern));
		size_t size = (size_t)((star ? star : pattern_end) - pattern);
		size_t left = (size_t)(text_end - text);
		if (size > left)
			return false;

		const char *from = !star && tied_to_end ? text_end - size : text;
		const char *found = memmem(from, (size_t)(text_end - from), pattern, size);
		if (!found || (tied_to_start && found != text))
			return false;
		if (!star)
			return true;
		text = found + size;
		pattern = star + 1;
	}
}
