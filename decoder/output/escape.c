#include "decoder/output/escape.h"

#include <locale.h>
#include <wchar.h>

#include "decoder/base/vector.h"
#include "decoder/output/utf8.h"

typedef HS_VECTOR(char) text_builder;

struct character {
	size_t bytes;
	size_t columns;
	bool needs_escape;
};

/* Output is UTF-8 whatever the user's locale, so the widths come from one that is too. */
static size_t columns_of(uint32_t code)
{
	static locale_t utf8;
	if (code < 0x80)
		return 1;
	if (!utf8 && !(utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL)))
		return 1;

	locale_t previous = uselocale(utf8);
	int columns = wcwidth((wchar_t)code);
	uselocale(previous);
	return columns < 0 ? 1 : (size_t)columns;
}

static struct character character_at(const char *text)
{
	uint32_t code;
	size_t bytes = hs_utf8_decode(text, &code);
	if (!bytes || hs_is_control(code))
		return (struct character){ .bytes = 1, .columns = 4, .needs_escape = true };
	return (struct character){ .bytes = bytes, .columns = columns_of(code) };
}

/* Leaves the text terminated. */
static void append(text_builder *built, const char *bytes, size_t size)
{
	hs_vector_reserve(built, built->count + size + 1);
	memcpy(built->items + built->count, bytes, size);
	built->count += size;
	built->items[built->count] = '\0';
}

static void append_text(text_builder *built, const char *text)
{
	append(built, text, strlen(text));
}

/* Returns what follows the character. */
static const char *append_character(text_builder *built, const char *text)
{
	struct character character = character_at(text);
	if (character.needs_escape) {
		char escape[sizeof("\\xNN")];
		snprintf(escape, sizeof(escape), "\\x%02x", (uint8_t)*text);
		append_text(built, escape);
	} else {
		append(built, text, character.bytes);
	}
	return text + character.bytes;
}

char *hs_escape(const char *text)
{
	text_builder built = { 0 };
	append_text(&built, "");
	while (*text)
		text = append_character(&built, text);
	return built.items;
}

size_t hs_columns(const char *text)
{
	size_t columns = 0;
	while (*text) {
		struct character character = character_at(text);
		columns += character.columns;
		text += character.bytes;
	}
	return columns;
}

char *hs_escape_to_fit(const char *text, size_t columns)
{
	size_t total = hs_columns(text);
	if (total <= columns)
		return hs_escape(text);

	size_t kept = columns > 3 ? columns - 3 : 0;
	size_t head_end = kept / 2;
	size_t tail_start = total - (kept - head_end);
	text_builder built = { 0 };
	size_t column = 0;
	for (; column + character_at(text).columns <= head_end;
	     text = append_character(&built, text))
		column += character_at(text).columns;
	append_text(&built, "...");
	for (; column < tail_start; text += character_at(text).bytes)
		column += character_at(text).columns;
	while (*text)
		text = append_character(&built, text);
	return built.items;
}

static bool needs_escape(const char *text)
{
	for (; *text; text += character_at(text).bytes) {
		if (character_at(text).needs_escape)
			return true;
	}
	return false;
}

static void append_quoted(text_builder *built, const char *word)
{
	static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
				    "0123456789_-+=:,./@%";
	if (*word && *word != '=' && !word[strspn(word, plain)]) {
		append_text(built, word);
		return;
	}

	/* Only $'...' can spell a control code, and only there is a backslash special. */
	bool escapes = needs_escape(word);
	append_text(built, escapes ? "$'" : "'");
	while (*word) {
		if (*word == '\'' && !escapes) {
			append_text(built, "'\\''");
			word++;
			continue;
		}
		if (escapes && (*word == '\'' || *word == '\\'))
			append_text(built, "\\");
		word = append_character(built, word);
	}
	append_text(built, "'");
}

char *hs_shell_quote(const char *word)
{
	return hs_shell_join(&word, 1);
}

char *hs_shell_join(const char *const *words, size_t count)
{
	text_builder built = { 0 };
	append_text(&built, "");
	for (size_t i = 0; i < count; i++) {
		append_text(&built, i ? " " : "");
		append_quoted(&built, words[i]);
	}
	return built.items;
}
