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

struct parser {
	hs_suppressions *list;
	const char *path;
	size_t line;
	/* Which part of a valgrind entry comes next. */
	enum {
		OUTSIDE,
		NAME,
		KIND,
		FRAMES,
		REST_OF_SKIPPED
	} next;
	struct hs_suppression entry;
};

static void free_suppression(struct hs_suppression *suppression)
{
	hs_vector_for_each(frame, &suppression->frames)
		free(frame->glob);
	hs_vector_free(&suppression->frames);
	free(suppression->pattern);
	*suppression = (struct hs_suppression){ 0 };
}

static bool refuse(const struct parser *parser, const char *text, const char *remedy,
                   struct hs_error *err)
{
	return hs_fail(err, "line %zu of '%s' is not a suppression: %.80s\n%s", parser->line,
	               parser->path, text, remedy);
}

/* What follows "KEY:", or NULL. */
static char *value_of(char *text, const char *key)
{
	if (strncasecmp(text, key, strlen(key)) != 0)
		return NULL;
	text = trimmed(text + strlen(key));
	return *text == ':' ? trimmed(text + 1) : NULL;
}

static bool parse_kinds(char *text, unsigned *kinds)
{
	static const char *const names[] = { "definite",  "indirect", "possible",
		                             "reachable", "none",     "all" };
	static const unsigned bits[] = { 1, 2, 4, 8, 0, HS_ALL_LEAK_KINDS };
	*kinds = 0;
	for (char *word; (word = strsep(&text, ","));) {
		size_t i = 0;
		while (i < HS_COUNT_OF(names) && strcasecmp(trimmed(word), names[i]) != 0)
			i++;
		if (i == HS_COUNT_OF(names))
			return false;
		*kinds |= bits[i];
	}
	return true;
}

static bool parse_frame(struct parser *parser, char *text, struct hs_error *err)
{
	static const char *const keys[] = {
		[HS_MATCH_FUNCTION] = "fun", [HS_MATCH_MODULE] = "obj", [HS_MATCH_SOURCE] = "src"
	};
	char *value = value_of(text, "match-leak-kinds");
	if (value)
		return parse_kinds(value, &parser->entry.kinds) ||
		       refuse(parser, text,
		              "The kinds are definite, indirect, possible, reachable, all and "
		              "none.",
		              err);

	struct hs_frame_pattern frame = { .kind = HS_MATCH_FUNCTION };
	while (frame.kind < HS_MATCH_ANY_FRAMES && !(value = value_of(text, keys[frame.kind])))
		frame.kind++;
	if (!value && strcmp(text, "...") != 0)
		return refuse(parser, text, "A frame is fun:NAME, obj:PATH, src:FILE[:LINE] or ...",
		              err);
	char *colon = frame.kind == HS_MATCH_SOURCE ? strrchr(value, ':') : NULL;
	if (colon) {
		frame.line = (uint32_t)strtoul(colon + 1, NULL, 10);
		*colon = '\0';
	}
	frame.glob = value ? hs_strdup(value) : NULL;
	hs_vector_push(&parser->entry.frames, frame);
	return true;
}

static bool parse_entrys_line(struct parser *parser, char *text, struct hs_error *err)
{
	const char *colon = strrchr(text, ':');
	if (strcmp(text, "}") == 0) {
		if (parser->next == REST_OF_SKIPPED) {
			parser->list->skipped++;
			free_suppression(&parser->entry);
		} else if (parser->entry.frames.count) {
			hs_vector_push(parser->list, parser->entry);
			parser->entry = (struct hs_suppression){ 0 };
		} else {
			return refuse(
				parser, text,
				"An entry has a name, a kind such as Memcheck:Leak, and frames.",
				err);
		}
		parser->next = OUTSIDE;
	} else if (parser->next == NAME) {
		parser->entry.pattern = hs_strdup(text);
		parser->next = KIND;
	} else if (parser->next == KIND) {
		if (!colon)
			return refuse(
				parser, text,
				"After an entry's name comes its kind, such as Memcheck:Leak.",
				err);
		parser->next = strcasestr(text, "memcheck") && strcasecmp(colon, ":leak") == 0
		                       ? FRAMES
		                       : REST_OF_SKIPPED;
	} else if (parser->next == FRAMES) {
		return parse_frame(parser, text, err);
	}
	return true;
}

static bool parse_line(struct parser *parser, char *text, struct hs_error *err)
{
	text = trimmed(text);
	if (!*text || *text == '#')
		return true;
	if (parser->next != OUTSIDE)
		return parse_entrys_line(parser, text, err);

	struct hs_suppression suppression = { .path = parser->path,
		                              .line = parser->line,
		                              .kinds = HS_ALL_LEAK_KINDS,
		                              .is_valgrinds = strcmp(text, "{") == 0 };
	if (suppression.is_valgrinds) {
		parser->entry = suppression;
		parser->next = NAME;
		return true;
	}
	const char *pattern = value_of(text, "leak");
	if (!pattern || !*pattern)
		return refuse(parser, text,
		              "Write leak:PATTERN, where PATTERN matches a function, file or "
		              "module, or an entry of valgrind's between { and }.",
		              err);
	suppression.pattern = hs_strdup(pattern);
	hs_vector_push(parser->list, suppression);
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

	struct parser parser = { .list = list, .path = path };
	bool is_sound = true;
	for (char *next = text; *next && is_sound;) {
		char *start = next;
		char *end = start + strcspn(start, "\r\n");
		next = end + (*end != '\0') + (end[0] == '\r' && end[1] == '\n');
		*end = '\0';
		parser.line++;
		is_sound = parse_line(&parser, start, err);
	}
	if (is_sound && parser.next != OUTSIDE)
		is_sound = hs_fail(err, "the entry at line %zu of '%s' lacks its closing }",
		                   parser.entry.line, path);
	free_suppression(&parser.entry);
	return is_sound;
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
		free_suppression(suppression);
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

bool hs_valgrind_glob_matches(const char *glob, const char *text)
{
	const char *after_star = NULL, *retry = NULL;
	while (*text) {
		if (*glob == '*') {
			after_star = ++glob;
			retry = text;
		} else if (*glob == '?' || *glob == *text) {
			glob++;
			text++;
		} else if (after_star) {
			glob = after_star;
			text = ++retry;
		} else {
			return false;
		}
	}
	return !glob[strspn(glob, "*")];
}
