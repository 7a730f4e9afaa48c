#include "decoder/graph/build.h"

#include "decoder/base/address_sort.h"
#include "decoder/graph/ranges.h"
#include "decoder/graph/reach.h"
#include "decoder/graph/registers.h"
#include "decoder/graph/roots.h"
#include "decoder/stacks/runtime.h"

enum {
	WORD_BYTES = 8,
	/* The addresses of every so many blocks make a denser index. */
	INDEX_STRIDE = 4,
	BATCH_WORDS = 32,
};

struct root_pointer {
	uint32_t root;
	uint64_t at;
	uint64_t value;
	uint32_t target;
	bool is_stack_pointer;
};

struct builder {
	struct hs_graph *graph;
	const struct hs_replay *replay;
	HS_VECTOR(struct hs_node) nodes;
	HS_VECTOR(struct hs_pointer) pointers;
	HS_VECTOR(uint64_t) index;
	HS_VECTOR(struct root_pointer) root_pointers;
	HS_VECTOR(uint8_t) is_loaders_plus_one; /* By stack. */
	const struct hs_snapshot_note *note;
	struct hs_owners owners;
	hs_range_candidates ranges;
	struct hs_root_finder finder;
	uint64_t last_location;
	uint32_t started_blocks; /* Those that begin at or below the present location. */
};

static void gather_blocks(struct builder *builder)
{
	const struct hs_totals *totals = &builder->replay->totals;
	builder->nodes.capacity = totals->heap.live_blocks + totals->inherited.live.blocks;
	builder->nodes.items = hs_alloc_table(builder->nodes.capacity, sizeof(struct hs_node));

	const struct hs_live_block *block;
	for (size_t position = 0; (block = hs_replay_next_block(builder->replay, &position));)
		hs_vector_push(&builder->nodes, { .address = block->address,
		                                  .size = block->size,
		                                  .stack = block->stack,
		                                  .thread = block->thread,
		                                  .function = block->function,
		                                  .is_inherited = block->inherited });
	hs_vector_sort_by_address(&builder->nodes);

	builder->index.capacity = builder->nodes.count / INDEX_STRIDE + 1;
	builder->index.items = hs_alloc_table(builder->index.capacity, sizeof(uint64_t));
	for (size_t i = 0; i < builder->nodes.count; i += INDEX_STRIDE)
		hs_vector_push(&builder->index, builder->nodes.items[i].address);
	builder->graph->block_count = (uint32_t)builder->nodes.count;
}

/* The searches go in step, so that their misses of the processor's cache overlap. */
static void find_blocks(const struct builder *builder, const uint64_t *addresses, uint32_t *blocks,
                        size_t count)
{
	const uint32_t block_count = builder->graph->block_count;
	const struct hs_node *nodes = builder->nodes.items;
	const uint64_t *index = builder->index.items;

	memset(blocks, block_count ? 0 : 0xff, count * sizeof(*blocks));
	for (uint32_t left = (uint32_t)builder->index.count; left > 1; left -= left / 2) {
		for (size_t i = 0; i < count; i++)
			blocks[i] += (index[blocks[i] + left / 2] <= addresses[i]) * (left / 2);
	}
	for (size_t i = 0; block_count && i < count; i++) {
		blocks[i] *= INDEX_STRIDE;
		__builtin_prefetch(&nodes[blocks[i]]);
		__builtin_prefetch(&nodes[HS_MIN(blocks[i] + INDEX_STRIDE, block_count) - 1]);
	}
	for (size_t i = 0; block_count && i < count; i++) {
		uint32_t at = blocks[i];
		const uint32_t end = HS_MIN(at + INDEX_STRIDE, block_count);
		while (at + 1 < end && nodes[at + 1].address <= addresses[i])
			at++;
		blocks[i] = hs_node_holds(&nodes[at], addresses[i]) ? at : HS_NO_NODE;
	}
}

/* Is it the way in which such a block is meant to be held? */
static bool is_as_good_as_start(struct builder *builder, const struct hs_node *block,
                                uint64_t displacement)
{
	/* new[] returns the address after its count, which is padded to the items' alignment. */
	if (block->function == HS_FN_NEW_ARRAY && displacement >= WORD_BYTES &&
	    (displacement & (displacement - 1)) == 0 &&
	    (displacement == WORD_BYTES || (block->address | block->size) % displacement == 0) &&
	    displacement <= 64)
		return true;
	/* The loader holds its tables of TLS by their second entry, and aligns TLS by hand. */
	uint8_t *known = hs_vector_at_grown(&builder->is_loaders_plus_one, block->stack);
	if (!*known)
		*known = 1 + hs_stack_is_loaders(builder->replay->stacks, block->stack);
	return *known - 1;
}

static void add_pointer(struct builder *builder, uint64_t at, uint32_t target, uint64_t value)
{
	const struct hs_node *block = &builder->nodes.items[target];
	const uint64_t displacement = value - block->address;
	if (displacement >= HS_FAR_DISPLACEMENT)
		*hs_hash_map_put(&builder->graph->far_displacements, builder->pointers.count,
		                 NULL) = displacement;
	hs_vector_push(&builder->pointers,
	               { .at = at,
	                 .target = target,
	                 .displacement = HS_MIN(displacement, (uint64_t)HS_FAR_DISPLACEMENT),
	                 .is_interior = displacement &&
	                                !is_as_good_as_start(builder, block, displacement) });
}

/* glibc's arena points at the headers of free chunks, which overlap the block before them. */
static bool is_next_chunk(const struct hs_node *block, uint64_t value)
{
	uint64_t chunk_bytes = HS_MAX(hs_align_down(block->size + 23, 16), 32);
	return value == block->address + chunk_bytes - 16;
}

static void start_blocks_up_to(struct builder *builder, uint64_t location)
{
	struct hs_node *nodes = builder->nodes.items;
	while (builder->started_blocks < builder->graph->block_count &&
	       nodes[builder->started_blocks].address <= location)
		nodes[builder->started_blocks++].first_pointer = (uint32_t)builder->pointers.count;
}

/* The most that an allocator may have added to a block, and told the program of. */
static uint64_t spare_bytes(const struct builder *builder, const struct hs_node *block)
{
	if (!builder->note->uses_spare_bytes)
		return 0;
	if (builder->owners.allocator)
		return HS_MAX(block->size / 2, 16);
	/* glibc's chunk, and a remainder that was too small to be split off. */
	return HS_MAX(hs_align_down(block->size + 23, 16), 32) - WORD_BYTES - block->size +
	       (block->function >= HS_FN_MEMALIGN ? 32 : 16);
}

static void take_word(struct builder *builder, uint64_t location, uint64_t value, uint32_t target)
{
	static const struct hs_owned_range spare = { .is_root = true,
		                                     .kind = HS_ROOT_OTHER,
		                                     .owner = HS_SPARE_BYTES };
	start_blocks_up_to(builder, location);
	const struct hs_node *source =
		builder->started_blocks ? &builder->nodes.items[builder->started_blocks - 1] : NULL;
	bool is_in_block = source && source->size >= WORD_BYTES &&
	                   location - source->address <= source->size - WORD_BYTES;
	const struct hs_owned_range *range = hs_owner_of(
		&builder->owners, location, is_in_block ? HS_LAYER_STACKS : HS_LAYER_AREAS);
	if (range ? !range->is_root : !is_in_block) {
		if (!source || is_in_block ||
		    location + WORD_BYTES - source->address >
		            source->size + spare_bytes(builder, source))
			return;
		range = &spare;
	}

	if (target == HS_NO_NODE)
		hs_ranges_hear(&builder->ranges, location, value);
	else if (!range)
		add_pointer(builder, location - source->address, target, value);
	else if (!range->is_libc || !is_next_chunk(&builder->nodes.items[target], value))
		hs_vector_push(&builder->root_pointers,
		               { .root = hs_root_at(&builder->finder, range, location),
		                 .at = location,
		                 .value = value,
		                 .target = target });
}

static bool take_payload(struct builder *builder, const struct hs_byte_buffer *payload)
{
	struct hs_fields fields = hs_fields_reading(payload->items, payload->count);
	for (uint64_t location = 0, value = 0; fields.next != fields.end;) {
		uint64_t locations[BATCH_WORDS], values[BATCH_WORDS];
		uint32_t targets[BATCH_WORDS];
		size_t count = 0;
		for (; count < BATCH_WORDS && fields.next != fields.end; count++) {
			locations[count] = location += hs_fields_take(&fields) * WORD_BYTES;
			values[count] = value += hs_unzigzag(hs_fields_take(&fields));
			if (fields.failed || location <= builder->last_location)
				return false;
			builder->last_location = location;
		}
		find_blocks(builder, values, targets, count);
		for (size_t i = 0; i < count; i++) {
			if (targets[i] != HS_NO_NODE || builder->ranges.count)
				take_word(builder, locations[i], values[i], targets[i]);
		}
	}
	return true;
}

static bool take_words(struct builder *builder, hs_payload_list *payloads)
{
	builder->pointers.capacity = builder->nodes.count;
	builder->pointers.items = hs_alloc_table(builder->nodes.count, sizeof(struct hs_pointer));
	hs_vector_for_each(payload, payloads) {
		if (!take_payload(builder, payload))
			return false;
		hs_vector_free(payload);
	}
	start_blocks_up_to(builder, UINT64_MAX);
	return true;
}

static void take_registers(struct builder *builder)
{
	const uint64_t stack_pointer = hs_stack_pointer_number(builder->replay->process->machine);
	hs_vector_for_each(region, &builder->owners.registers) {
		const struct hs_owned_range range = { .kind = HS_ROOT_REGISTERS,
			                              .owner = region->tid,
			                              .name = region->name };
		uint32_t target;
		find_blocks(builder, &region->start, &target, 1);
		hs_ranges_hear(&builder->ranges, 0, region->start);
		if (target != HS_NO_NODE)
			hs_vector_push(&builder->root_pointers,
			               { hs_root_at(&builder->finder, &range, 0), region->size,
			                 region->start, target, region->size == stack_pointer });
	}
}

static bool passes_through(const struct hs_stacks *stacks, uint32_t stack,
                           const struct hs_module *module)
{
	for (; !hs_stack_is_root(stack); stack = hs_stack_parent(stacks, stack)) {
		if (hs_location_get(stacks, hs_stack_location(stacks, stack)).module == module)
			return true;
	}
	return false;
}

/* Its data is no root, as that also points to the program's blocks. So its own are taken as held.
 */
static void hold_allocators_blocks(struct builder *builder)
{
	const struct hs_module *allocator = builder->owners.allocator;
	const struct hs_owned_range range = { .kind = HS_ROOT_OTHER, .owner = HS_ALLOCATORS_OWN };
	HS_VECTOR(uint8_t) is_own_plus_one = { 0 };
	for (uint32_t block = 0; allocator && block < builder->graph->block_count; block++) {
		const struct hs_node *node = &builder->nodes.items[block];
		uint8_t *known = hs_vector_at_grown(&is_own_plus_one, node->stack);
		if (!*known)
			*known =
				1 + passes_through(builder->replay->stacks, node->stack, allocator);
		if (*known - 1)
			hs_vector_push(&builder->root_pointers,
			               { .root = hs_root_at(&builder->finder, &range, 0),
			                 .at = node->address,
			                 .value = node->address,
			                 .target = block });
	}
	hs_vector_free(&is_own_plus_one);
}

static int compare_root_pointers(const void *left, const void *right)
{
	const struct root_pointer *a = left, *b = right;
	return a->root != b->root ? hs_compare_u64(a->root, b->root) : hs_compare_u64(a->at, b->at);
}

static void add_roots(struct builder *builder)
{
	struct hs_root_finder *finder = &builder->finder;
	struct hs_root *roots = hs_alloc(finder->roots.count, sizeof(*roots));

	hs_vector_sort(&builder->root_pointers, compare_root_pointers);
	hs_vector_for_each(pointer, &builder->root_pointers) {
		const struct hs_found_root *found = &finder->roots.items[pointer->root];
		if (pointer == builder->root_pointers.items || pointer[-1].root != pointer->root) {
			roots[pointer->root] = found->root;
			hs_vector_push(&builder->nodes,
			               { .address = found->address,
			                 .size = found->size,
			                 .first_pointer = (uint32_t)builder->pointers.count,
			                 .reach = HS_REACHABLE });
		}
		add_pointer(builder, pointer->at - found->address, pointer->target, pointer->value);
		/* A fiber's stack is in use, wherever in it the stack pointer is. */
		if (pointer->is_stack_pointer)
			builder->pointers.items[builder->pointers.count - 1].is_interior = false;
	}

	hs_string_table_add(&finder->strings, NULL);
	builder->graph->roots = roots;
	builder->graph->strings = (const char *)finder->strings.bytes.items;
	builder->graph->string_bytes = finder->strings.bytes.count;
	finder->strings.bytes = (struct hs_byte_buffer){ 0 };
}

static bool are_in_order(const hs_memory_pieces *pieces)
{
	uint64_t end = 0;
	hs_vector_for_each(piece, pieces) {
		if (piece->address < end || piece->address + piece->size < piece->address)
			return false;
		end = piece->address + piece->size;
	}
	return true;
}

/* A block that glibc maps alone lies just after the start of a page, or at a power of two. */
static bool has_unknown_heaps(const struct builder *builder)
{
	const hs_owned_ranges *known = &builder->owners.layers[HS_LAYER_NO_ROOTS];
	const struct hs_process_record *process = builder->replay->process;
	size_t at = 0;

	for (size_t i = 0; hs_uses_glibc_malloc(process) && i < builder->graph->block_count; i++) {
		const struct hs_node *block = &builder->nodes.items[i];
		uint64_t in_page = block->address & (process->page_bytes - 1);
		while (at < known->count && known->items[at].end <= block->address)
			at++;
		if (!(in_page & (in_page - 1)) ||
		    (at < known->count && known->items[at].start <= block->address))
			continue;
		/* Or it is of another allocator, whose own functions the program calls. */
		const struct hs_mapping *mapping =
			hs_replay_mapping_from(builder->replay, block->address);
		if (!mapping || mapping->address > block->address)
			return true;
	}
	return false;
}

static bool connect(struct builder *builder, struct hs_snapshot_records *records,
                    struct hs_error *err)
{
	gather_blocks(builder);
	const bool has_owners =
		hs_owners_find(&builder->owners, builder->replay, &records->regions);
	builder->ranges = hs_ranges_gather(builder->replay, &builder->owners);
	if (!has_owners || !take_words(builder, &records->pointers) ||
	    !are_in_order(&records->contents))
		return hs_fail(err, "One of its blocks is malformed.");
	builder->graph->snapshot.has_unknown_heaps = has_unknown_heaps(builder);
	take_registers(builder);
	hold_allocators_blocks(builder);
	add_roots(builder);
	if (builder->nodes.count > HS_MAX_GRAPH_ITEMS ||
	    builder->pointers.count > HS_MAX_GRAPH_ITEMS)
		return hs_fail(err, "It has more than 4 billion blocks or pointers.");
	return true;
}

static void classify(struct hs_graph *graph, struct hs_node *nodes)
{
	struct hs_walk walk = hs_walk_graph(graph, NULL);
	for (uint32_t block = 0; block < graph->block_count; block++)
		nodes[block].reach = walk.reaches[block];
	graph->parents = walk.parents;
	graph->order = walk.order;
	walk.parents = walk.order = NULL;
	hs_walk_free(&walk);
}

struct hs_graph *hs_graph_build(const struct hs_replay *replay, const struct hs_snapshot_note *note,
                                struct hs_snapshot_records *records, unsigned parts,
                                struct hs_error *err)
{
	struct hs_graph *graph = hs_new(struct hs_graph);
	struct builder builder = {
		.graph = graph,
		.replay = replay,
		.note = note,
		.finder = { .replay = replay, .uses_symbols = parts & HS_GRAPH_ROOT_NAMES },
	};
	bool is_connected = connect(&builder, records, err);
	graph->leaked_ranges = hs_ranges_finish(&builder.ranges);

	hs_vector_free(&builder.index);
	hs_vector_free(&builder.is_loaders_plus_one);
	hs_vector_free(&builder.root_pointers);
	hs_owners_free(&builder.owners);
	hs_root_finder_free(&builder.finder);
	graph->stacks = replay->stacks;
	graph->process = replay->process;
	hs_vector_for_each(thread, &replay->threads)
		hs_vector_push(&graph->threads, *thread);
	graph->nodes = builder.nodes.items;
	graph->node_count = (uint32_t)builder.nodes.count;
	graph->pointers = builder.pointers.items;
	graph->pointer_count = (uint32_t)builder.pointers.count;
	graph->contents = records->contents;
	records->contents = (hs_memory_pieces){ 0 };
	if (!is_connected) {
		hs_graph_free(graph);
		return NULL;
	}
	classify(graph, builder.nodes.items);
	return graph;
}
