#include "decoder/base/worker.h"
#include "decoder/graph/image.h"
#include "decoder/graph/image_format.h"
#include "decoder/graph/reach.h"
#include "decoder/graph/sparse_writer.h"
#include "decoder/graph/string_table.h"
#include "decoder/stacks/copy.h"

#define MAX_HEAP_BYTES ((uint64_t)1 << 43)

enum {
	WORD_BYTES = sizeof(uint64_t),
	MALLOC_ALIGNMENT = 16,
	CHUNK_BYTES = 64 * HS_KIB,
	LOOK_AHEAD = 16,
};

/* A node has its old number in the graph, and its new one in the image. */
struct writer {
	struct hs_graph *graph;
	struct hs_walk walk; /* Its order goes on with the roots. */
	uint32_t node_count;
	uint32_t pointer_count;
	uint32_t *new_by_old;
	/* As the image has them, by new number. One node more ends the last's pointers. */
	struct hs_node *nodes;
	struct hs_pointer *pointers;
	uint64_t *offsets;
	uint32_t *parents;
	uint32_t *first_incoming;
	uint32_t *incoming;
	struct hs_worker *worker;
	struct hs_job indexing;

	struct hs_image_header header;
	struct hs_string_table strings;
	struct hs_stack_copier copier;
	hs_leaked_ranges ranges; /* Its store numbers the stacks as the image does. */
	HS_VECTOR(struct hs_image_stack) stacks;
	HS_VECTOR(struct hs_image_frame) frames;
	HS_VECTOR(struct hs_root) roots;
	HS_VECTOR(struct hs_image_thread) threads;
	struct hs_byte_buffer process;
	struct hs_sparse_writer out;
};

#define PUT(writer, type, ...) hs_sparse_put(&(writer)->out, (type[]){ __VA_ARGS__ }, sizeof(type))

static uint32_t add_string(struct writer *writer, const char *text)
{
	return hs_string_table_add(&writer->strings, text);
}

static void choose_nodes(struct writer *writer, const bool *chosen)
{
	struct hs_graph *graph = writer->graph;
	struct hs_walk *walk = &writer->walk;

	*walk = hs_walk_graph(graph, chosen);
	walk->order = hs_resize(walk->order, (size_t)graph->node_count + 1, sizeof(*walk->order));
	writer->node_count = walk->count;
	for (uint32_t node = graph->block_count; node < graph->node_count; node++) {
		if (chosen && !chosen[node - graph->block_count])
			continue;
		const struct hs_root_name root = hs_graph_root(graph, node);
		struct hs_root stored = { .kind = root.kind, .line = root.line };
		stored.name = add_string(writer, root.name);
		stored.file = add_string(writer, root.file);
		stored.module = add_string(writer, root.module);
		hs_vector_push(&writer->roots, stored);
		walk->order[writer->node_count++] = node;
	}

	writer->new_by_old = hs_alloc_table(graph->node_count, sizeof(uint32_t));
	memset(writer->new_by_old, 0xff, graph->node_count * sizeof(uint32_t));
	for (uint32_t i = 0; i < writer->node_count; i++)
		writer->new_by_old[walk->order[i]] = i;
}

/* Of a block by its new number, whose `stack` is still the graph's. */
static uint32_t stored_stack(struct writer *writer, uint32_t block)
{
	uint32_t stack = writer->graph->image
	                         ? hs_graph_stack(writer->graph, writer->walk.order[block])
	                         : writer->nodes[block].stack;
	return hs_stack_copy(&writer->copier, hs_all_frames_of(stack));
}

static void describe_stacks(struct writer *writer)
{
	struct hs_stacks *stacks = writer->copier.to;
	hs_vector_for_each(frame, &stacks->frames) {
		const uint32_t function = add_string(writer, frame->function);
		hs_vector_push(&writer->frames,
		               { function, add_string(writer, frame->file), frame->line });
	}
	hs_vector_at_grown(&writer->stacks, HS_STACK_ROOTS - 1);
	for (uint32_t stack = HS_STACK_ROOTS; stack < hs_stack_count(stacks); stack++) {
		const struct hs_frame_span span =
			hs_location_frames(stacks, hs_stack_location(stacks, stack));
		const struct hs_frame *frame = &stacks->frames.items[span.first];
		hs_vector_push(&writer->stacks,
		               { frame->offset, add_string(writer, frame->module),
		                 hs_stack_parent(stacks, stack), span.first, span.count });
	}
}

/* The trace does not say what was asked for, so this is the most that can have been. */
static uint64_t alignment_of(const struct hs_node *block)
{
	uint64_t bits = block->address | HS_IMAGE_PAGE_BYTES;
	if (block->function == HS_FN_NEW || block->function == HS_FN_NEW_ARRAY)
		bits |= block->size;
	else if (block->function <= HS_FN_REALLOC || block->function == HS_FN_REALLOCARRAY)
		bits |= MALLOC_ALIGNMENT;
	return HS_MAX(bits & -bits, (uint64_t)MALLOC_ALIGNMENT);
}

/*
 * The new order is a random one to the graph's tables, so each is read once, and in a loop so short
 * that many of its misses of the processor's cache overlap.
 */
static void gather_nodes(struct writer *writer)
{
	struct hs_graph *graph = writer->graph;
	const uint32_t *order = writer->walk.order;
	struct hs_node *nodes = hs_alloc_table((size_t)writer->node_count + 1, sizeof(*nodes));
	hs_auto_free struct hs_span *spans = hs_alloc_table(writer->node_count, sizeof(*spans));

	for (uint32_t i = 0; i < writer->node_count; i++) {
		nodes[i] = graph->nodes[order[i]];
		spans[i] = hs_graph_pointers(graph, order[i]);
	}
	for (uint32_t i = 0; i < writer->walk.count; i++)
		nodes[i].reach = writer->walk.reaches[order[i]];
	for (uint32_t i = 0; i < writer->node_count; i++) {
		nodes[i].first_pointer = writer->pointer_count;
		writer->pointer_count += spans[i].end - spans[i].first;
	}
	nodes[writer->node_count].first_pointer = writer->pointer_count;
	writer->nodes = nodes;

	struct hs_pointer *next = writer->pointers =
		hs_alloc_table(writer->pointer_count, sizeof(*next));
	for (uint32_t i = 0; i < writer->node_count; i++) {
		if (writer->node_count - i > LOOK_AHEAD)
			__builtin_prefetch(&graph->pointers[spans[i + LOOK_AHEAD].first]);
		for (uint32_t pointer = spans[i].first; pointer < spans[i].end; pointer++) {
			*next = graph->pointers[pointer];
			next++->target = hs_graph_target(graph, pointer);
		}
	}
	for (struct hs_pointer *pointer = writer->pointers; pointer < next; pointer++) {
		uint32_t target = writer->new_by_old[pointer->target];
		pointer->target =
			target == HS_NO_NODE ? 0 : target; /* Only if the graph is damaged. */
	}
}

static struct hs_span pointers_of(const struct writer *writer, uint32_t node)
{
	return (struct hs_span){ writer->nodes[node].first_pointer,
		                 writer->nodes[node + 1].first_pointer };
}

/* Returns where the heap ends, or 0 if it is too large. */
static uint64_t place_nodes(struct writer *writer)
{
	uint64_t end = HS_IMAGE_PAGE_BYTES;

	writer->offsets = hs_alloc_table(writer->node_count, sizeof(uint64_t));
	for (uint32_t i = 0; i < writer->node_count; i++) {
		struct hs_node *node = &writer->nodes[i];
		const struct hs_span span = pointers_of(writer, i);
		uint64_t size = (uint64_t)(span.end - span.first) * WORD_BYTES;

		if (i >= writer->walk.count) {
			end = hs_align_up(end, WORD_BYTES);
		} else {
			end += (node->address - end) & (alignment_of(node) - 1);
			size = HS_MAX(node->size, 1);
			node->stack = stored_stack(writer, i);
		}
		writer->offsets[i] = end;
		if (size > MAX_HEAP_BYTES || (end += size) > MAX_HEAP_BYTES)
			return 0;
	}
	return end;
}

static void describe_process(struct writer *writer)
{

	hs_vector_for_each(thread, &writer->graph->threads)
		hs_vector_push(&writer->threads, { thread->tid, add_string(writer, thread->name) });

	struct hs_process_record process = *writer->graph->process;
	for (size_t room = HS_KIB;; room *= 2) {
		hs_vector_reserve(&writer->process, room);
		struct hs_fields fields = hs_fields_writing(writer->process.items, room);
		hs_process_record_fields(&fields, &process);
		writer->process.count = (size_t)(fields.next - writer->process.items);
		if (!fields.failed)
			return;
	}
}

static void make_header(struct writer *writer, uint64_t heap_end, bool is_excerpt,
                        const struct hs_ending *ending)
{
	const struct hs_snapshot_info *snapshot = &writer->graph->snapshot;
	struct hs_image_header *header = &writer->header;
	*header = (struct hs_image_header){
		.version = HS_IMAGE_VERSION,
		.time_us = snapshot->instant.time_us,
		.pause_us = snapshot->note.pause_us,
		.flags = (snapshot->note.has_contents ? HS_IMAGE_HAS_CONTENTS : 0) |
		         (snapshot->note.is_at_exit ? HS_IMAGE_AT_EXIT : 0) |
		         (snapshot->has_unknown_heaps ? HS_IMAGE_HAS_UNKNOWN_HEAPS : 0) |
		         (snapshot->note.has_unknown_threads ? HS_IMAGE_HAS_UNKNOWN_THREADS : 0) |
		         (writer->graph->has_changed_module ? HS_IMAGE_HAS_CHANGED_MODULE : 0) |
		         (snapshot->note.has_unread_memory ? HS_IMAGE_HAS_UNREAD_MEMORY : 0) |
		         (is_excerpt ? HS_IMAGE_IS_EXCERPT : 0),
		.leaked_ranges = (uint32_t)writer->ranges.count,
		.name = add_string(writer, snapshot->note.name.bytes),
		.threads = snapshot->note.threads,
		.running_threads = snapshot->note.running_threads,
		.ending = ending->kind,
		.end_reason = ending->record.reason,
		.end_code = ending->record.code,
	};
	memcpy(header->magic, HS_IMAGE_MAGIC, sizeof(header->magic));

	const uint64_t counts[HS_SECTION_COUNT] = {
		[HS_SECTION_HEAP] = heap_end - HS_IMAGE_PAGE_BYTES,
		[HS_SECTION_LOCATIONS] = writer->pointer_count,
		[HS_SECTION_OFFSETS] = writer->node_count,
		[HS_SECTION_ROOTS] = writer->roots.count,
		[HS_SECTION_STRINGS] = writer->strings.bytes.count,
		[HS_SECTION_NODES] = writer->node_count,
		[HS_SECTION_POINTERS] = writer->pointer_count,
		[HS_SECTION_PARENTS] = writer->walk.count,
		[HS_SECTION_BY_ADDRESS] = writer->walk.count,
		[HS_SECTION_FIRST_INCOMING] = (uint64_t)writer->walk.count + 1,
		[HS_SECTION_INCOMING] = writer->pointer_count,
		[HS_SECTION_STACKS] = writer->stacks.count,
		[HS_SECTION_FRAMES] = writer->frames.count,
		[HS_SECTION_THREADS] = writer->threads.count,
		[HS_SECTION_PROCESS] = writer->process.count,
	};
	header->file_bytes = HS_IMAGE_PAGE_BYTES;
	for (enum hs_section which = 0; which < HS_SECTION_COUNT; which++) {
		header->sections[which].offset = hs_align_up(header->file_bytes, WORD_BYTES);
		header->sections[which].count = counts[which];
		header->file_bytes = header->sections[which].offset +
		                     counts[which] * hs_section_item_bytes(which);
	}
	header->file_bytes += writer->ranges.count * sizeof(*writer->ranges.items);
	header->crc = hs_image_header_crc(header);
}

static void begin(struct writer *writer, enum hs_section which)
{
	hs_sparse_skip_to(&writer->out, writer->header.sections[which].offset);
}

static void put_section(struct writer *writer, enum hs_section which, const void *items)
{
	begin(writer, which);
	hs_sparse_put(&writer->out, items,
	              writer->header.sections[which].count * hs_section_item_bytes(which));
}

static uint64_t location_of(const struct writer *writer, uint32_t node, struct hs_span span,
                            uint32_t pointer)
{
	return writer->offsets[node] + (node < writer->walk.count
	                                        ? writer->pointers[pointer].at
	                                        : (uint64_t)(pointer - span.first) * WORD_BYTES);
}

/* The block's own bytes, from where the writing stands up to `end` in the file. */
static void put_contents(struct writer *writer, uint32_t node, uint64_t end)
{
	static uint8_t chunk[CHUNK_BYTES];
	if (!writer->graph->snapshot.note.has_contents || node >= writer->walk.count)
		return;

	const uint64_t start = writer->offsets[node];
	for (uint64_t at = HS_MAX(writer->out.position, start); at < end && !writer->graph->damage;
	     at += sizeof(chunk)) {
		const size_t size = HS_MIN(end - at, sizeof(chunk));
		hs_graph_read(writer->graph, writer->walk.order[node], at - start, chunk, size);
		if (chunk[0] || memcmp(chunk, chunk + 1, size - 1) != 0) {
			hs_sparse_skip_to(&writer->out, at);
			hs_sparse_put(&writer->out, chunk, size);
		}
	}
}

static uint64_t displacement_of(const struct writer *writer, uint32_t node, uint32_t pointer)
{
	if (writer->pointers[pointer].displacement != HS_FAR_DISPLACEMENT)
		return writer->pointers[pointer].displacement;
	uint32_t old_first = writer->graph->nodes[writer->walk.order[node]].first_pointer;
	return hs_graph_displacement(writer->graph,
	                             old_first + pointer - writer->nodes[node].first_pointer);
}

static void put_node(struct writer *writer, uint32_t node)
{
	const struct hs_span span = pointers_of(writer, node);
	const uint64_t end = writer->offsets[node] + writer->nodes[node].size;

	for (uint32_t pointer = span.first; pointer < span.end; pointer++) {
		const uint64_t location = location_of(writer, node, span, pointer);
		bool is_inside = node >= writer->walk.count || (location >= writer->offsets[node] &&
		                                                location <= end - WORD_BYTES);
		if (!hs_graph_expect(writer->graph, is_inside && location >= writer->out.position,
		                     "a pointer lies outside its block"))
			return;
		if (writer->pointer_count - pointer > LOOK_AHEAD)
			__builtin_prefetch(
				&writer->offsets[writer->pointers[pointer + LOOK_AHEAD].target]);
		put_contents(writer, node, location);
		hs_sparse_skip_to(&writer->out, location);
		PUT(writer, uint64_t,
		    writer->offsets[writer->pointers[pointer].target] +
		            displacement_of(writer, node, pointer));
	}
	put_contents(writer, node, end);
}

static void put_locations(struct writer *writer)
{
	begin(writer, HS_SECTION_LOCATIONS);
	for (uint32_t node = 0; node < writer->node_count; node++) {
		const struct hs_span span = pointers_of(writer, node);
		for (uint32_t pointer = span.first; pointer < span.end; pointer++)
			PUT(writer, uint64_t, location_of(writer, node, span, pointer));
	}
}

/* This reads only what the writing leaves alone, and so can run beside it. */
static void make_indexes(void *context)
{
	struct writer *writer = context;
	const struct hs_walk *walk = &writer->walk;

	uint32_t *parents = writer->parents = hs_alloc_table(walk->count, sizeof(*parents));
	for (uint32_t block = 0; block < walk->count; block++)
		parents[block] = walk->parents[walk->order[block]];
	for (uint32_t block = 0; block < walk->count; block++) {
		if (parents[block] != HS_NO_NODE)
			parents[block] = writer->new_by_old[parents[block]];
	}

	writer->first_incoming = hs_alloc_table((size_t)walk->count + 1, sizeof(uint32_t));
	writer->incoming =
		hs_index_incoming(&writer->pointers->target, sizeof(*writer->pointers),
	                          writer->pointer_count, writer->first_incoming, walk->count);
}

static void put_indexes(struct writer *writer)
{
	struct hs_graph *graph = writer->graph;
	put_section(writer, HS_SECTION_PARENTS, writer->parents);

	begin(writer, HS_SECTION_BY_ADDRESS);
	for (uint32_t rank = 0; rank < graph->block_count; rank++) {
		const uint32_t block = writer->new_by_old[hs_graph_block_of_rank(graph, rank)];
		if (block != HS_NO_NODE)
			PUT(writer, uint32_t, block);
	}
	put_section(writer, HS_SECTION_FIRST_INCOMING, writer->first_incoming);
	put_section(writer, HS_SECTION_INCOMING, writer->incoming);
}

static void put_all(struct writer *writer)
{
	writer->worker = hs_worker_new();
	writer->indexing = (struct hs_job){ .work = make_indexes, .context = writer };
	hs_worker_add(writer->worker, &writer->indexing);

	hs_sparse_put(&writer->out, &writer->header, sizeof(writer->header));
	for (uint32_t node = 0; node < writer->node_count; node++)
		put_node(writer, node);
	if (writer->graph->damage)
		return;
	put_locations(writer);
	put_section(writer, HS_SECTION_OFFSETS, writer->offsets);
	put_section(writer, HS_SECTION_ROOTS, writer->roots.items);
	put_section(writer, HS_SECTION_STRINGS, writer->strings.bytes.items);
	put_section(writer, HS_SECTION_NODES, writer->nodes);
	put_section(writer, HS_SECTION_POINTERS, writer->pointers);
	if (!hs_worker_collect(writer->worker, &writer->indexing))
		make_indexes(writer);
	put_indexes(writer);
	put_section(writer, HS_SECTION_STACKS, writer->stacks.items);
	put_section(writer, HS_SECTION_FRAMES, writer->frames.items);
	put_section(writer, HS_SECTION_THREADS, writer->threads.items);
	put_section(writer, HS_SECTION_PROCESS, writer->process.items);
	if (writer->ranges.count)
		hs_sparse_put(&writer->out, writer->ranges.items,
		              writer->ranges.count * sizeof(*writer->ranges.items));
}

bool hs_image_write(struct hs_graph *graph, const bool *chosen, const struct hs_ending *ending,
                    FILE *file, struct hs_error *err)
{
	struct writer writer = { .graph = graph,
		                 .copier = { graph->stacks,
		                             .to = hs_stacks_new(graph->stacks->symbols,
		                                                 (struct hs_wrappers){ 0 }) },
		                 .out = hs_sparse_writer_for(file) };
	choose_nodes(&writer, chosen);
	gather_nodes(&writer);
	const uint64_t heap_end = place_nodes(&writer);
	if (heap_end && !graph->damage) {
		for (size_t i = 0; !chosen && i < graph->leaked_ranges.count; i++) {
			hs_vector_push(&writer.ranges, graph->leaked_ranges.items[i]);
			writer.ranges.items[i].stack = hs_stack_copy(
				&writer.copier, hs_all_frames_of(writer.ranges.items[i].stack));
		}
		describe_stacks(&writer);
		describe_process(&writer);
		make_header(&writer, heap_end, chosen || graph->is_excerpt, ending);
		put_all(&writer);
	}

	hs_worker_free(writer.worker);
	hs_walk_free(&writer.walk);
	free(writer.new_by_old);
	free(writer.nodes);
	free(writer.pointers);
	free(writer.offsets);
	free(writer.parents);
	free(writer.first_incoming);
	free(writer.incoming);
	hs_string_table_free(&writer.strings);
	hs_stacks_unref(writer.copier.to);
	hs_stack_copier_free(&writer.copier);
	hs_vector_free(&writer.stacks);
	hs_vector_free(&writer.frames);
	hs_vector_free(&writer.roots);
	hs_vector_free(&writer.ranges);
	hs_vector_free(&writer.threads);
	hs_vector_free(&writer.process);
	return heap_end || hs_fail(err, "the blocks are too large for an image\n"
	                                "It holds up to 8 TiB. Choose a part with --root.");
}
