/* preload/stack/rule_table.h: the rule of each return address met so far, read without a lock. */
#pragma once

#include "preload/stack/rule.h"

enum {
	HS_RULE_INDEX_BITS = 16
};

/* An entry is an address above the index of its rule. Index 0 means that it was forgotten. */
struct hs_rule_table {
	unsigned hash_shift;
	uint64_t mask;
	_Atomic uint64_t *entries;
};

extern HS_HIDDEN const struct hs_rule_table *_Atomic hs_rule_table;
extern HS_HIDDEN struct hs_rule hs_distinct_rules[];

const struct hs_rule *hs_rule_table_learn(struct hs_lane_writer *lane, uint64_t return_address);

/* The entry that has this address, or the empty one where it would go; `*entry` is its value. */
HS_INLINE _Atomic uint64_t *hs_rule_table_probe(const struct hs_rule_table *table, uint64_t address,
                                                uint64_t *entry)
{
	for (uint64_t at = address * 0x9e3779b97f4a7c15 >> table->hash_shift;; at++) {
		_Atomic uint64_t *place = &table->entries[at & table->mask];
		*entry = atomic_load_explicit(place, memory_order_acquire);
		if (hs_likely(*entry >> HS_RULE_INDEX_BITS == address) || !*entry)
			return place;
	}
}

/* Once this has returned, the address's module is in the trace. It may write notes to `lane`. */
HS_INLINE const struct hs_rule *hs_rule_of(struct hs_lane_writer *lane, uint64_t return_address)
{
	uint64_t entry;
	hs_rule_table_probe(atomic_load_explicit(&hs_rule_table, memory_order_acquire),
	                    return_address, &entry);
	uint16_t index = (uint16_t)entry;
	return hs_likely(index) ? &hs_distinct_rules[index]
	                        : hs_rule_table_learn(lane, return_address);
}

/* hs_modules_scan(), with the rules of changed code forgotten. */
void hs_rule_table_scan_modules(struct hs_lane_writer *lane);

/* For a table of unwind data that the program has just registered, or is about to withdraw. */
void hs_rule_table_follow_table(struct hs_lane_writer *lane, const void *table, bool is_added);

/* In a forked child: starts again if another thread was changing the table. */
void hs_rule_table_after_fork(void);

/* Leaves what has been learned for later processes of the tree. Call in a critical section. */
void hs_rule_table_share(void);
