#include "decoder/replay/merged_events.h"

#define TELL_END(merged, at_exit, callback, ...)                                                   \
	do {                                                                                       \
		hs_vector_for_each(listener_, &(merged)->player->listeners) {                      \
			if (listener_->callback && !(merged)->is_closing &&                        \
			    (!(at_exit) || listener_->hears_exits))                                \
				listener_->callback(listener_->context, &(merged)->player->replay, \
				                    __VA_ARGS__);                                  \
		}                                                                                  \
	} while (0)

static struct hs_replay *whole_of(const struct hs_feeder *feeder)
{
	return &feeder->merged->player->replay;
}

static uint64_t time_of(const struct hs_feeder *feeder, uint64_t own_us)
{
	const struct hs_replay *whole = whole_of(feeder);
	return HS_MIN(whole->members.items[feeder->index]->start_us + own_us, whole->now.time_us);
}

static uint32_t thread_of(struct hs_feeder *feeder, uint32_t own)
{
	uint32_t *index = hs_vector_at_grown(&feeder->thread_by_own, own);
	if (hs_unlikely(!*index)) {
		hs_thread_list *threads = &whole_of(feeder)->threads;
		*index = (uint32_t)threads->count;
		hs_vector_push(threads, { .member = feeder->index });
	}
	return *index;
}

/* Every callback begins with this. Several may be of one event. */
static struct hs_player *begin_event(struct hs_feeder *feeder)
{
	struct hs_player *player = feeder->merged->player;
	struct hs_replay *whole = &player->replay, *own = feeder->replay;
	if (own->now.event != feeder->last_event && ++whole->now.event >= player->stop_event)
		hs_replay_stop(own);
	feeder->last_event = own->now.event;
	whole->now.time_us =
		HS_MAX(whole->now.time_us,
	               whole->members.items[feeder->index]->start_us + own->now.time_us);
	whole->thread = thread_of(feeder, own->thread);
	return player;
}

static struct hs_live_block copy_of(struct hs_feeder *feeder, const struct hs_live_block *block)
{
	struct hs_live_block copy = *block;
	copy.time_us = time_of(feeder, block->time_us);
	copy.thread = thread_of(feeder, block->thread);
	return copy;
}

static const struct hs_live_block *add_block(struct hs_feeder *feeder,
                                             const struct hs_live_block *own)
{
	struct hs_merged *merged = feeder->merged;
	struct hs_live_table *live = &merged->player->live;
	struct hs_replay *whole = whole_of(feeder);
	if (!live->spare_count)
		hs_live_make_room(live);

	const uint32_t id = hs_live_take_record(live);
	struct hs_live_block *block = &live->blocks.items[id];
	*block = copy_of(feeder, own);
	block->detached = true;
	*hs_vector_at_grown(&feeder->id_by_block, hs_replay_block_id(feeder->replay, own)) = id;
	*hs_vector_at_grown(&merged->free_by_block, id) = (struct hs_free){ .at_exit = true };
	hs_sharing_add(&merged->sharing, feeder->layer, id);

	whole->totals.recorded_allocations++;
	hs_totals_add_block(&whole->totals.heap, hs_replay_weight(whole, block), &whole->now);
	return block;
}

/* Its record stays until the listeners have seen it. */
static struct hs_free release(struct hs_merged *merged, uint32_t id)
{
	struct hs_replay *whole = &merged->player->replay;
	struct hs_live_block *block = &merged->player->live.blocks.items[id];
	struct hs_free freed = merged->free_by_block.items[id];
	freed.block = block;
	block->in_use = false;

	const struct hs_weight weight = hs_replay_weight(whole, block);
	hs_totals_remove_block(&whole->totals.heap, weight, &freed);
	whole->totals.heap.frees -= freed.at_exit ? weight.blocks : 0;
	return freed;
}

static void on_gone(void *context, uint32_t id)
{
	struct hs_merged *merged = context;
	if (id == merged->resized)
		return;
	const struct hs_free freed = release(merged, id);
	TELL_END(merged, freed.at_exit, free, &freed);
	hs_live_give_back(&merged->player->live, id);
}

static void add_former(struct hs_feeder *feeder, uint64_t address, uint32_t id)
{
	struct hs_sharing *sharing = &feeder->merged->sharing;
	uint64_t *newest = hs_hash_map_put(&feeder->former_by_address, address, NULL);
	hs_vector_push(&feeder->formers, { id ? sharing->blocks.items[id].birth : 0,
	                                   ++sharing->clock, id, (uint32_t)*newest });
	*newest = feeder->formers.count;
}

static uint32_t id_of(const struct hs_feeder *feeder, const struct hs_live_block *own)
{
	return feeder->id_by_block.items[hs_replay_block_id(feeder->replay, own)];
}

/* The block at this address that the process has inherited and still holds, or 0. */
static uint32_t find_inherited(const struct hs_feeder *feeder, uint64_t address)
{
	const struct hs_sharing *sharing = &feeder->merged->sharing;
	uint64_t moment = UINT64_MAX;
	for (const struct hs_feeder *at = feeder; at; moment = at->forked_at, at = at->parent) {
		const struct hs_live_block *own =
			at != feeder && at->replay ? hs_replay_find_block(at->replay, address)
						   : NULL;
		if (own && sharing->blocks.items[id_of(at, own)].birth < moment)
			return id_of(at, own);

		const uint64_t *newest = hs_hash_map_find(&at->former_by_address, address);
		for (uint64_t next = newest ? *newest : 0; next;) {
			const struct hs_former_block *former = &at->formers.items[next - 1];
			if (former->dropped < moment)
				return 0;
			if (former->id && former->birth < moment)
				return former->id;
			next = former->older;
		}
	}
	return 0;
}

static void on_allocate(void *context, struct hs_replay *own, const struct hs_live_block *block)
{
	(void)own;
	struct hs_player *player = begin_event(context);
	const struct hs_live_block *added = add_block(context, block);
	HS_TELL(player, allocate, added);
}

static void on_free(void *context, struct hs_replay *own, const struct hs_free *freed)
{
	(void)own;
	struct hs_feeder *feeder = context;
	struct hs_merged *merged = feeder->merged;
	const uint32_t id = id_of(feeder, freed->block);
	begin_event(feeder);
	merged->free_by_block.items[id] = *freed;
	if (!hs_sharing_is_private(&merged->sharing, feeder->layer, id))
		add_former(feeder, freed->block->address, id);
	hs_sharing_drop(&merged->sharing, feeder->layer, id);
}

static void on_reallocate(void *context, struct hs_replay *own, const struct hs_free *old,
                          const struct hs_live_block *block)
{
	struct hs_feeder *feeder = context;
	struct hs_merged *merged = feeder->merged;
	struct hs_player *player = begin_event(feeder);
	const uint32_t id = id_of(feeder, old->block);
	player->replay.totals.reallocations++;
	if (!hs_sharing_is_private(&merged->sharing, feeder->layer, id)) {
		on_free(feeder, own, old);
		on_allocate(feeder, own, block);
		return;
	}

	/* The old record must stay where it is while the new one is taken. */
	if (!player->live.spare_count)
		hs_live_make_room(&player->live);
	merged->resized = id;
	on_free(feeder, own, old);
	merged->resized = 0;

	const struct hs_free freed = release(merged, id);
	hs_vector_for_each(listener, &player->listeners) {
		if (!listener->reallocate && listener->free)
			listener->free(listener->context, &player->replay, &freed);
	}
	const struct hs_live_block *added = add_block(feeder, block);
	hs_vector_for_each(listener, &player->listeners) {
		if (listener->reallocate)
			listener->reallocate(listener->context, &player->replay, &freed, added);
		else if (listener->allocate)
			listener->allocate(listener->context, &player->replay, added);
	}
	hs_live_give_back(&player->live, id);
}

static void on_unmatched_free(void *context, struct hs_replay *own,
                              const struct hs_unmatched_free *call)
{
	(void)own;
	struct hs_feeder *feeder = context;
	struct hs_player *player = begin_event(feeder);
	const uint32_t id = find_inherited(feeder, call->address);
	if (id) {
		add_former(feeder, call->address, 0);
		hs_sharing_drop(&feeder->merged->sharing, feeder->layer, id);
		return;
	}
	player->replay.totals.heap.unmatched_frees++;
	HS_TELL(player, unmatched_free, call);
}

static void on_failed(void *context, struct hs_replay *own, const struct hs_failed_allocation *call)
{
	(void)own;
	struct hs_player *player = begin_event(context);
	player->replay.totals.failed++;
	HS_TELL(player, failed, call);
}

static struct hs_mapping mapping_of(struct hs_feeder *feeder, const struct hs_mapping *own)
{
	struct hs_mapping mapping = *own;
	uint64_t *event = hs_hash_map_put(&feeder->event_by_own, own->event, NULL);
	mapping.event = *event = *event ? *event : whole_of(feeder)->now.event;
	mapping.time_us = time_of(feeder, own->time_us);
	mapping.thread = thread_of(feeder, own->thread);
	return mapping;
}

static void on_map(void *context, struct hs_replay *own, const struct hs_mapping *made)
{
	(void)own;
	struct hs_player *player = begin_event(context);
	const struct hs_mapping mapping = mapping_of(context, made);
	hs_totals_count_mapping(&player->replay.totals, &mapping, mapping.size);
	player->replay.totals.mapped.maps += !(mapping.flags & HS_MAP_ALLOCATOR);
	HS_TELL(player, map, &mapping);
}

static void tell_unmap(struct hs_merged *merged, const struct hs_unmap *unmap)
{
	hs_totals_count_mapping(&merged->player->replay.totals, &unmap->piece, -unmap->piece.size);
	TELL_END(merged, unmap->at_exit, unmap, unmap);
}

static void on_unmap(void *context, struct hs_replay *own, const struct hs_unmap *call)
{
	struct hs_feeder *feeder = context;
	struct hs_unmap unmap = *call;
	begin_event(feeder);
	unmap.piece = mapping_of(feeder, &call->piece);

	/* Forget the mapping once it has no part left on either side. */
	const struct hs_mapping *next = hs_replay_mapping_from(own, unmap.piece.address - 1);
	if (next && next->event != call->piece.event)
		next = hs_replay_mapping_from(own, unmap.piece.address);
	if (!next || next->event != call->piece.event)
		hs_hash_map_remove(&feeder->event_by_own, call->piece.event);
	tell_unmap(feeder->merged, &unmap);
}

static void on_pool_allocate(void *context, struct hs_replay *own, uint64_t pool,
                             const struct hs_live_block *made)
{
	(void)own;
	struct hs_player *player = begin_event(context);
	const struct hs_live_block block = copy_of(context, made);
	hs_totals_add_block(&player->replay.totals.pools, (struct hs_weight){ 1, block.size },
	                    &player->replay.now);
	HS_TELL(player, pool_allocate, pool, &block);
}

static void tell_pool_free(struct hs_merged *merged, uint64_t pool, const struct hs_free *freed)
{
	hs_totals_remove_block(&merged->player->replay.totals.pools,
	                       (struct hs_weight){ 1, freed->block->size }, freed);
	TELL_END(merged, freed->at_exit, pool_free, pool, freed);
}

static void on_pool_free(void *context, struct hs_replay *own, uint64_t pool,
                         const struct hs_free *call)
{
	(void)own;
	struct hs_feeder *feeder = context;
	begin_event(feeder);
	const struct hs_live_block block = copy_of(feeder, call->block);
	struct hs_free freed = *call;
	freed.block = &block;
	tell_pool_free(feeder->merged, pool, &freed);
}

/* Only a file's first load is listed. */
static void on_module_load(void *context, struct hs_replay *own, const struct hs_module_load *load)
{
	(void)own;
	struct hs_player *player = begin_event(context);
	struct hs_modules *modules = &player->replay.modules;
	uint32_t *number = hs_vector_at_grown(&modules->number_by_id, load->module->id);
	if (!*number) {
		hs_vector_push(&modules->files, load->module);
		*number = (uint32_t)modules->files.count;
	}
	bool is_new;
	hs_hash_map_put(&modules->load_by_serial, load->module->id, &is_new);
	if (is_new) {
		hs_vector_push(&modules->loads, *load);
		modules->loads.items[modules->loads.count - 1].load_time_us =
			player->replay.now.time_us;
	}
	HS_TELL(player, module_load, load);
}

static void on_thread(void *context, struct hs_replay *own, const struct hs_thread *changed)
{
	struct hs_feeder *feeder = context;
	struct hs_player *player = begin_event(feeder);
	const uint32_t index = thread_of(feeder, (uint32_t)(changed - own->threads.items));
	struct hs_thread *thread = &player->replay.threads.items[index];
	*thread = *changed;
	thread->member = feeder->index;
	thread->start_time_us = time_of(feeder, changed->start_time_us);
	thread->end_time_us = changed->ended ? time_of(feeder, changed->end_time_us) : 0;
	HS_TELL(player, thread, thread);
}

static uint64_t minus(uint64_t a, uint64_t b)
{
	return a - HS_MIN(a, b);
}

static void count_memory(struct hs_feeder *feeder, struct hs_memory_note part)
{
	struct hs_merged *merged = feeder->merged;
	struct hs_memory_note *sum = &merged->memory;
	sum->rss_bytes += part.rss_bytes - feeder->counted.rss_bytes;
	sum->virtual_bytes += part.virtual_bytes - feeder->counted.virtual_bytes;
	sum->tracer_bytes += part.tracer_bytes - feeder->counted.tracer_bytes;
	sum->rss_file_bytes = HS_MAX(sum->rss_file_bytes, part.rss_file_bytes);
	feeder->counted = part;

	struct hs_totals *totals = &merged->player->replay.totals;
	totals->memory = *sum;
	totals->memory.rss_bytes += sum->rss_file_bytes;
	totals->peak_rss_bytes = HS_MAX(totals->peak_rss_bytes, totals->memory.rss_bytes);
	TELL_END(merged, false, memory, &totals->memory);
}

/*
 * The kernel does not say which pages are shared. Those of files are taken to be, and so is what a
 * child had at its fork for as long as its parent runs.
 */
static void on_memory(void *context, struct hs_replay *own, const struct hs_memory_note *sample)
{
	(void)own;
	struct hs_feeder *feeder = context;
	struct hs_memory_note part = *sample;
	begin_event(feeder);
	part.rss_bytes = minus(sample->rss_bytes, sample->rss_file_bytes);
	if (!feeder->has_sample && feeder->parent)
		feeder->first_anonymous_rss = part.rss_bytes;
	feeder->has_sample = true;
	if (feeder->parent && feeder->parent->layer)
		part.rss_bytes = minus(part.rss_bytes, feeder->first_anonymous_rss);
	count_memory(feeder, part);
}

static void on_mark(void *context, struct hs_replay *own, const char *name)
{
	(void)own;
	struct hs_player *player = begin_event(context);
	HS_TELL(player, mark, name);
}

static void on_pause(void *context, struct hs_replay *own, bool paused)
{
	(void)own;
	struct hs_player *player = begin_event(context);
	player->replay.totals.pauses += paused;
	HS_TELL(player, pause, paused);
}

/* What was live at the checkpoint has been passed on. This adds what had come and gone by then. */
static void on_past(void *context, struct hs_replay *own, const struct hs_past *past)
{
	if (!own->dropped.last.event)
		return;
	struct hs_player *player = begin_event(context);
	struct hs_totals *totals = &player->replay.totals;
	const struct hs_heap_totals *heap = &own->totals.heap;
	totals->heap.allocations += heap->allocations - heap->live_blocks;
	totals->heap.allocated_bytes += heap->allocated_bytes - heap->live_bytes;
	totals->heap.frees += heap->frees;
	totals->heap.temporary += heap->temporary;
	totals->reallocations += own->totals.reallocations;
	totals->failed += own->totals.failed;
	totals->pauses += own->totals.pauses;
	player->replay.dropped.last = player->replay.now;
	player->replay.dropped.has_misuse |= own->dropped.has_misuse;
	HS_TELL(player, member_past, past);
}

struct hs_listener hs_feeder_listener(struct hs_feeder *feeder)
{
	return (struct hs_listener){
		.context = feeder,
		.past = on_past,
		.allocate = on_allocate,
		.free = on_free,
		.reallocate = on_reallocate,
		.unmatched_free = on_unmatched_free,
		.failed = on_failed,
		.map = on_map,
		.unmap = on_unmap,
		.pool_allocate = on_pool_allocate,
		.pool_free = on_pool_free,
		.module_load = on_module_load,
		.thread = on_thread,
		.memory = on_memory,
		.mark = on_mark,
		.pause = on_pause,
	};
}

void hs_feeder_start(struct hs_feeder *feeder)
{
	hs_sharing_start(&feeder->layer);
	feeder->family = hs_new(struct hs_leftovers);
}

void hs_feeder_fork(struct hs_feeder *parent, struct hs_feeder *child)
{
	hs_sharing_fork(&parent->merged->sharing, &parent->layer, &child->layer);
	child->family = parent->family;
	child->parent = parent;
	parent->running_children++;
	child->forked_at = parent->merged->sharing.clock;
}

static void hand_over(struct hs_feeder *feeder)
{
	const struct hs_replay *own = feeder->replay;
	const struct hs_live_block *block;
	for (size_t at = 0;
	     !hs_sharing_is_alone(feeder->layer) && (block = hs_replay_next_block(own, &at));) {
		if (!hs_sharing_is_private(&feeder->merged->sharing, feeder->layer,
		                           id_of(feeder, block)))
			add_former(feeder, block->address, id_of(feeder, block));
	}
	uint64_t pool;
	for (size_t at = 0; (block = hs_replay_next_pool_block(own, &at, &pool));)
		hs_vector_push(&feeder->family->pool_blocks, { copy_of(feeder, block), pool });
	for (const struct hs_mapping *mapping = hs_replay_mapping_from(own, 0); mapping;
	     mapping = hs_replay_mapping_from(own, mapping->address + mapping->size))
		hs_vector_push(&feeder->family->mappings, mapping_of(feeder, mapping));
}

/* Gives back all but the first so many of each. */
static void give_back(struct hs_merged *merged, struct hs_leftovers *family, size_t mappings,
                      size_t pool_blocks)
{
	while (family->mappings.count > mappings)
		tell_unmap(merged,
		           &(struct hs_unmap){ family->mappings.items[--family->mappings.count],
		                               .function = HS_FN_MUNMAP, .at_exit = true });
	while (family->pool_blocks.count > pool_blocks) {
		const struct hs_pool_block *left =
			&family->pool_blocks.items[--family->pool_blocks.count];
		tell_pool_free(merged, left->pool,
		               &(struct hs_free){ &left->block, .at_exit = true });
	}
}

void hs_feeder_exit(struct hs_feeder *feeder)
{
	struct hs_merged *merged = feeder->merged;
	struct hs_leftovers *family = feeder->family;
	const size_t mappings = family->mappings.count, pool_blocks = family->pool_blocks.count;
	const bool is_last = hs_sharing_is_alone(feeder->layer);
	merged->player->replay.now.event++;
	if (feeder->replay && !merged->is_closing)
		hand_over(feeder);
	hs_sharing_exit(&merged->sharing, &feeder->layer);

	if (is_last) {
		give_back(merged, family, 0, 0);
		hs_vector_free(&family->mappings);
		hs_vector_free(&family->pool_blocks);
		free(family);
	} else if (!feeder->running_children) {
		give_back(merged, family, mappings, pool_blocks);
	}
	if (feeder->parent)
		feeder->parent->running_children--;
	if (feeder->has_sample)
		count_memory(feeder, (struct hs_memory_note){ 0 });
	hs_vector_free(&feeder->id_by_block);
	hs_vector_free(&feeder->thread_by_own);
	hs_hash_map_free(&feeder->event_by_own);
}

void hs_feeder_free(struct hs_feeder *feeder)
{
	hs_vector_free(&feeder->formers);
	hs_hash_map_free(&feeder->former_by_address);
}

void hs_merged_start(struct hs_merged *merged)
{
	merged->sharing.gone = on_gone;
	merged->sharing.context = merged;
}

void hs_merged_free(struct hs_merged *merged)
{
	hs_vector_free(&merged->sharing.blocks);
	hs_vector_free(&merged->free_by_block);
}
