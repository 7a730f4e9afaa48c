/*
 * decoder/analysis/ledger.h: what each source line allocated, resized and freed, and whose blocks.
 *
 * While it listens it counts by stack. Lines are looked up, and merged, by hs_ledger_finish().
 */
#pragma once

#include "decoder/analysis/filter.h"

enum hs_ledger_section {
	HS_LEDGER_ALLOCATIONS,
	HS_LEDGER_REALLOCATIONS,
	HS_LEDGER_DEALLOCATIONS,
	HS_LEDGER_SECTIONS,
};

struct hs_ledger_amounts {
	uint64_t events;
	uint64_t allocated_bytes;
	uint64_t freed_bytes;
};

/* The part of a row that concerns the blocks of one line. */
struct hs_ledger_override {
	uint32_t line;
	struct hs_ledger_amounts amounts;
};

struct hs_ledger_row {
	uint32_t line;
	struct hs_ledger_amounts amounts;
	HS_VECTOR(struct hs_ledger_override) overrides; /* Most events first. */
};

/* The line that last allocated or resized a block holds it. */
struct hs_ledger_holding {
	uint32_t line;
	uint64_t allocations;
	uint64_t frees;
	struct hs_weight live; /* Without what is suppressed. */
};

typedef HS_VECTOR(struct hs_ledger_row) hs_ledger_rows;

/* All zeroes is empty. It must not move while it listens. */
struct hs_ledger {
	/* Set by hs_ledger_finish(). */
	HS_VECTOR(struct hs_frame) lines;             /* What `line` is an index into. */
	hs_ledger_rows rows[HS_LEDGER_SECTIONS];      /* Most events first. */
	HS_VECTOR(struct hs_ledger_holding) holdings; /* That have live blocks; most bytes first. */
	struct hs_weight live;
	struct hs_weight suppressed;
	uint64_t unmatched_frees;

	/* Private. An entry is a section, who acted, and the stack of the old block. */
	HS_VECTOR(struct hs_ledger_stack) by_stack;
	struct hs_pair_table entries;
	HS_VECTOR(struct hs_ledger_amounts) amounts_by_entry;
};

struct hs_listener hs_ledger_listener(struct hs_ledger *ledger);
void hs_ledger_finish(struct hs_ledger *ledger, struct hs_filter *filter);
void hs_ledger_free(struct hs_ledger *ledger);

#define hs_auto_ledger __attribute__((cleanup(hs_ledger_free)))
