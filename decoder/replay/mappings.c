/* decoder/replay/mappings.c: the ranges that are mapped. None is empty, and no two overlap. */
#include <search.h>

#include "decoder/replay/player.h"

static uint64_t end_of(const struct hs_mapping *mapping)
{
	return mapping->address + mapping->size;
}

/* Ranges that overlap compare as equal, so a search finds one that does. */
static int compare_ranges(const void *left, const void *right)
{
	const struct hs_mapping *a = left, *b = right;
	return (a->address >= end_of(b)) - (b->address >= end_of(a));
}

static struct hs_mapping *lowest_within(const struct hs_player *player, uint64_t start,
                                        uint64_t end)
{
	struct hs_mapping *lowest = NULL;
	while (start < end) {
		const struct hs_mapping range = { .address = start, .size = end - start };
		struct hs_mapping **found = tfind(&range, &player->mappings, compare_ranges);
		if (!found)
			break;
		lowest = *found;
		end = lowest->address;
	}
	return lowest;
}

const struct hs_mapping *hs_replay_mapping_from(const struct hs_replay *replay, uint64_t address)
{
	return lowest_within(hs_player_of(replay), address, UINT64_MAX);
}

/* The part of `like` from `start` to `end`, if there is any. */
static void insert(struct hs_player *player, const struct hs_mapping *like, uint64_t start,
                   uint64_t end)
{
	if (start >= end)
		return;
	struct hs_mapping *mapping = hs_new(struct hs_mapping);
	*mapping = *like;
	mapping->address = start;
	mapping->size = end - start;
	if (!tsearch(mapping, &player->mappings, compare_ranges))
		hs_out_of_memory();
}

void hs_player_add_mapping(struct hs_player *player, const struct hs_mapping *mapping)
{
	insert(player, mapping, mapping->address, end_of(mapping));
}

static void move_gauge(struct hs_gauge *gauge, uint64_t change)
{
	gauge->bytes += change;
	gauge->peak_bytes = HS_MAX(gauge->peak_bytes, gauge->bytes);
}

void hs_totals_count_mapping(struct hs_totals *totals, const struct hs_mapping *mapping,
                             uint64_t change)
{
	struct hs_mapping_totals *mapped = &totals->mapped;
	if (mapping->flags & HS_MAP_ALLOCATOR) {
		move_gauge(&mapped->allocator, change);
	} else if (mapping->inherited) {
		totals->inherited.mapped_bytes += change;
	} else {
		move_gauge(&mapped->all, change);
		move_gauge(mapping->flags & HS_MAP_FILE ? &mapped->file : &mapped->anonymous,
		           change);
		if (mapping->flags & HS_MAP_RESERVED)
			move_gauge(&mapped->reserved, change);
	}
}

static void clear_range(struct hs_player *player, uint64_t start, uint64_t end, uint32_t caller,
                        enum hs_function function)
{
	for (struct hs_mapping *old; (old = lowest_within(player, start, end)); free(old)) {
		tdelete(old, &player->mappings, compare_ranges);
		old->is_part = true;
		insert(player, old, old->address, start);
		insert(player, old, end, end_of(old));

		struct hs_unmap unmap = { .piece = *old, .caller = caller, .function = function };
		unmap.piece.address = HS_MAX(old->address, start);
		unmap.piece.size = HS_MIN(end_of(old), end) - unmap.piece.address;
		hs_totals_count_mapping(&player->replay.totals, old, -unmap.piece.size);
		HS_TELL_OF(old->inherited, player, unmap, &unmap);
	}
}

static uint64_t end_of_call(const struct hs_call_note *call)
{
	return call->address + HS_MIN(call->size, UINT64_MAX - call->address);
}

void hs_player_map(struct hs_player *player, struct hs_lane_state *lane,
                   const struct hs_call_note *call, uint32_t stack)
{
	hs_stack_set_function(player->replay.stacks, stack, HS_FN_MMAP);
	struct hs_replay *replay = &player->replay;
	const struct hs_mapping mapping = {
		.address = call->address,
		.size = end_of_call(call) - call->address,
		.time_us = replay->now.time_us,
		.event = replay->now.event,
		.stack = stack,
		.thread = replay->thread,
		.flags = call->flags | (call->flags & HS_MAP_MOVED ? lane->moved_flags : 0),
		.is_part = lowest_within(player, call->address, end_of_call(call)) != NULL,
	};
	if (mapping.size == 0)
		return;

	clear_range(player, mapping.address, end_of(&mapping),
	            hs_stack_location(replay->stacks, stack), HS_FN_MMAP);
	insert(player, &mapping, mapping.address, end_of(&mapping));
	hs_totals_count_mapping(&replay->totals, &mapping, mapping.size);
	replay->totals.mapped.maps += !(mapping.flags & HS_MAP_ALLOCATOR);
	HS_TELL(player, map, &mapping);
}

void hs_player_unmap(struct hs_player *player, struct hs_lane_state *lane,
                     const struct hs_call_note *call, uint32_t caller)
{
	bool moves = call->flags & HS_MAP_MOVED;
	if (moves) {
		const struct hs_mapping *old =
			lowest_within(player, call->address, call->address + 1);
		lane->moved_flags = old ? old->flags : 0;
	}
	player->replay.totals.mapped.unmaps += call->size && !(call->flags & HS_MAP_ALLOCATOR);
	clear_range(player, call->address, end_of_call(call), caller,
	            moves ? HS_FN_MREMAP : HS_FN_MUNMAP);
}

void hs_player_inherit_mappings(struct hs_player *player)
{
	struct hs_totals *totals = &player->replay.totals;
	for (struct hs_mapping *mapping = lowest_within(player, 0, UINT64_MAX); mapping;
	     mapping = lowest_within(player, end_of(mapping), UINT64_MAX)) {
		mapping->inherited = true;
		mapping->thread = 0;
		mapping->time_us = mapping->event = 0;
		hs_totals_count_mapping(totals, mapping, mapping->size);
	}
	totals->inherited.mapped_bytes_at_fork = totals->inherited.mapped_bytes;
}

void hs_player_drop_mappings(struct hs_player *player)
{
	tdestroy(player->mappings, free);
	player->mappings = NULL;
}
