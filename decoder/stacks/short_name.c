#include "decoder/stacks/short_name.h"

#include <ctype.h>
#include <string.h>

#include "decoder/base/memory.h"
#include "decoder/stacks/rust_name.h"

struct shortener {
	const char *next;
	char *start; /* Never outgrows the input. */
	char *end;
	int open_braces; /* As in "{unnamed type#1}". */
};

static bool starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

static bool skip(struct shortener *name, const char *prefix)
{
	bool found = starts_with(name->next, prefix);
	name->next += found ? strlen(prefix) : 0;
	return found;
}

static void copy(struct shortener *name, size_t size)
{
	name->end = mempcpy(name->end, name->next, size);
	name->next += size;
}

/* What follows the bracket that closes the one at `text`; NULL if none does. */
static const char *after_brackets(const char *text)
{
	size_t parentheses = 0; /* Inside them, < and > may be operators. */
	size_t angles = 0;

	do {
		if (!*text)
			return NULL;
		if (*text == '(' || *text == '[')
			parentheses++;
		else if ((*text == ')' || *text == ']') && parentheses)
			parentheses--;
		else if (*text == '<' && !parentheses)
			angles++;
		else if (*text == '>' && !parentheses && text[-1] != '-')
			angles--;
		text++;
	} while (parentheses || angles);
	return text;
}

static bool at_word_start(const struct shortener *name)
{
	return name->end == name->start || name->end[-1] == ':';
}

/* The length of an operator's name, whose brackets and spaces mean something else; or 0. */
static size_t operator_length(const char *text)
{
	const size_t keyword = strlen("operator");
	if (!starts_with(text, "operator") || isalnum((unsigned char)text[keyword]) ||
	    text[keyword] == '_')
		return 0;

	const char *symbol = text + keyword;
	if (starts_with(symbol, "()"))
		return keyword + 2;
	if (*symbol == ' ')
		return keyword + strcspn(symbol, "(<");
	/* After any other symbol, a '<' opens the template arguments. */
	return keyword + strspn(symbol, *symbol == '<' ? "<=>" : "+-*/%^&|~!=>,[]");
}

static bool take_brackets(struct shortener *name)
{
	const char *after = after_brackets(name->next);
	if (!after)
		return false;

	if (*name->next == '<' && name->end - name->start > 2 && name->end[-1] == ':')
		name->end -= 2; /* gcc's "::<lambda()>". */
	name->next = after;
	while (after[-1] == ')' && (skip(name, " const") || skip(name, " volatile") ||
	                            skip(name, " &&") || skip(name, " &")))
		continue;
	return true;
}

static bool shorten(struct shortener *name)
{
	while (*name->next) {
		if (at_word_start(name) && (skip(name, "(anonymous namespace)::") ||
		                            skip(name, "__cxx11::") || skip(name, "__1::")))
			continue;

		size_t length = at_word_start(name) ? operator_length(name->next) : 0;
		if (length) {
			copy(name, length);
			skip(name, " ");
		} else if (starts_with(name->next, " [clone")) {
			break;
		} else if (strchr("<([", *name->next)) {
			if (!take_brackets(name))
				return false;
		} else if (*name->next == ' ' && !name->open_braces) {
			name->next++;
			name->end = name->start; /* That was the return type. */
		} else {
			name->open_braces += (*name->next == '{') - (*name->next == '}');
			copy(name, 1);
		}
	}
	*name->end = '\0';
	return name->end > name->start;
}

char *hs_short_name(const char *function)
{
	char *buffer = hs_rust_short_name(function);
	if (buffer)
		return buffer;

	buffer = hs_strdup(function);
	struct shortener name = { .next = function, .start = buffer, .end = buffer };

	bool is_demangled = strstr(function, "::") || strpbrk(function, "(<");
	if (is_demangled && !shorten(&name))
		memcpy(buffer, function, strlen(function) + 1);
	return buffer;
}
