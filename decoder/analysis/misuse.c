#include "decoder/analysis/misuse.h"

enum {
	RECENT_FREES = 1 << 16
};

struct hs_recent_free {
	uint64_t address;
	uint64_t size;
	uint32_t stack;
	uint32_t caller;
	uint32_t released_by;
	uint32_t thread;
	enum hs_function allocated_with;
};

/* Neighbours stay together, for the cache's sake. */
static struct hs_recent_free *recent_free_slot(const struct hs_misuses *misuses, uint64_t address)
{
	return &misuses->recent_frees[((address >> 4) + (address >> 20) * 40503) % RECENT_FREES];
}

HS_COLD static void add(struct hs_misuses *misuses, const struct hs_replay *replay, uint32_t thread,
                        struct hs_misuse misuse)
{
	if (!hs_filter_keeps(misuses->filter, misuse.stack, thread))
		return;

	bool added;
	uint64_t key = hs_mix(hs_pair_key(misuse.stack, misuse.caller)) +
	               hs_mix(hs_pair_key(misuse.released_by, misuse.first_released_by) + 1) * 3 +
	               misuse.kind;
	uint64_t *index = hs_hash_map_put(&misuses->index_by_key, key, &added);
	if (added) {
		*index = misuses->list.count;
		misuse.time_us = replay->now.time_us;
		hs_vector_push(&misuses->list, misuse);
	}
	misuses->list.items[*index].count++;
}

static void on_free(void *context, struct hs_replay *replay, const struct hs_free *freed)
{
	const struct hs_live_block *block = freed->block;
	*recent_free_slot(context, block->address) = (struct hs_recent_free){
		.address = freed->implicit ? 0 : block->address,
		.size = block->size,
		.stack = block->stack,
		.caller = freed->caller,
		.released_by = freed->stack,
		.thread = block->thread,
		.allocated_with = block->function,
	};

	/* A program's own operators may rightly pass blocks from one family to another. */
	if (hs_function_family(block->function) != hs_function_family(freed->function) &&
	    !freed->implicit && !(replay->process->blind_spots & HS_BLIND_OWN_NEW))
		add(context, replay, block->thread,
		    (struct hs_misuse){ HS_MISUSE_MISMATCH, .size = block->size,
		                        .stack = block->stack, .allocated_with = block->function,
		                        .caller = freed->caller, .released_by = freed->stack,
		                        .released_with = freed->function });
}

static void on_unmatched_free(void *context, struct hs_replay *replay,
                              const struct hs_unmatched_free *call)
{
	const struct hs_recent_free *first = recent_free_slot(context, call->address);
	((struct hs_misuses *)context)->doubts_double_frees = hs_replay_is_bypassed(replay);
	if (!call->address || first->address != call->address ||
	    !hs_replay_knows_every_block(replay) ||
	    hs_replay_process_of(replay, first->thread) !=
	            hs_replay_process_of(replay, replay->thread) ||
	    replay->process->blind_spots & HS_BLIND_OWN_MALLOC)
		return;

	add(context, replay, first->thread,
	    (struct hs_misuse){ HS_MISUSE_DOUBLE_FREE, .size = first->size, .stack = first->stack,
	                        .allocated_with = first->allocated_with, .caller = call->caller,
	                        .released_with = call->function, .released_by = call->stack,
	                        .first_released_by = first->released_by,
	                        .first_caller = first->caller });
}

static void on_failed(void *context, struct hs_replay *replay,
                      const struct hs_failed_allocation *call)
{
	add(context, replay, replay->thread,
	    (struct hs_misuse){ HS_MISUSE_FAILED, .size = call->size, .stack = call->stack,
	                        .allocated_with = call->function });
}

struct hs_listener hs_misuses_listener(struct hs_misuses *misuses)
{
	misuses->recent_frees = hs_alloc(RECENT_FREES, sizeof(*misuses->recent_frees));
	return (struct hs_listener){
		.context = misuses,
		.hears_inherited = true,
		.free = on_free,
		.unmatched_free = on_unmatched_free,
		.failed = on_failed,
	};
}

static bool is_in_operator(struct hs_stacks *stacks, uint32_t location)
{
	const struct hs_frame frame = hs_location_frame(stacks, location, 0);
	const char *name = hs_frame_short_name(stacks, &frame);
	return name && (strstr(name, "operator new") || strstr(name, "operator delete"));
}

/* A module with a private copy of the operators reaches us through malloc and free. */
static bool is_false_alarm(struct hs_stacks *stacks, const struct hs_misuse *misuse)
{
	if (misuse->kind != HS_MISUSE_MISMATCH)
		return false;
	if (hs_function_family(misuse->allocated_with) == HS_FAMILY_MALLOC)
		return is_in_operator(stacks, hs_stack_location(stacks, misuse->stack));
	return hs_function_family(misuse->released_with) == HS_FAMILY_MALLOC &&
	       is_in_operator(stacks, misuse->caller);
}

void hs_misuses_finish(struct hs_misuses *misuses)
{
	size_t kept = 0;
	hs_vector_for_each(misuse, &misuses->list) {
		if (!is_false_alarm(misuses->filter->stacks, misuse) &&
		    !(misuse->kind == HS_MISUSE_DOUBLE_FREE && misuses->doubts_double_frees))
			misuses->list.items[kept++] = *misuse;
	}
	misuses->list.count = kept;
}

void hs_misuses_free(struct hs_misuses *misuses)
{
	hs_vector_free(&misuses->list);
	hs_hash_map_free(&misuses->index_by_key);
	free(misuses->recent_frees);
}
