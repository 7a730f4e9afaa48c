/* Random events in several lanes, replayed and compared with a naive model of the same process. */
#include "tests/unit/synthetic_trace.h"
#include "tests/unit/unit.h"

enum {
	LANES = 5,
	PLACES = 300,
	PAGES = 48,
	PAGE_BYTES = 4096,
	MAX_FRAMES = 6,
	PLUGIN_START = 0x10000,
	PLUGIN_BYTES = 0x1000,
};

static const char *const plugins[] = { "/a.so", "/b.so" };

struct model_block {
	bool live;
	uint64_t size;
	uint64_t time_us;
	uint64_t stack_digest;
	uint64_t number; /* Among its thread's allocations. */
	uint32_t lane;
};

struct model {
	uint64_t seed;
	struct synthetic *trace;
	struct hs_instant now;
	struct hs_heap_totals totals;
	uint64_t call_digest; /* Of what a listener is to hear, in order. */

	struct model_block blocks[PLACES];
	uint64_t allocations[LANES];
	struct {
		struct model_block block;
		size_t place;
	} detached[LANES];
	uint32_t plugin_serial;
	uint8_t page_kind[PAGES]; /* 0, or 1 plus the flags. */
	uint64_t mapped_peak_pages;
	uint64_t frames[MAX_FRAMES];
};

static uint64_t draw(struct model *model, uint64_t limit)
{
	return unit_random(&model->seed) % limit;
}

/* Some neighbours, some unaligned and some far away, for each way of coding an address. */
static uint64_t address_of(size_t place)
{
	return place % 7 == 0 ? hs_mix(place)
	                      : 0x550000 + place * (place % 2 ? 32 : 32 * PLACES + 1);
}

static void fold(uint64_t *digest, uint64_t value)
{
	*digest = hs_mix(*digest ^ value);
}

static void fold_location(uint64_t *digest, const char *path, uint64_t offset)
{
	fold(digest, hs_hash_bytes(path, strlen(path)) + offset);
}

static void fold_address(uint64_t *digest, const struct model *model, uint64_t address)
{
	if (address - 1 - PLUGIN_START < PLUGIN_BYTES)
		fold_location(digest, plugins[model->plugin_serial % 2], address - PLUGIN_START);
	else
		fold_location(digest, "", address);
}

static uint64_t random_code_address(struct model *model)
{
	return PLUGIN_START + draw(model, 4) * (PLUGIN_BYTES / 2);
}

static struct synthetic_stack random_stack(struct model *model, uint64_t *digest)
{
	struct synthetic_stack stack = { .frames = model->frames,
		                         .depth = draw(model, MAX_FRAMES + 1),
		                         .end = draw(model, 8) ? 0 : draw(model, 3),
		                         .function = draw(model, 2) ? HS_FN_NEW : HS_FN_CALLOC };
	*digest = stack.end + 4 * stack.function;
	for (size_t i = 0; i < stack.depth; i++) {
		model->frames[i] = random_code_address(model);
		fold_address(digest, model, model->frames[i]);
	}
	return stack;
}

static void model_release(struct model *model, struct model_block *block, size_t place, bool seen)
{
	bool temporary = seen && model->allocations[block->lane] == block->number;
	model->totals.frees++;
	model->totals.live_blocks--;
	model->totals.live_bytes -= block->size;
	model->totals.temporary += temporary;
	model->totals.implicit_frees += !seen;
	block->live = false;
	fold(&model->call_digest,
	     address_of(place) + block->stack_digest + block->time_us + temporary);
}

static void model_add(struct model *model, uint32_t lane, size_t place, uint64_t size,
                      uint64_t stack_digest)
{
	model->blocks[place] = (struct model_block){
		true, size, model->now.time_us, stack_digest, ++model->allocations[lane], lane
	};
	struct hs_heap_totals *totals = &model->totals;
	totals->allocations++;
	totals->allocated_bytes += size;
	totals->live_blocks++;
	totals->live_bytes += size;
	if (totals->live_bytes > totals->peak_bytes) {
		totals->peak_bytes = totals->live_bytes;
		totals->peak_blocks = totals->live_blocks;
		totals->peak = model->now;
	}
	fold(&model->call_digest,
	     address_of(place) + stack_digest + size + lane + model->now.event);
}

static void allocate(struct model *model, uint32_t lane, size_t place)
{
	uint64_t digest, size = draw(model, 1000);
	synthetic_allocate(model->trace, lane, address_of(place), size,
	                   random_stack(model, &digest));
	model->now.event++;
	if (model->blocks[place].live)
		model_release(model, &model->blocks[place], place, false);
	model_add(model, lane, place, size, digest);
}

static void release(struct model *model, uint32_t lane, size_t place)
{
	uint64_t caller = random_code_address(model);
	synthetic_free(model->trace, lane, address_of(place), caller);
	model->now.event++;
	if (model->blocks[place].live) {
		model_release(model, &model->blocks[place], place, true);
		fold_address(&model->call_digest, model, caller);
	} else {
		model->totals.unmatched_frees++;
	}
}

static void begin_realloc(struct model *model, uint32_t lane, size_t place)
{
	synthetic_note(
		model->trace, lane,
		(struct hs_note){ .type = HS_NOTE_DETACH, .call.address = address_of(place) });
	model->detached[lane].block = model->blocks[place];
	model->detached[lane].place = place;
	model->blocks[place].live = false;
}

static void finish_realloc(struct model *model, uint32_t lane, size_t place)
{
	uint64_t digest, size = draw(model, 1000);
	size_t old_place = model->detached[lane].place;
	synthetic_reallocate(model->trace, lane, address_of(old_place), address_of(place), size,
	                     random_stack(model, &digest));
	model->now.event++;
	if (model->blocks[place].live)
		model_release(model, &model->blocks[place], place, false);
	model_release(model, &model->detached[lane].block, old_place, true);
	model_add(model, lane, place, size, digest);
}

static void swap_plugin(struct model *model, uint32_t lane)
{
	/* An unload that was not seen must do as well. */
	if (model->plugin_serial && draw(model, 2)) {
		synthetic_note(model->trace, lane,
		               (struct hs_note){ .type = HS_NOTE_MODULE_UNLOAD,
		                                 .unloaded_module = model->plugin_serial });
		model->now.event++;
	}
	uint32_t serial = ++model->plugin_serial;
	synthetic_module(model->trace, lane, serial, plugins[serial % 2], PLUGIN_START,
	                 PLUGIN_BYTES);
	model->now.event++;
}

static void map_or_unmap(struct model *model, uint32_t lane)
{
	uint64_t first = draw(model, PAGES), count = 1 + draw(model, HS_MIN(PAGES - first, 12));
	bool maps = draw(model, 2);
	struct hs_call_note call = { .address = first * PAGE_BYTES, .size = count * PAGE_BYTES };
	if (maps) {
		call.flags = draw(model, 2) ? HS_MAP_FILE : 0;
		synthetic_call(model->trace, lane, HS_NOTE_MAP, call, STACK(1));
	} else {
		synthetic_note(model->trace, lane, (struct hs_note){ HS_NOTE_UNMAP, .call = call });
	}
	model->now.event++;
	memset(model->page_kind + first, maps ? (int)(1 + call.flags) : 0, count);

	uint64_t pages = 0;
	for (size_t page = 0; page < PAGES; page++)
		pages += model->page_kind[page] != 0;
	model->mapped_peak_pages = HS_MAX(model->mapped_peak_pages, pages);
}

static void take_step(struct model *model, uint32_t lane)
{
	/* Few places for a while, so that blocks are often temporary. */
	size_t place = draw(model, model->now.event / 100 % 2 ? PLACES : 3);
	uint64_t choice = draw(model, 100);
	bool as_a_rule = draw(model, 10);

	if (model->detached[lane].block.live)
		finish_realloc(model, lane, place);
	else if (choice < 1)
		swap_plugin(model, lane);
	else if (choice < 8)
		map_or_unmap(model, lane);
	else if (choice < 25 && model->blocks[place].live)
		begin_realloc(model, lane, place);
	else if (model->blocks[place].live == as_a_rule)
		release(model, lane, place);
	else
		allocate(model, lane, place);
}

static void run_model(struct model *model, size_t steps)
{
	for (uint32_t lane = 0; lane < LANES; lane++)
		synthetic_thread(model->trace, lane, lane + 1, "worker");
	model->now.event = LANES;
	swap_plugin(model, 0);

	for (uint32_t lane = 0; steps > 0; steps--) {
		lane = draw(model, 3) ? lane : (uint32_t)draw(model, LANES);
		if (draw(model, 20) == 0)
			synthetic_set_time(model->trace, model->now.time_us += draw(model, 5000));
		if (draw(model, 400) == 0)
			synthetic_flush(model->trace);
		take_step(model, lane);
	}
	for (uint32_t lane = 0; lane < LANES; lane++) {
		if (model->detached[lane].block.live)
			finish_realloc(model, lane, lane);
	}
	synthetic_exit(model->trace);
}

static void fold_replayed_location(uint64_t *digest, const struct hs_replay *replay, uint32_t id)
{
	struct hs_location at = hs_location_get(replay->stacks, id);
	fold_location(digest, at.module && at.module->path ? at.module->path : "", at.offset);
}

static uint64_t stack_digest_of(const struct hs_replay *replay, const struct hs_live_block *block)
{
	const struct hs_stacks *stacks = replay->stacks;
	uint64_t digest = hs_stack_end_of(stacks, block->stack) + 4 * block->function;
	uint32_t stack = block->stack;
	for (uint32_t depth = hs_stack_depth(stacks, stack); depth > 0; depth--) {
		fold_replayed_location(&digest, replay, hs_stack_location(stacks, stack));
		stack = hs_stack_parent(stacks, stack);
	}
	assert_true(hs_stack_is_root(stack));
	return digest;
}

static void hear_allocate(void *digest, struct hs_replay *replay, const struct hs_live_block *block)
{
	fold(digest, block->address + stack_digest_of(replay, block) + block->size +
	                     replay->threads.items[block->thread].serial - 1 + replay->now.event);
}

static void hear_free(void *digest, struct hs_replay *replay, const struct hs_free *freed)
{
	const struct hs_live_block *block = freed->block;
	fold(digest,
	     block->address + stack_digest_of(replay, block) + block->time_us + freed->temporary);
	if (freed->function == HS_FN_FREE && !freed->implicit)
		fold_replayed_location(digest, replay, freed->caller);
}

static void hear_reallocate(void *digest, struct hs_replay *replay, const struct hs_free *old,
                            const struct hs_live_block *block)
{
	hear_free(digest, replay, old);
	hear_allocate(digest, replay, block);
}

static void compare_tables(const struct model *model, const struct hs_replay *replay)
{
	for (size_t place = 0; place < PLACES; place++) {
		const struct hs_live_block *block = hs_replay_find_block(replay, address_of(place));
		assert_int_equal(block != NULL, model->blocks[place].live);
		assert_true(!block || block->size == model->blocks[place].size);
	}
	uint64_t walked = 0;
	for (size_t at = 0; hs_replay_next_block(replay, &at);)
		walked++;
	assert_int_equal(walked, model->totals.live_blocks);

	uint8_t page_kind[PAGES] = { 0 };
	for (const struct hs_mapping *mapping = hs_replay_mapping_from(replay, 0); mapping;
	     mapping = hs_replay_mapping_from(replay, mapping->address + mapping->size))
		memset(page_kind + mapping->address / PAGE_BYTES, (int)(1 + mapping->flags),
		       mapping->size / PAGE_BYTES);
	assert_memory_equal(page_kind, model->page_kind, PAGES);
	assert_int_equal(replay->totals.mapped.all.peak_bytes,
	                 model->mapped_peak_pages * PAGE_BYTES);
}

static void compare(const struct model *model, struct hs_replay *replay, uint64_t stop_every)
{
	uint64_t digests[2] = { 0 };
	struct hs_listener listener = { digests, .allocate = hear_allocate, .free = hear_free };
	hs_replay_listen(replay, listener);
	listener.context = digests + 1;
	listener.reallocate = hear_reallocate;
	hs_replay_listen(replay, listener);

	for (uint64_t stop = stop_every; !hs_replay_run_to_event(replay, stop); stop += stop_every)
		assert_int_equal(replay->now.event, stop);

	assert_true(hs_ending_is_complete(&replay->ending));
	assert_memory_equal(&replay->now, &model->now, sizeof(model->now));
	assert_memory_equal(&replay->totals.heap, &model->totals, sizeof(model->totals));
	assert_int_equal(digests[0], model->call_digest);
	assert_int_equal(digests[1], model->call_digest);
	compare_tables(model, replay);
}

UNIT_TEST(replay_agrees_with_a_naive_model)
{
	for (uint64_t round = 0; round < 200; round++) {
		struct model model = { .seed = round << 32 };
		model.trace = synthetic_new((struct synthetic_options){
			.live = round & 1,
			.sparse_stamps = round & 2,
			.compressed = round & 4,
			.buffer_bytes = 16 + draw(&model, 2000),
		});
		run_model(&model, 3000);

		hs_auto_replay struct hs_replay *replay = synthetic_open(model.trace);
		compare(&model, replay, UINT32_MAX);
		uint32_t stacks = hs_stack_count(replay->stacks);

		struct hs_error err;
		assert_true(hs_replay_rewind(replay, &err));
		compare(&model, replay, 1 + draw(&model, 50));
		assert_int_equal(hs_stack_count(replay->stacks), stacks);
		synthetic_delete(model.trace);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(replay_agrees_with_a_naive_model),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
