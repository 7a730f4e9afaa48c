/* decoder/cli/context.h: what all the traces of one command line share. */
#pragma once

#include "decoder/analysis/filter.h"
#include "decoder/cli/command.h"

struct hs_context {
	struct hs_symbols *symbols;
	struct hs_filter_rules rules;
};

/* Made from the shared flags on first use. NULL if a pattern or a file of suppressions is bad. */
struct hs_context *hs_context_get(struct hs_invocation *call, struct hs_error *err);

/* After a command that has succeeded. */
void hs_context_warn_of_unused_suppressions(const struct hs_context *context);

/* Both take NULL too. */
void hs_context_free(struct hs_context *context);
