#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "decoder/graph/image.h"
#include "decoder/graph/image_format.h"

enum {
	MAX_INLINED_FRAMES = 4096
};

struct hs_image {
	const uint8_t *bytes;
	size_t size;
	struct hs_image_header header;

	struct hs_process_record process;
	uint32_t *stack_by_stored; /* 0: not yet known. */
	HS_VECTOR(void *) owned;
};

static int open_for_mapping(const char *path)
{
	return strcmp(path, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
	                              : open(path, O_RDONLY | O_CLOEXEC);
}

bool hs_is_image(const char *path)
{
	struct stat status;
	if ((strcmp(path, "-") == 0 ? fstat(STDIN_FILENO, &status) : stat(path, &status)) != 0 ||
	    !S_ISREG(status.st_mode))
		return false;

	char magic[8];
	hs_auto_close int fd = open_for_mapping(path);
	return pread(fd, magic, sizeof(magic), 0) == sizeof(magic) &&
	       memcmp(magic, HS_IMAGE_MAGIC, sizeof(magic)) == 0;
}

static const void *section(const struct hs_image *image, enum hs_section which)
{
	return image->bytes + image->header.sections[which].offset;
}

static uint64_t count_of(const struct hs_image *image, enum hs_section which)
{
	return image->header.sections[which].count;
}

static bool are_sections_sound(const struct hs_image *image)
{
	for (enum hs_section which = 0; which < HS_SECTION_COUNT; which++) {
		uint64_t offset = image->header.sections[which].offset;
		if (offset % sizeof(uint64_t) || offset > image->size ||
		    count_of(image, which) > (image->size - offset) / hs_section_item_bytes(which))
			return false;
	}

	const uint64_t blocks = count_of(image, HS_SECTION_PARENTS);
	const uint64_t nodes = count_of(image, HS_SECTION_NODES);
	const uint64_t pointers = count_of(image, HS_SECTION_POINTERS);
	const uint64_t string_bytes = count_of(image, HS_SECTION_STRINGS);
	return nodes <= HS_MAX_GRAPH_ITEMS && pointers <= HS_MAX_GRAPH_ITEMS &&
	       (blocks || !pointers) && nodes == blocks + count_of(image, HS_SECTION_ROOTS) &&
	       count_of(image, HS_SECTION_OFFSETS) == nodes &&
	       count_of(image, HS_SECTION_BY_ADDRESS) == blocks &&
	       count_of(image, HS_SECTION_FIRST_INCOMING) == blocks + 1 &&
	       count_of(image, HS_SECTION_LOCATIONS) == pointers &&
	       count_of(image, HS_SECTION_INCOMING) == pointers && string_bytes &&
	       ((const char *)section(image, HS_SECTION_STRINGS))[string_bytes - 1] == '\0';
}

static bool check_header(struct hs_image *image, struct hs_error *err)
{
	struct hs_image_header *header = &image->header;
	if (image->size < sizeof(*header))
		return hs_fail(err, "It is cut short. If this is a copy, fetch it again.");
	memcpy(header, image->bytes, sizeof(*header));

	if (memcmp(header->magic, HS_IMAGE_MAGIC, sizeof(header->magic)) != 0)
		return hs_fail(err, "It is no heap image.");
	if (header->version != HS_IMAGE_VERSION)
		return hs_fail(err,
		               "It has format version %u, and this heapscribe reads version %u.",
		               header->version, HS_IMAGE_VERSION);
	if (header->crc == hs_image_header_crc(header) && header->file_bytes > image->size)
		return hs_fail(err,
		               "It is cut short: it has %zu of %" PRIu64
		               " bytes. If this is a copy, "
		               "fetch it again.",
		               image->size, header->file_bytes);
	if (header->crc != hs_image_header_crc(header) || !are_sections_sound(image))
		return hs_fail(err, "Its header is damaged. Write it again from the trace.");
	return true;
}

static void *own(struct hs_image *image, void *memory)
{
	hs_vector_push(&image->owned, memory);
	return memory;
}

static void read_process(struct hs_graph *graph)
{
	struct hs_image *image = graph->image;
	struct hs_process_record *process = &image->process;
	struct hs_fields fields = hs_fields_reading(section(image, HS_SECTION_PROCESS),
	                                            count_of(image, HS_SECTION_PROCESS));
	hs_process_record_fields(&fields, process);
	hs_graph_expect(graph, !fields.failed, "the description of the process is malformed");

	struct hs_text *texts[] = { &process->boot_id,    &process->host,
		                    &process->executable, &process->tracer_version,
		                    &process->arguments,  &process->directory,
		                    &process->allocator,  &process->parent_trace };
	for (size_t i = 0; i < HS_COUNT_OF(texts); i++)
		texts[i]->bytes = memcpy(own(image, hs_alloc(texts[i]->size + 1, 1)),
		                         texts[i]->bytes, texts[i]->size);

	const struct hs_image_thread *threads = section(image, HS_SECTION_THREADS);
	for (size_t i = 0; i < count_of(image, HS_SECTION_THREADS); i++) {
		struct hs_thread thread = { .serial = (uint32_t)i, .tid = threads[i].tid };
		const char *name = hs_graph_string(graph, threads[i].name);
		memcpy(thread.name, name ? name : "",
		       name ? strnlen(name, sizeof(thread.name) - 1) : 0);
		hs_vector_push(&graph->threads, thread);
	}
}

static void describe_snapshot(struct hs_graph *graph)
{
	struct hs_image *image = graph->image;
	const struct hs_image_header *header = &image->header;

	graph->snapshot = (struct hs_snapshot_info){
		.has_unknown_heaps = header->flags & HS_IMAGE_HAS_UNKNOWN_HEAPS,
		.note = { .name = hs_text_of(hs_graph_string(graph, header->name)),
		          .is_at_exit = header->flags & HS_IMAGE_AT_EXIT,
		          .has_contents = header->flags & HS_IMAGE_HAS_CONTENTS,
		          .has_unknown_threads = header->flags & HS_IMAGE_HAS_UNKNOWN_THREADS,
		          .has_unread_memory = header->flags & HS_IMAGE_HAS_UNREAD_MEMORY,
		          .threads = header->threads,
		          .running_threads = header->running_threads,
		          .pause_us = header->pause_us },
		.instant.time_us = header->time_us,
		.knows_every_block = true,
	};
	graph->is_excerpt = header->flags & HS_IMAGE_IS_EXCERPT;
	graph->has_changed_module = header->flags & HS_IMAGE_HAS_CHANGED_MODULE;
}

static void close_image(struct hs_image *image)
{
	munmap((void *)image->bytes, image->size);
	hs_vector_for_each(memory, &image->owned)
		free(*memory);
	hs_vector_free(&image->owned);
	free(image);
}

uint64_t hs_image_offset(const struct hs_image *image, uint32_t node)
{
	return ((const uint64_t *)section(image, HS_SECTION_OFFSETS))[node];
}

static uint32_t import_location(struct hs_graph *graph, const struct hs_image_stack *stored)
{
	const size_t count = stored->frame_count;
	if (!hs_graph_expect(graph,
	                     count && count <= MAX_INLINED_FRAMES &&
	                             stored->first_frame + count <=
	                                     count_of(graph->image, HS_SECTION_FRAMES),
	                     "a stack's frames lie outside their table"))
		return HS_NO_LOCATION;
	const struct hs_image_frame *table = section(graph->image, HS_SECTION_FRAMES);
	hs_auto_free struct hs_frame *frames = hs_alloc(count, sizeof(*frames));
	for (size_t i = 0; i < count; i++) {
		const struct hs_image_frame *frame = &table[stored->first_frame + i];
		frames[i] = (struct hs_frame){ hs_graph_string(graph, frame->function),
			                       hs_graph_string(graph, frame->file),
			                       frame->line,
			                       i + 1 < count,
			                       hs_graph_string(graph, stored->module),
			                       stored->offset };
	}
	return hs_location_of_frames(graph->stacks, frames, count);
}

static uint32_t import_stack(struct hs_graph *graph, uint32_t stored_stack)
{
	struct hs_image *image = graph->image;
	const struct hs_image_stack *table = section(image, HS_SECTION_STACKS);
	uint32_t way[HS_MAX_DEPTH];
	size_t depth = 0;

	uint32_t at = stored_stack;
	for (; !hs_stack_is_root(at); at = table[at].parent) {
		if (!hs_graph_expect(
			    graph, at < count_of(image, HS_SECTION_STACKS) && depth < HS_MAX_DEPTH,
			    "a stack lies outside its table, or has no end"))
			return HS_STACK_WHOLE;
		if (image->stack_by_stored[at])
			break;
		way[depth++] = at;
	}

	uint32_t stack = hs_stack_is_root(at) ? at : image->stack_by_stored[at];
	if (!hs_graph_expect(graph, hs_stack_depth(graph->stacks, stack) + depth <= HS_MAX_DEPTH,
	                     "a stack is too deep"))
		return HS_STACK_WHOLE;
	while (depth--) {
		stack = hs_stack_child(graph->stacks, stack,
		                       import_location(graph, &table[way[depth]]));
		image->stack_by_stored[way[depth]] = stack;
	}
	return stack;
}

static bool lies_in_file(struct hs_graph *graph, uint64_t offset, uint64_t size)
{
	return hs_graph_expect(graph,
	                       offset <= graph->image->size && size <= graph->image->size - offset,
	                       "a block lies outside the file");
}

static uint64_t displacement_of(struct hs_graph *graph, uint32_t pointer)
{
	const struct hs_image *image = graph->image;
	const uint64_t location = ((const uint64_t *)section(image, HS_SECTION_LOCATIONS))[pointer];
	uint64_t value = 0;
	if (lies_in_file(graph, location, sizeof(value)))
		memcpy(&value, image->bytes + location, sizeof(value));
	return value - hs_image_offset(image, hs_graph_target(graph, pointer));
}

static void read_block(struct hs_graph *graph, uint32_t block, uint64_t offset, uint8_t *bytes,
                       size_t size)
{
	const uint64_t start = hs_image_offset(graph->image, block);
	if (!lies_in_file(graph, start, graph->nodes[block].size))
		return;
	memcpy(bytes, graph->image->bytes + start + offset, size);

	/* The pointers get their values back. */
	struct hs_span span = hs_graph_pointers(graph, block);
	for (uint32_t count = span.end - span.first; count > 1; count -= count / 2)
		span.first += graph->pointers[span.first + count / 2].at <= offset ? count / 2 : 0;
	for (uint32_t pointer = span.first;
	     pointer < span.end && graph->pointers[pointer].at < offset + size; pointer++) {
		const uint64_t value = graph->nodes[hs_graph_target(graph, pointer)].address +
		                       hs_graph_displacement(graph, pointer);
		for (uint64_t i = 0, at = graph->pointers[pointer].at - offset; i < sizeof(value);
		     i++, at++) {
			if (at < size)
				bytes[at] = (uint8_t)(value >> 8 * i);
		}
	}
}

static void read_leaked_ranges(struct hs_graph *graph)
{
	const struct hs_image_header *header = &graph->image->header;
	struct hs_leaked_range range;
	const uint64_t size = header->leaked_ranges * sizeof(range);
	if (!lies_in_file(graph, header->file_bytes - size, size))
		return;
	for (uint64_t at = header->file_bytes - size; at < header->file_bytes;
	     at += sizeof(range)) {
		memcpy(&range, graph->image->bytes + at, sizeof(range));
		if (!hs_graph_expect(graph, range.kind < HS_RANGE_KINDS,
		                     "a leak is of no known kind"))
			return;
		range.stack = import_stack(graph, range.stack);
		hs_stack_set_function(graph->stacks, range.stack,
		                      range.kind == HS_RANGE_LOST_MAPPING ? HS_FN_MMAP
		                                                          : HS_FN_PTHREAD_CREATE);
		hs_vector_push(&graph->leaked_ranges, range);
	}
}

static struct hs_graph *graph_of(struct hs_image *image, struct hs_stacks *stacks)
{
	static const struct hs_image_access access = { import_stack, displacement_of, read_block,
		                                       close_image };
	struct hs_graph *graph = hs_new(struct hs_graph);
	*graph = (struct hs_graph){
		.image = image,
		.access = &access,
		.stacks = stacks,
		.process = &image->process,
		.block_count = (uint32_t)count_of(image, HS_SECTION_PARENTS),
		.node_count = (uint32_t)count_of(image, HS_SECTION_NODES),
		.pointer_count = (uint32_t)count_of(image, HS_SECTION_POINTERS),
		.nodes = section(image, HS_SECTION_NODES),
		.pointers = section(image, HS_SECTION_POINTERS),
		.roots = section(image, HS_SECTION_ROOTS),
		.parents = section(image, HS_SECTION_PARENTS),
		.strings = section(image, HS_SECTION_STRINGS),
		.string_bytes = count_of(image, HS_SECTION_STRINGS),
		.by_address = section(image, HS_SECTION_BY_ADDRESS),
		.first_incoming = section(image, HS_SECTION_FIRST_INCOMING),
		.incoming = section(image, HS_SECTION_INCOMING),
	};
	image->stack_by_stored =
		own(image, hs_alloc(count_of(image, HS_SECTION_STACKS), sizeof(uint32_t)));

	read_process(graph);
	describe_snapshot(graph);
	read_leaked_ranges(graph);
	return graph;
}

struct hs_graph *hs_image_open(const char *path, struct hs_stacks *stacks, struct hs_ending *ending,
                               struct hs_error *err)
{
	struct stat status;
	hs_auto_close int fd = open_for_mapping(path);
	void *bytes = fd >= 0 && fstat(fd, &status) == 0
	                      ? mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0)
	                      : MAP_FAILED;
	if (bytes == MAP_FAILED) {
		hs_fail(err, "cannot map '%s': %s", path, strerror(errno));
		return NULL;
	}

	struct hs_image *image = hs_new(struct hs_image);
	image->bytes = bytes;
	image->size = (size_t)status.st_size;
	if (check_header(image, err)) {
		const struct hs_image_header *header = &image->header;
		*ending = (struct hs_ending){
			.kind = header->ending <= HS_ENDING_DAMAGED ? header->ending
			                                            : HS_ENDING_LACKING,
			.record = { .reason = header->end_reason, .code = header->end_code },
		};
		return graph_of(image, stacks);
	}
	hs_fail_within(err, "cannot read the image '%s'", path);
	close_image(image);
	return NULL;
}
