/* decoder/output/ledger.h: a finished ledger, for people and as JSON. */
#pragma once

#include "decoder/analysis/ledger.h"
#include "decoder/output/json/json.h"
#include "decoder/output/text/stack.h"
#include "decoder/query/input.h"

struct hs_ledger_view {
	const struct hs_input *input;
	size_t top;           /* Rows of each section. */
	size_t top_overrides; /* Under each row, in text. */
	bool heap_only;
};

void hs_print_ledger(const struct hs_printer *out, const struct hs_ledger *ledger,
                     const struct hs_ledger_view *view);

/* The members "allocations", "reallocations", "deallocations", "heap" and "totals". */
void hs_json_ledger_members(struct hs_json *json, const struct hs_ledger *ledger,
                            const struct hs_ledger_view *view);
