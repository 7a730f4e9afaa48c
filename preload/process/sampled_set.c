#include "preload/process/sampled_set.h"

#include "preload/base/lock.h"
#include "preload/base/pages.h"
#include "preload/record/trace.h"

enum {
	FIRST_CAPACITY = 1024
};

struct table {
	uint64_t mask;
	_Atomic uint64_t addresses[];
};

_Atomic uint8_t *hs_sampled_filter;

/* Changed under HS_LOCK_SELECTION. `changes` is odd meanwhile, for those who read without it. */
static struct table *_Atomic table;
static _Atomic uint64_t changes;
static size_t count;

void hs_sampled_set_start(void)
{
	static _Atomic uint8_t filter[1 << HS_SAMPLED_FILTER_BITS];
	hs_sampled_filter = filter;
}

void hs_sampled_set_stop(void)
{
	if (hs_sampled_filter)
		hs_pages_clear((void *)hs_sampled_filter, 1 << HS_SAMPLED_FILTER_BITS);
	if (table)
		hs_pages_clear((void *)table->addresses, (table->mask + 1) * sizeof(uint64_t));
	hs_sampled_filter = NULL;
	count = 0;
}

static uint64_t home_of(const struct table *in, uint64_t address)
{
	return hs_mix(address) & in->mask;
}

/* Where the address is, or the vacancy where it would go. */
static uint64_t probe(const struct table *in, uint64_t address)
{
	uint64_t at = home_of(in, address);
	for (uint64_t found; (found = in->addresses[at]) && found != address;)
		at = (at + 1) & in->mask;
	return at;
}

static bool make_room(void)
{
	struct table *old = table;
	if (old && count < old->mask / 2)
		return true;

	size_t capacity = old ? (old->mask + 1) * 2 : FIRST_CAPACITY;
	struct table *larger = hs_pages_take(sizeof(*larger) + capacity * sizeof(uint64_t));
	if (!larger)
		return false;
	larger->mask = capacity - 1;
	for (uint64_t at = 0; old && at <= old->mask; at++) {
		if (old->addresses[at])
			larger->addresses[probe(larger, old->addresses[at])] = old->addresses[at];
	}
	table = larger;
	if (old)
		hs_pages_clear((void *)old->addresses, (old->mask + 1) * sizeof(uint64_t));
	return true;
}

/* A counter that has overflowed stays where it is. */
static void count_in_filter(uint64_t address, int change)
{
	_Atomic uint8_t *counter = &hs_sampled_filter[hs_sampled_filter_place(address)];
	if (*counter != UINT8_MAX)
		*counter = (uint8_t)(*counter + change);
	count += (size_t)change;
}

static void begin_change(void)
{
	hs_lock(HS_LOCK_SELECTION);
	changes |= 1;
}

static void end_change(void)
{
	changes++;
	hs_unlock(HS_LOCK_SELECTION);
}

static void add(void *argument)
{
	uint64_t address = *(const uint64_t *)argument;

	begin_change();
	if (!make_room())
		hs_trace_stop("there was no memory for its sampled blocks", ENOMEM);
	else if (!atomic_exchange(&table->addresses[probe(table, address)], address))
		count_in_filter(address, 1);
	end_change();
}

void hs_sampled_set_add(struct hs_tracer_stack *stack, uint64_t address)
{
	hs_run_critical(stack, add, &address);
}

/* Later entries of the run move back, so that no probe meets a false vacancy. */
static void vacate(struct table *in, uint64_t hole)
{
	for (uint64_t at = (hole + 1) & in->mask; in->addresses[at]; at = (at + 1) & in->mask) {
		if (((at - home_of(in, in->addresses[at])) & in->mask) >=
		    ((at - hole) & in->mask)) {
			in->addresses[hole] = in->addresses[at];
			hole = at;
		}
	}
	in->addresses[hole] = 0;
}

struct removal {
	uint64_t address;
	bool was_there;
};

static void remove_if_there(void *argument)
{
	struct removal *removal = argument;

	begin_change();
	uint64_t at = probe(table, removal->address);
	removal->was_there = table->addresses[at];
	if (removal->was_there) {
		vacate(table, at);
		count_in_filter(removal->address, -1);
	}
	end_change();
}

bool hs_sampled_set_remove(struct hs_tracer_stack *stack, uint64_t address)
{
	uint64_t changes_before = changes;
	const struct table *seen = table;
	if (!seen || (seen->addresses[probe(seen, address)] != address && changes_before % 2 == 0 &&
	              changes == changes_before))
		return false;

	struct removal removal = { .address = address };
	hs_run_critical(stack, remove_if_there, &removal);
	return removal.was_there;
}
