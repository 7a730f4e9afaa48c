#include "decoder/graph/ranges.h"

static int compare_candidates(const void *left, const void *right)
{
	const struct hs_range_candidate *a = left, *b = right;
	return hs_compare_u64(a->range.address, b->range.address);
}

/* A mapping may have been removed by a call that passed no hook. */
static bool is_still_there(const hs_owned_ranges *areas, size_t *at, uint64_t address)
{
	while (*at < areas->count && areas->items[*at].end <= address)
		++*at;
	return *at < areas->count && areas->items[*at].start <= address;
}

hs_range_candidates hs_ranges_gather(const struct hs_replay *replay, const struct hs_owners *owners)
{
	hs_range_candidates list = { 0 };
	hs_vector_for_each(region, &owners->unjoined) {
		const uint64_t *creator = hs_hash_map_find(&replay->creator_by_thread,
		                                           region->handle + region->function);
		hs_vector_push(&list, { { region->start, region->resident_bytes,
		                          creator ? (uint32_t)*creator : HS_STACK_WHOLE,
		                          .kind = HS_RANGE_UNJOINED_THREAD },
		                        region->start + region->size,
		                        region->handle });
	}

	/* A part of what the program thinks of as one mapping may be reached from outside it. */
	size_t area = 0;
	for (const struct hs_mapping *mapping = hs_replay_mapping_from(replay, 0); mapping;
	     mapping = hs_replay_mapping_from(replay, mapping->address + mapping->size)) {
		if (!(mapping->flags & ~(uint32_t)HS_MAP_MOVED) && !mapping->inherited &&
		    !mapping->is_part &&
		    is_still_there(&owners->layers[HS_LAYER_AREAS], &area, mapping->address))
			hs_vector_push(&list, { { mapping->address, mapping->size, mapping->stack,
			                          mapping->thread, .kind = HS_RANGE_LOST_MAPPING },
			                        .end = mapping->address + mapping->size });
	}
	hs_vector_sort(&list, compare_candidates);
	return list;
}

void hs_ranges_hear(hs_range_candidates *candidates, uint64_t location, uint64_t value)
{
	size_t at = 0;
	for (size_t count = candidates->count; count > 1; count -= count / 2)
		at += candidates->items[at + count / 2].range.address <= value ? count / 2 : 0;

	/* The start of one is the end of another, and a thread's stack may lie in a mapping. */
	for (size_t i = at - (at > 0); i <= at && i < candidates->count; i++) {
		struct hs_range_candidate *each = &candidates->items[i];
		const bool is_inside = location >= each->range.address && location < each->end;
		if (!is_inside &&
		    (each->handle ? value == each->handle
		                  : value >= each->range.address && value <= each->end))
			each->range.is_held = true;
	}
}

hs_leaked_ranges hs_ranges_finish(hs_range_candidates *candidates)
{
	hs_leaked_ranges leaked = { 0 };
	hs_vector_for_each(each, candidates) {
		if (each->handle || !each->range.is_held)
			hs_vector_push(&leaked, each->range);
	}
	hs_vector_free(candidates);
	return leaked;
}
