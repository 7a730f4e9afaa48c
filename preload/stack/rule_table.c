#include "preload/stack/rule_table.h"

#include "preload/base/fresh.h"
#include "preload/base/pages.h"
#include "preload/modules/loader.h"
#include "preload/stack/unwinder.h"

/* The largest table holds 196,608 addresses in 2 MiB; when it is full it starts again. */
enum {
	FIRST_BITS = 10,
	GROWTH_BITS = 2,
	LAST_BITS = 18,
	MAX_DISTINCT_RULES = 1 << 14
};

enum {
	NO_RULE = 1,
	UNUSUAL_RULE,
	FIRST_LEARNED_RULE
};

static _Atomic uint64_t first_entries[1 << FIRST_BITS];
static const struct hs_rule_table first_table = { 64 - FIRST_BITS, (1 << FIRST_BITS) - 1,
	                                          first_entries };
const struct hs_rule_table *_Atomic hs_rule_table = &first_table;

struct hs_rule hs_distinct_rules[MAX_DISTINCT_RULES];

/* Guarded by HS_LOCK_MODULES. */
static size_t entry_count;
static size_t rule_count;

static uint16_t index_of_rule(struct hs_rule rule)
{
	if (rule_count == 0) {
		hs_distinct_rules[NO_RULE].kind = HS_RULE_NONE;
		hs_distinct_rules[UNUSUAL_RULE].kind = HS_RULE_UNUSUAL;
		rule_count = FIRST_LEARNED_RULE;
	}
	for (size_t index = NO_RULE; index < rule_count; index++) {
		if (memcmp(&hs_distinct_rules[index], &rule, sizeof(rule)) == 0)
			return (uint16_t)index;
	}
	if (rule_count == MAX_DISTINCT_RULES)
		return UNUSUAL_RULE;
	hs_distinct_rules[rule_count] = rule;
	return (uint16_t)rule_count++;
}

static void put_entry(const struct hs_rule_table *table, uint64_t entry)
{
	uint64_t earlier;
	_Atomic uint64_t *place = hs_rule_table_probe(table, entry >> HS_RULE_INDEX_BITS, &earlier);
	entry_count += !earlier;
	atomic_store_explicit(place, entry, memory_order_release);
}

static struct hs_rule_table *make_table(unsigned bits)
{
	struct hs_rule_table *table = hs_pages_take(sizeof(*table) + (sizeof(uint64_t) << bits));
	if (table)
		*table = (struct hs_rule_table){ 64 - bits, ((uint64_t)1 << bits) - 1,
			                         (_Atomic uint64_t *)(table + 1) };
	return table;
}

static void make_room(void)
{
	const struct hs_rule_table *old = hs_rule_table;
	unsigned bits = 64 - old->hash_shift;
	if (entry_count < (bits < LAST_BITS ? old->mask / 2 : old->mask / 4 * 3))
		return;

	const struct hs_rule_table *larger =
		bits < LAST_BITS ? make_table(bits + GROWTH_BITS) : NULL;
	entry_count = 0;
	if (larger) {
		for (uint64_t at = 0; at <= old->mask; at++) {
			if ((uint16_t)old->entries[at])
				put_entry(larger, old->entries[at]);
		}
		hs_rule_table = larger;
	}
	/* A thread that still reads the old table finds nothing there, and comes here to ask. */
	for (uint64_t at = 0; at <= old->mask; at++)
		atomic_store_explicit(&old->entries[at], 0, memory_order_relaxed);
	if (larger)
		hs_pages_clear((void *)old->entries, (old->mask + 1) * sizeof(uint64_t));
}

static void forget_range(struct hs_range range)
{
	const struct hs_rule_table *table = hs_rule_table;
	for (uint64_t at = 0; entry_count && at <= table->mask; at++) {
		uint64_t address = table->entries[at] >> HS_RULE_INDEX_BITS;
		if (address && hs_range_holds(range, address - 1))
			table->entries[at] = address << HS_RULE_INDEX_BITS;
	}
}

static void scan_modules(void *lane)
{
	hs_modules_scan(lane, forget_range);
}

void hs_rule_table_scan_modules(struct hs_lane *lane)
{
	hs_aside(lane->side_stack, scan_modules, lane);
}

struct lesson {
	struct hs_lane *lane;
	uint64_t address;
	uint16_t rule_index;
};

/* Returns false, unless it must answer, if the address is in no module that we know. */
static bool try_lesson(struct lesson *lesson, bool must_answer)
{
	hs_fork_gate_enter();
	hs_lock(HS_LOCK_MODULES);

	const struct hs_module *module = hs_modules_find_locked(lesson->address - 1);
	if (module || must_answer) {
		lesson->rule_index = index_of_rule(hs_rule_learn(module, lesson->address));
		/* Before libunwind is loaded, the answer is not yet worth keeping. */
		if (hs_unwinder_is_loaded() && !(lesson->address >> (64 - HS_RULE_INDEX_BITS))) {
			make_room();
			put_entry(hs_rule_table,
			          lesson->address << HS_RULE_INDEX_BITS | lesson->rule_index);
		}
	}

	hs_unlock(HS_LOCK_MODULES);
	hs_fork_gate_leave();
	return module || must_answer;
}

static void learn(void *argument)
{
	struct lesson *lesson = argument;
	if (try_lesson(lesson, false))
		return;
	if (hs_loader_may_know(lesson->address - 1))
		scan_modules(lesson->lane);
	try_lesson(lesson, true);
}

HS_COLD const struct hs_rule *hs_rule_table_learn(struct hs_lane *lane, uint64_t return_address)
{
	struct lesson lesson = { .lane = lane, .address = return_address };
	hs_aside(lane->side_stack, learn, &lesson);
	return &hs_distinct_rules[lesson.rule_index];
}
