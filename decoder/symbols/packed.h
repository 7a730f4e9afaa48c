/* decoder/symbols/packed.h: names that a trace carries, so that it needs none of its modules. */
#pragma once

#include "decoder/symbols/symbols.h"
#include "decoder/trace/packing.h"

struct hs_wanted_symbols {
	const uint64_t *offsets; /* Rising. */
	size_t offset_count;
	/* The variables in the writable ones among these are packed too. */
	const struct hs_segment *segments;
	size_t segment_count;
};

/* Adds SYMBOLS blocks, or none for a module of which no file could be proved. */
void hs_symbol_module_pack(struct hs_symbol_module *module, const struct hs_wanted_symbols *wanted,
                           struct hs_packing *packing);

/* Call before asking for any name of that trace. Warns of a malformed block. */
void hs_symbols_unpack(struct hs_symbols *symbols, const struct hs_packing *packing);
