#include "decoder/analysis/realloc_chains.h"

static uint32_t *steps_of(struct hs_realloc_chains *chains, const struct hs_replay *replay,
                          const struct hs_live_block *block)
{
	return hs_vector_at_grown(&chains->steps_by_block, hs_replay_block_id(replay, block));
}

static struct hs_chain_site *site_of(struct hs_realloc_chains *chains, uint32_t stack)
{
	bool added;
	uint64_t *index = hs_hash_map_put(&chains->index_by_stack, stack, &added);
	if (added) {
		*index = chains->sites.count;
		hs_vector_push(&chains->sites, { .stack = stack });
	}
	return &chains->sites.items[*index];
}

static void on_allocate(void *context, struct hs_replay *replay, const struct hs_live_block *block)
{
	*steps_of(context, replay, block) = 0;
}

static void on_reallocate(void *context, struct hs_replay *replay, const struct hs_free *freed,
                          const struct hs_live_block *block)
{
	const struct hs_live_block *old = freed->block;
	bool is_small_step = block->size > old->size && block->size - old->size < old->size / 10;
	uint32_t steps = *steps_of(context, replay, old) + is_small_step;
	*steps_of(context, replay, block) = steps;
	if (!is_small_step)
		return;

	struct hs_chain_site *site = site_of(context, block->stack);
	site->longest_chain = HS_MAX(site->longest_chain, steps);
	site->steps++;
	site->grown_bytes += block->size - old->size;
	site->largest_bytes = HS_MAX(site->largest_bytes, block->size);
	site->carried_bytes += old->size;
	site->moved_bytes += block->address != old->address ? old->size : 0;
}

struct hs_listener hs_realloc_chains_listener(struct hs_realloc_chains *chains)
{
	return (struct hs_listener){ .context = chains,
		                     .allocate = on_allocate,
		                     .reallocate = on_reallocate };
}

static int compare_sites(const void *left, const void *right)
{
	const struct hs_chain_site *a = left;
	const struct hs_chain_site *b = right;
	int order = hs_compare_u64(b->carried_bytes, a->carried_bytes);
	return order ? order : hs_compare_u64(a->stack, b->stack);
}

void hs_realloc_chains_finish(struct hs_realloc_chains *chains)
{
	size_t kept = 0;
	hs_vector_for_each(site, &chains->sites) {
		if (site->longest_chain >= HS_LEAST_CHAIN_STEPS)
			chains->sites.items[kept++] = *site;
	}
	chains->sites.count = kept;
	hs_vector_sort(&chains->sites, compare_sites);
}

void hs_realloc_chains_free(struct hs_realloc_chains *chains)
{
	hs_vector_free(&chains->sites);
	hs_vector_free(&chains->steps_by_block);
	hs_hash_map_free(&chains->index_by_stack);
}
