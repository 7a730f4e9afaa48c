/* decoder/cli/shared_options.h: the flags that mean the same to every command that takes them. */
#pragma once

#include "decoder/cli/option.h"
#include "decoder/query/query.h"

enum hs_option_group {
	HS_TAKES_OUTPUT = 1 << 0,  /* -o, which is opened before the command runs. */
	HS_TAKES_JSON = 1 << 1,    /* --json */
	HS_TAKES_TOP = 1 << 2,     /* --top */
	HS_TAKES_BY = 1 << 3,      /* --by */
	HS_TAKES_AT = 1 << 4,      /* --at */
	HS_TAKES_RANGE = 1 << 5,   /* --from, --to */
	HS_TAKES_FILTERS = 1 << 6, /* --focus, --ignore, --thread */
	HS_TAKES_SUPPRESSIONS = 1 << 7,
	HS_TAKES_WRAPPERS = 1 << 8, /* --skip-wrapper, --skip-common-wrappers */
	HS_TAKES_SYMBOLS = 1 << 9,  /* --debug-dir, --sysroot, --trust-build-id */
	HS_TAKES_STRICT = 1 << 10,
	HS_TAKES_STACK_TEXT = 1 << 11, /* --stack-depth, --full-names, --source */

	HS_TAKES_GROUPING = 1 << 14, /* --group-by */
	HS_TAKES_MERGE = 1 << 15,

	/* For those that show stacks. */
	HS_TAKES_STACKS = HS_TAKES_WRAPPERS | HS_TAKES_STACK_TEXT,
	/* What nearly every question about a trace takes. */
	HS_TAKES_USUAL = HS_TAKES_OUTPUT | HS_TAKES_JSON | HS_TAKES_SYMBOLS | HS_TAKES_STRICT,
};

struct hs_shared_option {
	enum hs_option_group group; /* 0 ends the table. */
	struct hs_option option;
};

extern const struct hs_shared_option hs_shared_option_table[];

/* What the table's flags have stored. */
const struct hs_options *hs_shared_options(void);

/* How many rows to show: what --top says, else all in JSON, else `text_default`. */
size_t hs_top_limit(const struct hs_options *options, size_t text_default);

bool hs_option_parse_moment(const struct hs_option *, const char *value, struct hs_error *err);
#define HS_OPTION_MOMENT(pointer) HS_OPTION_OF(struct hs_moment, hs_option_parse_moment, pointer)

bool hs_option_parse_duration(const struct hs_option *, const char *value, struct hs_error *err);
/* In microseconds. */
#define HS_OPTION_DURATION(pointer) HS_OPTION_OF(uint64_t, hs_option_parse_duration, pointer)
