/*
 * decoder/cli/option.h: a flag, declared once for parsing, help, man pages and completion.
 *
 * A command keeps its own flags' values in a static struct, with the defaults as its initialiser:
 *
 *     { "pixel", .placeholder = "BYTES", .summary = "...", HS_OPTION_SIZE(&flags.pixel_bytes) },
 */
#pragma once

#include "decoder/base/error.h"
#include "decoder/base/vector.h"

struct hs_option {
	const char *name;        /* Without the dashes. NULL ends a table. */
	char letter;             /* 0: none. */
	const char *placeholder; /* For the value. NULL makes a switch, which also has --no-NAME. */
	const char *summary;
	const char *const *choices; /* The values allowed, ending with NULL, if they are few. */
	/* For a bad value, fails with a sentence that says what it must be. A switch gets "1". */
	bool (*parse)(const struct hs_option *option, const char *value, struct hs_error *err);
	void *target;
	bool *given; /* Set if the flag is used. May be NULL. */
};

bool hs_option_parse_switch(const struct hs_option *, const char *value, struct hs_error *err);
bool hs_option_parse_text(const struct hs_option *, const char *value, struct hs_error *err);
bool hs_option_parse_list(const struct hs_option *, const char *value, struct hs_error *err);
bool hs_option_parse_count(const struct hs_option *, const char *value, struct hs_error *err);
bool hs_option_parse_size(const struct hs_option *, const char *value, struct hs_error *err);
bool hs_option_parse_percent(const struct hs_option *, const char *value, struct hs_error *err);
bool hs_option_parse_choice(const struct hs_option *, const char *value, struct hs_error *err);

/* Does not compile unless `pointer` points to `type`. */
#define HS_OPTION_OF(type, parser, pointer) \
	.parse = (parser), .target = _Generic(*(pointer), type : (pointer))

#define HS_OPTION_SWITCH(pointer) HS_OPTION_OF(bool, hs_option_parse_switch, pointer)
#define HS_OPTION_TEXT(pointer) HS_OPTION_OF(const char *, hs_option_parse_text, pointer)
/* Collects each use of the flag. */
#define HS_OPTION_LIST(pointer) HS_OPTION_OF(hs_word_list, hs_option_parse_list, pointer)
#define HS_OPTION_COUNT(pointer) HS_OPTION_OF(uint64_t, hs_option_parse_count, pointer)
#define HS_OPTION_SIZE(pointer) HS_OPTION_OF(uint64_t, hs_option_parse_size, pointer)
/* "2.5" and "2.5%" both store 2.5. */
#define HS_OPTION_PERCENT(pointer) HS_OPTION_OF(double, hs_option_parse_percent, pointer)
/* Stores the index of the value in `words`; the target may be an enum. */
#define HS_OPTION_CHOICE(pointer, words) \
	HS_OPTION_OF(unsigned, hs_option_parse_choice, pointer), .choices = (words)

/* "peak, live or bytes". The caller frees it. */
char *hs_choices_text(const char *const *choices);
/* The option's summary, with its choices. The caller frees it. */
char *hs_option_summary(const struct hs_option *option);
