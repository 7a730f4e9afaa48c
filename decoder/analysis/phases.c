#include "decoder/analysis/phases.h"

_Static_assert(HS_MOST_PHASES < UINT16_MAX, "a block keeps its phase in 16 bits");

void hs_phases_restart(struct hs_phases *phases, struct hs_instant now, uint64_t heap_bytes)
{
	bool knows_name = phases->list.count && !phases->dropped_marks;
	char *name = knows_name ? phases->list.items[phases->list.count - 1].name : NULL;
	hs_auto_free char *kept = name ? hs_strdup(name) : NULL;

	hs_phases_free(phases);
	hs_phases_begin(phases, kept, now, heap_bytes);
}

void hs_phases_begin(struct hs_phases *phases, const char *name, struct hs_instant now,
                     uint64_t heap_bytes)
{
	if (phases->list.count == HS_MOST_PHASES) {
		phases->dropped_marks++;
		return;
	}
	if (phases->list.count)
		phases->list.items[phases->list.count - 1].end = now;
	hs_vector_push(&phases->list, { .name = name ? hs_strdup(name) : NULL,
	                                .start = now,
	                                .end = now,
	                                .peak_bytes = heap_bytes });
}

static void count_live(struct hs_phase *phase, uint32_t stack, struct hs_weight weight,
                       uint64_t *stack_bytes)
{
	hs_weight_add(&phase->live, weight);
	*stack_bytes += weight.bytes;
	if (*stack_bytes > phase->top_stack_bytes ||
	    (*stack_bytes == phase->top_stack_bytes && stack > phase->top_stack)) {
		phase->top_stack = stack;
		phase->top_stack_bytes = *stack_bytes;
	}
}

void hs_phases_finish(struct hs_phases *phases, const struct hs_replay *replay,
                      struct hs_filter *filter, struct hs_instant now)
{
	struct hs_hash_map bytes_by_phase_and_stack = { 0 };

	phases->list.items[phases->list.count - 1].end = now;
	hs_vector_for_each(phase, &phases->list) {
		phase->live = (struct hs_weight){ 0 };
		phase->top_stack_bytes = phase->top_stack = 0;
	}

	const struct hs_live_block *block;
	for (size_t position = 0; (block = hs_replay_next_block(replay, &position));) {
		uint16_t number = *hs_vector_at_grown(&phases->number_by_block,
		                                      hs_replay_block_id(replay, block));
		if (!number || hs_filter_suppression(filter, block->stack))
			continue;
		count_live(&phases->list.items[number - 1], block->stack,
		           hs_replay_weight(replay, block),
		           hs_hash_map_put(&bytes_by_phase_and_stack,
		                           hs_pair_key(number, block->stack), NULL));
	}
	hs_hash_map_free(&bytes_by_phase_and_stack);
}

void hs_phases_free(struct hs_phases *phases)
{
	hs_vector_for_each(phase, &phases->list)
		free(phase->name);
	hs_vector_free(&phases->list);
	hs_vector_free(&phases->number_by_block);
	phases->dropped_marks = 0;
}

const struct hs_phase *hs_phase_at(const struct hs_phases *phases, uint64_t event)
{
	const struct hs_phase *phase = &phases->list.items[phases->list.count - 1];
	while (phase > phases->list.items && phase->start.event > event)
		phase--;
	return phase;
}
