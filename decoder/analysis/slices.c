#include "decoder/analysis/slices.h"

#include "decoder/replay/past.h"

enum {
	MOST_SLICES = 2000 /* Whatever times a trace claims. */
};

uint64_t hs_slices_step_us(uint64_t duration_us, size_t most)
{
	static const unsigned multiples[] = { 1, 2, 5 };

	for (uint64_t unit_us = 1000; unit_us < UINT64_MAX / 100; unit_us *= 10) {
		for (size_t i = 0; i < HS_COUNT_OF(multiples); i++) {
			if (duration_us / (multiples[i] * unit_us) < most)
				return multiples[i] * unit_us;
		}
	}
	return UINT64_MAX;
}

/* A cell still holds what it held at the slice's peak until its first change after that. */
static void save_for_peak(const struct hs_slices *slices, struct hs_slice_cell *cell)
{
	if (cell->saved_for_peak != slices->open.peak.event) {
		cell->saved_for_peak = slices->open.peak.event;
		cell->peak_bytes = cell->live_bytes;
	}
}

static void cut(struct hs_slices *slices, struct hs_instant end, const char *mark)
{
	for (; slices->first_open_cell < slices->cells.count; slices->first_open_cell++)
		save_for_peak(slices, &slices->cells.items[slices->first_open_cell]);
	hs_pair_table_free(&slices->open_cells);
	slices->open_cells = (struct hs_pair_table){ 0 };

	slices->open.end = end;
	slices->open.mark = hs_string_pool_add(&slices->marks, mark);
	hs_vector_push(&slices->list, slices->open);
	slices->open = (struct hs_slice){ .peak_bytes = slices->heap_bytes, .peak = end };
}

/*
 * Doubles the step, just after a cut. A slice is joined with the next one unless it ends at a mark
 * or at a multiple of the new step. No figure gets less exact.
 */
static void double_step(struct hs_slices *slices)
{
	struct hs_slice *list = slices->list.items;
	const size_t count = slices->list.count;
	hs_auto_free uint16_t *joined = hs_alloc(count + 1, sizeof(*joined)); /* By old slice. */
	hs_auto_free size_t *highest = hs_alloc(count, sizeof(*highest)); /* By new: an old one. */
	uint16_t kept = 0;
	slices->step_us *= 2;
	for (size_t i = 0; i < count; i++) {
		const struct hs_slice slice = list[i];
		if (!i || joined[i - 1] != kept || slice.peak_bytes > list[kept].peak_bytes) {
			list[kept] = slice;
			highest[kept] = i;
		}
		list[kept].end = slice.end;
		list[kept].mark = slice.mark;
		joined[i] = kept;
		kept += slice.mark || slice.end.time_us % slices->step_us == 0 || i + 1 == count;
	}
	slices->list.count = joined[count] = kept;
	hs_vector_for_each(born, &slices->born_by_block)
		*born = joined[*born];

	hs_slice_cells cells = { 0 };
	struct hs_pair_table index = { 0 };
	hs_vector_for_each(cell, &slices->cells) {
		const size_t peak = highest[joined[cell->slice]];
		if (cell->slice != peak)
			cell->peak_bytes = cell->slice < peak ? cell->live_bytes : 0;
		cell->born = joined[cell->born];
		cell->slice = joined[cell->slice];
		hs_slice_cells_add(&cells, &index, cell);
	}
	hs_pair_table_free(&index);
	hs_vector_free(&slices->cells);
	slices->cells = cells;
	slices->first_open_cell = cells.count;
}

static bool wants_longer_step(const struct hs_slices *slices)
{
	return slices->cells.count > slices->most_cells &&
	       slices->step_us <= slices->longest_step_us / 2;
}

/* Ends the slices that lie before the current event. */
static void catch_up(struct hs_slices *slices, const struct hs_replay *replay)
{
	while (hs_unlikely(replay->now.time_us > slices->next_cut_us) &&
	       slices->list.count < MOST_SLICES) {
		cut(slices, (struct hs_instant){ replay->now.event - 1, slices->next_cut_us },
		    NULL);
		while (wants_longer_step(slices) &&
		       slices->next_cut_us % (2 * slices->step_us) == 0)
			double_step(slices);
		if (__builtin_add_overflow(slices->next_cut_us, slices->step_us,
		                           &slices->next_cut_us))
			slices->next_cut_us = UINT64_MAX;
	}
}

static void follow_heap(struct hs_slices *slices, const struct hs_replay *replay)
{
	catch_up(slices, replay);
	slices->heap_bytes = replay->totals.heap.live_bytes;
	if (slices->heap_bytes > slices->open.peak_bytes) {
		slices->open.peak_bytes = slices->heap_bytes;
		slices->open.peak = replay->now;
	}
}

static struct hs_slice_cell *cell_to_change(struct hs_slices *slices,
                                            const struct hs_replay *replay,
                                            const struct hs_live_block *block, uint16_t born)
{
	const uint32_t stack = block->stack;
	const uint32_t part =
		slices->part_by_member
			? slices->part_by_member[replay->threads.items[block->thread].member]
			: 0;
	uint32_t *latest = hs_vector_at_grown(&slices->latest_cell_by_stack, stack);
	size_t index = *latest;
	const struct hs_slice_cell *cells = slices->cells.items;
	if (index < slices->first_open_cell || index >= slices->cells.count ||
	    cells[index].stack != stack || cells[index].born != born || cells[index].part != part)
		index = slices->first_open_cell +
		        hs_pair_table_id(&slices->open_cells, stack, hs_pair_key(part, born));
	*latest = (uint32_t)index;
	if (index == slices->cells.count)
		hs_vector_push(&slices->cells, { stack, born, (uint16_t)slices->list.count, part,
		                                 .saved_for_peak = UINT64_MAX });

	struct hs_slice_cell *cell = &slices->cells.items[index];
	if (slices->open.peak.event != replay->now.event)
		save_for_peak(slices, cell);
	return cell;
}

/* Sums wrap, as the totals do, rather than overflow on the sizes in a damaged trace. */
static void change_live(struct hs_slice_cell *cell, uint64_t blocks, uint64_t bytes)
{
	cell->live_blocks = (int64_t)((uint64_t)cell->live_blocks + blocks);
	cell->live_bytes = (int64_t)((uint64_t)cell->live_bytes + bytes);
}

void hs_slice_cells_add(hs_slice_cells *cells, struct hs_pair_table *index,
                        const struct hs_slice_cell *cell)
{
	struct hs_slice_cell *sum = hs_vector_at_grown(
		cells, hs_pair_table_id(
			       index, cell->stack,
			       hs_pair_key(cell->part, (uint32_t)cell->slice << 16 | cell->born)));
	sum->stack = cell->stack;
	sum->part = cell->part;
	sum->left_blocks += cell->left_blocks;
	sum->left_bytes += cell->left_bytes;
	sum->born = cell->born;
	sum->slice = cell->slice;
	sum->allocations += cell->allocations;
	sum->allocated_bytes += cell->allocated_bytes;
	sum->temporary += cell->temporary;
	sum->peak_bytes = (int64_t)((uint64_t)sum->peak_bytes + (uint64_t)cell->peak_bytes);
	change_live(sum, (uint64_t)cell->live_blocks, (uint64_t)cell->live_bytes);
}

static void on_allocate(void *context, struct hs_replay *replay, const struct hs_live_block *block)
{
	struct hs_slices *slices = context;
	follow_heap(slices, replay);
	if (!hs_filter_keeps(slices->filter, block->stack, block->thread))
		return;

	uint16_t born = (uint16_t)slices->list.count;
	*hs_vector_at_grown(&slices->born_by_block, hs_replay_block_id(replay, block)) = born;

	struct hs_weight weight = hs_replay_weight(replay, block);
	struct hs_slice_cell *cell = cell_to_change(slices, replay, block, born);
	cell->allocations += weight.blocks;
	cell->allocated_bytes += weight.bytes;
	change_live(cell, weight.blocks, weight.bytes);
}

static void on_free(void *context, struct hs_replay *replay, const struct hs_free *freed)
{
	struct hs_slices *slices = context;
	const struct hs_live_block *block = freed->block;
	follow_heap(slices, replay);
	if (!hs_filter_keeps(slices->filter, block->stack, block->thread))
		return;

	uint16_t born = slices->born_by_block.items[hs_replay_block_id(replay, block)];
	struct hs_weight weight = hs_replay_weight(replay, block);
	struct hs_slice_cell *cell = cell_to_change(slices, replay, block, born);
	cell->temporary += freed->temporary ? weight.blocks : 0;
	change_live(cell, -weight.blocks, -weight.bytes);
	if (freed->at_exit) {
		cell->left_blocks += weight.blocks;
		cell->left_bytes += weight.bytes;
	}
}

static void on_mark(void *context, struct hs_replay *replay, const char *name)
{
	struct hs_slices *slices = context;
	catch_up(slices, replay);
	if (slices->mark_count++ < HS_SLICES_MOST_MARKS)
		cut(slices, replay->now, name);
}

/* All that a checkpoint sums up is one slice. */
static void on_past(void *context, struct hs_replay *replay, const struct hs_past *past)
{
	struct hs_slices *slices = context;
	follow_heap(slices, replay);
	slices->list.count = slices->cells.count = 0;
	hs_vector_for_each(born, &slices->born_by_block)
		*born = 0;
	hs_vector_for_each(site, &past->sites[HS_PAST_HEAP].list) {
		if (hs_filter_keeps(slices->filter, site->stack, replay->thread))
			hs_vector_push(&slices->cells,
			               { site->stack, .allocations = site->allocated.blocks,
			                 site->allocated.bytes, site->temporary,
			                 (int64_t)site->live.blocks, (int64_t)site->live.bytes,
			                 (int64_t)site->at_peak.bytes });
	}
	slices->first_open_cell = slices->cells.count;
	slices->open = (struct hs_slice){ .peak_bytes = replay->totals.heap.peak_bytes,
		                          .peak = replay->totals.heap.peak };
	if (replay->now.event)
		cut(slices, replay->now, NULL);
}

static void on_member_past(void *context, struct hs_replay *replay, const struct hs_past *past)
{
	struct hs_slices *slices = context;
	follow_heap(slices, replay);
	hs_vector_for_each(site, &past->sites[HS_PAST_HEAP].list) {
		const struct hs_live_block like = { .stack = site->stack,
			                            .thread = replay->thread };
		if (!hs_filter_keeps(slices->filter, like.stack, like.thread))
			continue;
		struct hs_slice_cell *cell =
			cell_to_change(slices, replay, &like, (uint16_t)slices->list.count);
		cell->allocations += site->allocated.blocks - site->live.blocks;
		cell->allocated_bytes += site->allocated.bytes - site->live.bytes;
		cell->temporary += site->temporary;
	}
}

static void on_end(void *context, struct hs_replay *replay)
{
	catch_up(context, replay);
	cut(context, replay->now, NULL);
	while (wants_longer_step(context))
		double_step(context);
}

struct hs_listener hs_slices_listener(struct hs_slices *slices)
{
	slices->next_cut_us = slices->step_us;
	return (struct hs_listener){
		.context = slices,
		.hears_exits = true,
		.past = on_past,
		.member_past = on_member_past,
		.allocate = on_allocate,
		.free = on_free,
		.mark = on_mark,
		.end = on_end,
	};
}

void hs_slices_free(struct hs_slices *slices)
{
	hs_vector_free(&slices->list);
	hs_vector_free(&slices->cells);
	hs_pair_table_free(&slices->open_cells);
	hs_vector_free(&slices->born_by_block);
	hs_vector_free(&slices->latest_cell_by_stack);
	hs_string_pool_free(&slices->marks);
}
