#include "preload/stack/rule_table.h"

#include "preload/base/lock.h"
#include "preload/base/pages.h"
#include "preload/interpreters/interpreters.h"
#include "preload/modules/loader.h"
#include "preload/modules/tree_cache.h"
#include "preload/stack/generated.h"
#include "preload/stack/perf_map.h"
#include "preload/stack/rule_cache.h"
#include "preload/stack/unwinder.h"

/* The largest table holds 196,608 addresses in 2 MiB; when it is full it starts again. */
enum {
	FIRST_BITS = 10,
	LAST_BITS = 18,
	MAX_DISTINCT_RULES = 1 << 14
};

enum {
	RULE_HASH_BITS = 9,
	/* Sharing a module's rules costs about as much as learning this many. */
	WORTH_SHARING = 8,
};

static _Atomic uint64_t first_entries[1 << FIRST_BITS];
static const struct hs_rule_table first_table = { 64 - FIRST_BITS, (1 << FIRST_BITS) - 1,
	                                          first_entries };
const struct hs_rule_table *_Atomic hs_rule_table = &first_table;

struct hs_rule hs_distinct_rules[MAX_DISTINCT_RULES];

/* Guarded by HS_LOCK_MODULES. */
static size_t entry_count;
static size_t rule_count;
static bool has_met_foreign_code; /* In no module: one may be loaded there later. */

static uint16_t index_of_rule(struct hs_rule rule)
{
	static uint16_t newest_by_hash[1 << RULE_HASH_BITS];
	static uint16_t older_with_hash[MAX_DISTINCT_RULES];

	/* When there is no more room, the slow walk can still step each such frame. */
	if (rule_count >= MAX_DISTINCT_RULES - 2)
		rule = (struct hs_rule){ .kind = HS_RULE_UNUSUAL };
	size_t hash = hs_mix((uint64_t)rule.cfa_offset << 32 ^ (uint32_t)rule.fp_offset) >>
	              (64 - RULE_HASH_BITS);
	uint16_t index = newest_by_hash[hash];
	while (index && memcmp(&hs_distinct_rules[index], &rule, sizeof(rule)) != 0)
		index = older_with_hash[index];
	if (index)
		return index;

	index = (uint16_t)++rule_count;
	hs_distinct_rules[index] = rule;
	older_with_hash[index] = newest_by_hash[hash];
	newest_by_hash[hash] = index;
	return index;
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

static void make_room(size_t added_count)
{
	const struct hs_rule_table *old = hs_rule_table;
	unsigned bits = 64 - old->hash_shift;
	if (entry_count + added_count <= (bits < LAST_BITS ? old->mask / 2 : old->mask / 4 * 3))
		return;

	unsigned new_bits = bits + 1;
	while (new_bits < LAST_BITS && entry_count + added_count >= (size_t)1 << (new_bits - 1))
		new_bits++;
	const struct hs_rule_table *larger = bits < LAST_BITS ? make_table(new_bits) : NULL;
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

/* Says whether there was any rule in it. */
static bool forget_range(struct hs_address_range range)
{
	const struct hs_rule_table *table = hs_rule_table;
	bool had_any = false;
	for (uint64_t at = 0; at <= table->mask; at++) {
		uint64_t address = table->entries[at] >> HS_RULE_INDEX_BITS;
		if (address && hs_range_holds(range, address - 1)) {
			had_any |= (uint16_t)table->entries[at] != 0;
			table->entries[at] = address << HS_RULE_INDEX_BITS;
		}
	}
	return had_any;
}

static void add_rule(uint64_t address, uint16_t index)
{
	make_room(1);
	put_entry(hs_rule_table, address << HS_RULE_INDEX_BITS | index);
}

static void adopt_rule(uint64_t address, struct hs_rule rule)
{
	add_rule(address, index_of_rule(rule));
}

static void follow_module(const struct hs_loaded_module *module, bool is_loaded)
{
	if (!is_loaded || has_met_foreign_code)
		forget_range(hs_module_range(module));
	size_t shared_count = is_loaded ? hs_rule_cache_load(module) : 0;
	if (shared_count) {
		make_room(shared_count);
		hs_rule_cache_for_each(module, adopt_rule);
	}
	hs_generated_follow_module(module, is_loaded);

	struct hs_interpreter *interpreter = hs_interpreters_follow_module(module, is_loaded);
	if (interpreter && interpreter->loop.size)
		interpreter->cold_loop = hs_unwinder_cold_part(module, interpreter->loop.start);
}

static void scan_modules(void *lane)
{
	hs_modules_scan(lane, follow_module);
}

void hs_rule_table_scan_modules(struct hs_lane_writer *lane)
{
	hs_run_critical(lane->tracer_stack, scan_modules, lane);
}

struct table_change {
	uint64_t table;
	bool is_added;
};

static void follow_table(void *argument)
{
	const struct table_change *change = argument;
	hs_lock(HS_LOCK_MODULES);
	const struct hs_address_range code = change->is_added
	                                             ? hs_generated_add_table(change->table)
	                                             : hs_generated_remove_table(change->table);
	/* Stacks that were walked by those rules must leave the caches too. */
	if (code.size && has_met_foreign_code && forget_range(code))
		hs_epoch_raise();
	hs_unlock(HS_LOCK_MODULES);
}

void hs_rule_table_follow_table(struct hs_lane_writer *lane, const void *table, bool is_added)
{
	hs_run_critical(lane->tracer_stack, follow_table,
	                &(struct table_change){ (uintptr_t)table, is_added });
}

void hs_rule_table_after_fork(void)
{
	if (!hs_lock_was_held_at_fork(HS_LOCK_MODULES))
		return;
	const struct hs_rule_table *table = hs_rule_table;
	for (uint64_t at = 0; at <= table->mask; at++)
		atomic_store_explicit(&table->entries[at], 0, memory_order_relaxed);
	entry_count = 0;
}

struct rule_request {
	struct hs_lane_writer *lane;
	uint64_t address;
	uint16_t rule_index;
};

/* Returns false, unless it must answer, if the address is in no module that we know. */
static bool try_to_learn(struct rule_request *request, bool must_answer)
{
	hs_lock(HS_LOCK_MODULES);

	struct hs_loaded_module *module = hs_modules_find_locked(request->address - 1);
	if (module || must_answer) {
		request->rule_index = index_of_rule(hs_rule_learn(module, request->address));
		if (!(request->address >> (64 - HS_RULE_INDEX_BITS)))
			add_rule(request->address, request->rule_index);
		if (module)
			module->learned_rules++;
		else
			has_met_foreign_code = true;
	}

	hs_unlock(HS_LOCK_MODULES);
	return module || must_answer;
}

static void learn(void *argument)
{
	struct rule_request *request = argument;
	if (try_to_learn(request, false))
		return;
	if (hs_loader_may_know(request->address - 1))
		scan_modules(request->lane);
	try_to_learn(request, true);
	/* The code may be newer than the last look at the map. */
	if (hs_generated_has_v8())
		hs_perf_map_follow(request->lane, false);
}

HS_COLD const struct hs_rule *hs_rule_table_learn(struct hs_lane_writer *lane,
                                                  uint64_t return_address)
{
	struct rule_request request = { .lane = lane, .address = return_address };
	hs_run_critical(lane->tracer_stack, learn, &request);
	return &hs_distinct_rules[request.rule_index];
}

static void share_rules_of(struct hs_loaded_module *module)
{
	const struct hs_rule_table *table = hs_rule_table;
	hs_rule_cache_begin();
	for (uint64_t at = 0; at <= table->mask; at++) {
		uint64_t entry = table->entries[at];
		uint64_t address = entry >> HS_RULE_INDEX_BITS;
		if ((uint16_t)entry && hs_range_holds(hs_module_range(module), address - 1))
			hs_rule_cache_add(module, address, hs_distinct_rules[(uint16_t)entry]);
	}
	hs_rule_cache_store(module);
	module->learned_rules = 0;
}

void hs_rule_table_share(void)
{
	bool is_open = false;

	hs_lock(HS_LOCK_MODULES);
	for (struct hs_loaded_module *module = hs_modules_first_locked(); module;
	     module = module->next) {
		if (module->learned_rules < WORTH_SHARING)
			continue;
		if (!is_open && !(is_open = hs_tree_cache_open()))
			break;
		share_rules_of(module);
	}
	hs_tree_cache_close();
	hs_unlock(HS_LOCK_MODULES);
}
