#include "decoder/output/events.h"

#include <inttypes.h>

#include "decoder/output/json/stack.h"
#include "decoder/output/preamble.h"

enum field {
	HAS_FUNCTION = 1,
	HAS_ADDRESS = 2,
	HAS_SIZE = 4,
	HAS_STACK = 8,
	HAS_CALLER = 16,
	HAS_POOL = 32,
	HAS_MAP_FLAGS = 64,
	HAS_BLOCK = HAS_FUNCTION | HAS_ADDRESS | HAS_SIZE,
};

static const struct {
	const char *name;
	unsigned fields;
} kinds[] = {
	[HS_LOGGED_ALLOCATE] = { "allocate", HAS_BLOCK | HAS_STACK },
	[HS_LOGGED_FREE] = { "free", HAS_BLOCK | HAS_CALLER },
	[HS_LOGGED_REALLOCATE] = { "reallocate", HAS_BLOCK | HAS_STACK },
	[HS_LOGGED_UNMATCHED_FREE] = { "unmatched_free", HAS_FUNCTION | HAS_ADDRESS | HAS_CALLER },
	[HS_LOGGED_FAILED] = { "failed", HAS_FUNCTION | HAS_SIZE | HAS_STACK },
	[HS_LOGGED_MAP] = { "map", HAS_BLOCK | HAS_STACK | HAS_MAP_FLAGS },
	[HS_LOGGED_UNMAP] = { "unmap", HAS_BLOCK | HAS_CALLER | HAS_MAP_FLAGS },
	[HS_LOGGED_POOL_ALLOCATE] = { "pool_allocate", HAS_BLOCK | HAS_STACK | HAS_POOL },
	[HS_LOGGED_POOL_FREE] = { "pool_free", HAS_BLOCK | HAS_CALLER | HAS_POOL },
	[HS_LOGGED_MARK] = { "mark", 0 },
	[HS_LOGGED_PAUSE] = { "pause", 0 },
	[HS_LOGGED_RESUME] = { "resume", 0 },
	[HS_LOGGED_MODULE_LOAD] = { "module_load", HAS_ADDRESS | HAS_SIZE },
	[HS_LOGGED_MODULE_UNLOAD] = { "module_unload", HAS_ADDRESS | HAS_SIZE },
	[HS_LOGGED_THREAD] = { "thread", 0 },
	[HS_LOGGED_THREAD_END] = { "thread_end", 0 },
	[HS_LOGGED_MEMORY] = { "rss", HAS_SIZE },
};

/* A few stacks make most events, and a stack's JSON is most of a line. */
enum {
	RENDERED_STACKS = 1024
};

struct hs_rendered_stack {
	uint32_t stack;
	char *json;
};

static const char *stack_json(struct hs_event_writer *writer, uint32_t stack)
{
	if (!writer->rendered)
		writer->rendered = hs_alloc(RENDERED_STACKS, sizeof(*writer->rendered));
	struct hs_rendered_stack *slot = &writer->rendered[stack % RENDERED_STACKS];
	if (slot->json && slot->stack == stack)
		return slot->json;

	free(slot->json);
	slot->stack = stack;
	struct hs_json json = { .file = hs_memory_stream(&slot->json, &writer->size) };
	hs_json_stack(&json, NULL, writer->input->stacks, stack);
	hs_memory_stream_close(json.file);
	return slot->json;
}

/* A line has those that are known by then, so only the last has them all. */
static const char *caveats_json(struct hs_event_writer *writer, bool may_have_changed)
{
	if (writer->caveats && !may_have_changed)
		return writer->caveats;
	free(writer->caveats);
	struct hs_json json = { .file = hs_memory_stream(&writer->caveats, &writer->size) };
	hs_json_caveats(&json, NULL, writer->input);
	hs_memory_stream_close(json.file);
	return writer->caveats;
}

static void write_json_block(struct hs_json *json, const struct hs_logged_event *event)
{
	unsigned fields = kinds[event->kind].fields;

	if (fields & HAS_FUNCTION)
		hs_json_string(json, "function",
		               event->implicit ? NULL : hs_function_name(event->function));
	if (fields & HAS_ADDRESS)
		hs_json_address(json, "address", event->address);
	if (fields & HAS_SIZE)
		hs_json_uint(json, "size", event->size);
	if (event->old_address)
		hs_json_address(json, "old_address", event->old_address);
	if (event->kind == HS_LOGGED_REALLOCATE)
		hs_json_uint(json, "old_size", event->old_size);
	if (fields & HAS_POOL)
		hs_json_address(json, "pool", event->pool);
	if (fields & HAS_MAP_FLAGS) {
		hs_json_bool(json, "file_backed", event->map_flags & HS_MAP_FILE);
		hs_json_bool(json, "by_allocator", event->map_flags & HS_MAP_ALLOCATOR);
	}
	if (event->inherited)
		hs_json_bool(json, "inherited", true);
}

static void write_json(struct hs_event_writer *writer, const struct hs_logged_event *event,
                       bool is_last)
{
	struct hs_json json = { .file = writer->out->file };
	unsigned fields = writer->with_stacks ? kinds[event->kind].fields : 0;

	hs_json_begin_document(&json);
	hs_json_uint(&json, "event", event->instant.event);
	hs_json_uint(&json, "time_us", event->instant.time_us);
	hs_json_uint_or_null(&json, "tid", event->tid, event->tid != 0);
	hs_json_string(&json, "kind", kinds[event->kind].name);
	write_json_block(&json, event);
	if (event->name)
		hs_json_string(&json, "name", event->name);
	if (fields & HAS_STACK)
		hs_json_raw(&json, "stack", stack_json(writer, event->stack));
	if (fields & HAS_CALLER)
		hs_json_location(&json, "caller", writer->input->stacks, event->caller);
	hs_json_raw(&json, "caveats",
	            caveats_json(writer, is_last || event->kind == HS_LOGGED_PAUSE));
	hs_json_end_document(&json);
}

static size_t print_remarks(const struct hs_printer *out, const struct hs_logged_event *event)
{
	const struct {
		bool applies;
		const char *words;
	} remarks[] = {
		{ event->kind == HS_LOGGED_UNMATCHED_FREE, "unmatched" },
		{ event->kind == HS_LOGGED_FAILED, "failed" },
		{ event->implicit, "not seen" },
		{ event->inherited, "inherited" },
		{ event->map_flags & HS_MAP_FILE, "file" },
		{ event->map_flags & HS_MAP_ALLOCATOR, "allocator's" },
	};

	size_t used = 0;
	for (size_t i = 0; i < HS_COUNT_OF(remarks); i++) {
		if (remarks[i].applies)
			used += hs_print(out, "(%s) ", remarks[i].words);
	}
	if (event->old_address && event->old_address != event->address)
		used += hs_print(out, "(was 0x%" PRIx64 ") ", event->old_address);
	return used;
}

static void print_text(const struct hs_event_writer *writer, const struct hs_logged_event *event)
{
	const struct hs_printer *out = writer->out;
	struct hs_stacks *stacks = writer->input->stacks;
	unsigned fields = kinds[event->kind].fields;

	size_t used = hs_print(out, "%4" PRIu64 ".%03" PRIu64 " %7u %-13s",
	                       event->instant.time_us / 1000000,
	                       event->instant.time_us / 1000 % 1000, event->tid,
	                       fields & HAS_FUNCTION ? hs_function_name(event->function)
	                                             : kinds[event->kind].name);
	if (fields & HAS_ADDRESS)
		used += hs_print(out, " %#14" PRIx64, event->address);
	if (fields & HAS_SIZE)
		used += hs_print(out, " %*" PRIu64, fields & HAS_ADDRESS ? 9 : 24, event->size);
	used += hs_print(out, "%s", fields & ~(unsigned)HAS_SIZE || event->name ? "  " : "");
	used += print_remarks(out, event);

	if (fields & HAS_STACK && writer->with_stacks) {
		hs_print_stack(out, &writer->input->style, event->stack, used);
		return;
	}
	if (event->name) {
		hs_print(out, "%s", event->name);
	} else if (fields & (HAS_STACK | HAS_CALLER)) {
		const struct hs_frame frame = fields & HAS_STACK
		                                      ? hs_allocating_frame(stacks, event->stack)
		                                      : hs_calling_frame(stacks, event->caller);
		hs_print_frame(out, &writer->input->style, &frame, HS_STYLE_NAME, used);
	}
	hs_print(out, "\n");
}

bool hs_event_write(void *context, const struct hs_logged_event *event, bool is_last)
{
	struct hs_event_writer *writer = context;
	if (writer->as_json)
		write_json(writer, event, is_last);
	else
		print_text(writer, event);
	return !ferror_unlocked(writer->out->file);
}

void hs_event_writer_free(struct hs_event_writer *writer)
{
	for (size_t i = 0; writer->rendered && i < RENDERED_STACKS; i++)
		free(writer->rendered[i].json);
	free(writer->rendered);
	free(writer->caveats);
}
