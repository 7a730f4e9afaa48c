/*
 * A name is a path, whose segments are joined by "::". One kind of segment stands for an impl
 * block:
 *
 *     <Type as Trait>   <Type>                    first in a path, in both manglings
 *     <impl Trait for Type>   <impl Type>         after the block's module, in the legacy one
 *     {impl#3}                                    after the block's module, in DWARF
 *
 * The short name has a path in that place. Its crate should be the one that holds the code, since
 * that decides whether the function is skipped as a wrapper.
 */
#include "decoder/stacks/rust_name.h"

#include <ctype.h>
#include <string.h>

#include "decoder/base/memory.h"
#include "decoder/base/vector.h"

/* Paths within impl blocks within paths. A real name has two or three. */
enum {
	MAX_DEPTH = 16
};

struct parser {
	const char *next;
	unsigned depth;
	bool is_rust; /* Something was met that only Rust writes. */
	HS_VECTOR(char) path;
};

static char *take_path(struct parser *parser);

static bool starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

static bool skip(const char **text, const char *prefix)
{
	bool found = starts_with(*text, prefix);
	*text += found ? strlen(prefix) : 0;
	return found;
}

/* The length of an arrow or a constant, in which a bracket is none; otherwise 1. */
static size_t token_length(const char *text)
{
	/* The legacy mangling has no '-', and writes '.' for it. */
	if (starts_with(text, " ->") || starts_with(text, " .>"))
		return 3;
	if (text[0] == '\'' && text[1] && text[2] == '\'')
		return 3;
	if (text[0] != '"')
		return 1;
	size_t length = 1;
	while (text[length] && text[length] != '"')
		length += text[length] == '\\' && text[length + 1] ? 2 : 1;
	return text[length] ? length + 1 : length;
}

/* The first `word` outside brackets, or else the bracket that closes around `text`, or NULL. */
static const char *find_outside_brackets(const char *text, const char *word)
{
	for (size_t open = 0; *text; text += token_length(text)) {
		if (!open && word && starts_with(text, word))
			return text;
		if (strchr("<([{", *text))
			open++;
		else if (strchr(">)]}", *text) && !open--)
			return text;
	}
	return NULL;
}

static const char *closing_bracket(const char *opening)
{
	return find_outside_brackets(opening + 1, NULL);
}

/* What follows `word`, if that comes before the bracket that closes around `text`. */
static const char *after_word(const char *text, const char *word)
{
	const char *found = find_outside_brackets(text, word);
	return found && skip(&found, word) ? found : NULL;
}

static char *path_at(const char *text, unsigned depth)
{
	struct parser parser = { .next = text, .depth = depth + 1 };
	return depth < MAX_DEPTH ? take_path(&parser) : NULL;
}

static bool is_standard(const char *path)
{
	return starts_with(path, "std::") || starts_with(path, "core::") ||
	       starts_with(path, "alloc::");
}

/* Of `&'a mut dyn for<'b> Trait + Send`, the trait. */
static const char *after_type_prefixes(const char *type)
{
	for (;;) {
		if (*type == '\'')
			type += strcspn(type, " ");
		else if (starts_with(type, "for<") && closing_bracket(type + 3))
			type = closing_bracket(type + 3) + 1;
		else if (!skip(&type, "&") && !skip(&type, " ") && !skip(&type, "mut ") &&
		         !skip(&type, "dyn "))
			return type;
	}
}

/* The path of a type that some crate declares. NULL for a built-in type or a type parameter. */
static char *declared_type(const char *type, unsigned depth)
{
	char *path = path_at(after_type_prefixes(type), depth);
	if (path && strstr(path, "::"))
		return path;
	free(path);
	return NULL;
}

/* Only the standard library can give a built-in type methods. It has a module for each such type.
 */
static char *module_of_built_in(const char *type)
{
	if (*type == '[')
		return hs_strdup(after_word(type + 1, ";") ? "std::array" : "std::slice");
	if (*type == '*')
		return hs_strdup("std::ptr");
	int length = (int)strspn(type, "abcdefghijklmnopqrstuvwxyz0123456789");
	return length ? hs_format("std::%.*s", length, type) : hs_strdup("std");
}

static bool trait_says_more(const char *type, const char *trait)
{
	/* The glue that calls a closure is not the closure. */
	if (starts_with(trait, "core::ops::function::"))
		return true;
	/* The standard library cannot implement another crate's trait. */
	if (is_standard(type))
		return !is_standard(trait);
	/* v0 names the actual type even where the standard library implements these for any. */
	return starts_with(trait, "alloc::") || starts_with(trait, "std::slice::") ||
	       (is_standard(trait) && strstr(trait, "::Spec"));
}

/* The path that stands for an impl block. `trait` is NULL if it has none. */
static char *name_of_impl(const char *type, const char *trait, unsigned depth)
{
	hs_auto_free char *type_path = declared_type(type, depth);
	if (!trait)
		return type_path ? hs_strdup(type_path) : module_of_built_in(type);
	hs_auto_free char *trait_path = path_at(trait, depth);
	if (!trait_path)
		return NULL;
	return hs_strdup(!type_path || trait_says_more(type_path, trait_path) ? trait_path
	                                                                      : type_path);
}

/* The path is kept terminated, beyond its count. */
static void append(struct parser *parser, const char *text, size_t length)
{
	hs_vector_reserve(&parser->path, parser->path.count + length + 1);
	*(char *)mempcpy(parser->path.items + parser->path.count, text, length) = '\0';
	parser->path.count += length;
}

static void add_segment(struct parser *parser, const char *text, size_t length)
{
	if (parser->path.count)
		append(parser, "::", 2);
	append(parser, text, length);
}

static bool take_impl(struct parser *parser, const char *type, const char *trait)
{
	hs_auto_free char *name = name_of_impl(type, trait, parser->depth);
	if (!name)
		return false;
	parser->is_rust = true;
	/* As in `impl From<Mine> for String`: only the module shows whose code this is. */
	if (parser->path.count && is_standard(name) && !is_standard(parser->path.items))
		return true;
	parser->path.count = 0;
	add_segment(parser, name, strlen(name));
	return true;
}

static bool take_angle_brackets(struct parser *parser, bool is_first)
{
	const char *inside = parser->next + 1, *end = closing_bracket(parser->next);
	/* gcc's DWARF has "<lambda(int)>". */
	if (!end || *end != '>' || starts_with(inside, "lambda("))
		return false;
	parser->next = end + 1;

	if (skip(&inside, "impl ")) {
		const char *type = after_word(inside, " for ");
		return take_impl(parser, type ? type : inside, type ? inside : NULL);
	}
	if (is_first)
		return take_impl(parser, inside, after_word(inside, " as "));
	parser->is_rust = true; /* These were generic arguments, after "::". */
	return true;
}

/* "{closure#0}", "{shim:vtable#0}" and the like. The legacy mangling doubles the braces. */
static bool take_braces(struct parser *parser)
{
	const char *start = parser->next, *end = closing_bracket(start);
	if (!end || *end != '}' || starts_with(start, "{lambda") || starts_with(start, "{unnamed"))
		return false;
	parser->next = ++end;
	parser->is_rust = true;

	if (start[1] == '{')
		start++, end--;
	size_t length = (size_t)(end - start);
	if (!starts_with(start, "{impl#") && !memmem(start, length, "shim", strlen("shim")))
		add_segment(parser, start, length);
	return true;
}

static bool take_identifier(struct parser *parser)
{
	const char *start = parser->next;
	for (unsigned char c;
	     c = (unsigned char)*parser->next, isalnum(c) || c == '_' || c >= 0x80;)
		parser->next++;
	add_segment(parser, start, (size_t)(parser->next - start));
	return parser->next > start;
}

static bool take_segment(struct parser *parser, bool is_first)
{
	if (*parser->next == '<')
		return take_angle_brackets(parser, is_first);
	if (!(*parser->next == '{' ? take_braces(parser) : take_identifier(parser)))
		return false;

	if (*parser->next == '<') {
		const char *start = parser->next, *end = closing_bracket(start);
		if (!end)
			return false;
		parser->is_rust |= memmem(start, (size_t)(end - start), " .>", 3) != NULL;
		parser->next = end + 1;
	}
	/* The legacy mangling has no "::" before a shim's mark. */
	return !starts_with(parser->next, "{{") || take_braces(parser);
}

/* Stops before whatever cannot continue a path. */
static char *take_path(struct parser *parser)
{
	bool is_sound = take_segment(parser, true);
	while (is_sound && skip(&parser->next, "::"))
		is_sound = take_segment(parser, false);
	char *path = is_sound && parser->path.count ? hs_strdup(parser->path.items) : NULL;
	hs_vector_free(&parser->path);
	return path;
}

char *hs_rust_short_name(const char *function)
{
	struct parser parser = { .next = function };
	char *path = take_path(&parser);
	if (parser.is_rust && !*parser.next)
		return path;
	free(path);
	return NULL;
}
