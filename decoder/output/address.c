#include "decoder/output/address.h"

#include <inttypes.h>

#include "decoder/output/json/stack.h"
#include "decoder/output/text/stack.h"

enum {
	STACK_INDENT = 6,
	DEFAULT_STACK_DEPTH = 32,
};

static const struct {
	const char *kind; /* In JSON. */
	const char *noun;
	const char *made;
	const char *ended;
} sources[] = {
	[HS_SOURCE_HEAP] = { "heap", "block", "allocated", "freed" },
	[HS_SOURCE_POOL] = { "pool", "pool block", "allocated", "freed" },
	[HS_SOURCE_MAPPING] = { "mapping", "mapping", "mapped", "unmapped" },
};

static void print_stack(const struct hs_printer *out, const struct hs_input *input, uint32_t stack)
{
	/* The caller that matters may lie behind a dozen frames of a container's destructors. */
	struct hs_stack_style style = input->style;
	style.depth = style.depth ? style.depth : DEFAULT_STACK_DEPTH;
	hs_print_stack(out, &style, stack, hs_print(out, "%*s", STACK_INDENT, ""));
}

static void print_call(const struct hs_printer *out, const struct hs_input *input, const char *verb,
                       const struct hs_block_call *call, uint64_t moved_to)
{
	const struct hs_thread *thread = &input->replay->threads.items[call->thread];
	hs_print(out, "  %s by %s at %s", verb, hs_function_name(call->function),
	         HS_DURATION(call->time_us));
	if (thread->tid)
		hs_print(out, " in thread %u", thread->tid);
	if (thread->name[0])
		hs_print(out, " (%s)", thread->name);
	if (moved_to)
		hs_print(out, ", which returned 0x%" PRIx64, moved_to);
	hs_print(out, "\n");
	print_stack(out, input, call->stack);
}

/* Does not end its line. */
static void print_place(const struct hs_printer *out, const struct hs_block_history *block,
                        uint64_t address)
{
	uint64_t offset = address - block->address;
	if (!offset)
		hs_print(out, "The start of");
	else if (offset < block->size)
		hs_print(out, "%s into", HS_COUNTED(offset, "byte"));
	else
		hs_print(out, "%s %s", HS_COUNTED(hs_distance_from_block(block, address), "byte"),
		         address < block->address ? "before" : "past the end of");
	hs_print(out, " a ");
	hs_print_styled(out, block->is_freed ? HS_STYLE_BAD : HS_STYLE_FIGURE, "%s",
	                block->is_freed ? "freed" : "live");
	hs_print(out, " %s of %s at 0x%" PRIx64, sources[block->source].noun,
	         HS_COUNTED(block->size, "byte"), block->address);
}

static void print_block(const struct hs_printer *out, const struct hs_input *input,
                        const struct hs_block_history *block, uint64_t address)
{
	hs_print(out, "\n");
	print_place(out, block, address);
	hs_print(out, "\n");

	if (block->is_freed_again)
		print_call(out, input, "freed a second time", &block->freed_again, 0);
	if (block->is_free_unseen)
		hs_print(out, "  freed by a call that was not seen, by %s at the latest\n",
		         HS_DURATION(block->freed.time_us));
	else if (block->is_freed)
		print_call(out, input, sources[block->source].ended, &block->freed,
		           block->moved_to);

	if (block->inherited) {
		hs_print(out, "  %s before the fork\n", sources[block->source].made);
		print_stack(out, input, block->allocated.stack);
	} else {
		print_call(out, input, sources[block->source].made, &block->allocated, 0);
	}
	if (block->alike)
		hs_print_styled(out, HS_STYLE_DIM, "  and %s with the same stacks\n",
		                HS_COUNTED(block->alike, "older one"));
}

static void print_history(const struct hs_printer *out, const struct hs_input *input,
                          const struct hs_address_search *search)
{
	uint64_t shown = 0;
	hs_print_heading(out, "0x%" PRIx64 " has been in %s%s", search->address,
	                 HS_COUNTED(search->count, "block"),
	                 search->count > 1 ? ", newest first" : "");
	hs_vector_for_each(block, &search->blocks) {
		print_block(out, input, block, search->address);
		shown += 1 + block->alike;
	}
	if (shown < search->count)
		hs_print(out, "\n%s not shown. To see all: --top 0\n",
		         HS_COUNTED(search->count - shown, "older block"));

	/* The pointer may as well have run out of a live block into the freed one. */
	bool has_heading = false;
	hs_vector_for_each(block, &search->neighbours) {
		if (block->is_freed)
			continue;
		if (!has_heading)
			hs_print_heading(out, "Its live neighbours");
		has_heading = true;
		const struct hs_frame frame =
			hs_allocating_frame(input->stacks, block->allocated.stack);
		print_place(out, block, search->address);
		hs_print_frame(out, &input->style, &frame, HS_STYLE_NAME,
		               hs_print(out, "\n%*s", STACK_INDENT, ""));
		hs_print(out, "\n");
	}
}

static const char *module_at(const struct hs_input *input, uint64_t address)
{
	const struct hs_module_load *load = hs_modules_find(&input->replay->modules, address);
	return load ? load->module->path : NULL;
}

void hs_print_address(const struct hs_printer *out, const struct hs_input *input,
                      const struct hs_address_search *search)
{
	const char *module = module_at(input, search->address);
	if (search->count) {
		print_history(out, input, search);
		return;
	}

	hs_print_heading(out, "0x%" PRIx64 " is in no block that the trace knows of",
	                 search->address);
	if (module)
		hs_print(out, "It lies in the code or data of %s.\n", module);
	else if (!search->neighbours.count)
		hs_print(out,
		         "None lies within %s of it. It may be on a stack, or be no pointer.\n",
		         HS_COUNTED(HS_NEIGHBOUR_REACH_BYTES, "byte"));
	hs_vector_for_each(block, &search->neighbours)
		print_block(out, input, block, search->address);
}

/* NULL gives null. Of a call that was not seen, only the stack may be known. */
static void write_call(struct hs_json *json, const char *key, const struct hs_input *input,
                       const struct hs_block_call *call, bool was_seen)
{
	if (!call) {
		hs_json_null(json, key);
		return;
	}
	uint32_t tid = input->replay->threads.items[call->thread].tid;
	hs_json_begin_object(json, key);
	hs_json_uint(json, "time_us", call->time_us);
	hs_json_uint_or_null(json, "tid", tid, was_seen && tid);
	hs_json_string(json, "function", was_seen ? hs_function_name(call->function) : NULL);
	hs_json_stack_members(json, input->stacks, call->stack);
	hs_json_end_object(json);
}

static void write_block(struct hs_json *json, const struct hs_input *input,
                        const struct hs_block_history *block, uint64_t address)
{
	hs_json_begin_object(json, NULL);
	hs_json_string(json, "kind", sources[block->source].kind);
	hs_json_address(json, "address", block->address);
	hs_json_uint(json, "size", block->size);
	hs_json_int(json, "offset", (int64_t)(address - block->address));
	if (address - block->address >= HS_MAX(block->size, 1))
		hs_json_uint(json, "distance", hs_distance_from_block(block, address));
	hs_json_bool(json, "inherited", block->inherited);
	write_call(json, "allocated", input, &block->allocated, !block->inherited);
	write_call(json, "freed", input, block->is_freed ? &block->freed : NULL,
	           !block->is_free_unseen);
	write_call(json, "freed_again", input, block->is_freed_again ? &block->freed_again : NULL,
	           true);
	hs_json_end_object(json);
}

static void write_list(struct hs_json *json, const char *key, const struct hs_input *input,
                       const hs_block_histories *list, uint64_t address, bool wants_mappings)
{
	hs_json_begin_array(json, key);
	hs_vector_for_each(block, list) {
		if ((block->source == HS_SOURCE_MAPPING) == wants_mappings)
			write_block(json, input, block, address);
	}
	hs_json_end_array(json);
}

void hs_json_address_members(struct hs_json *json, const struct hs_input *input,
                             const struct hs_address_search *search)
{
	hs_json_address(json, "address", search->address);
	hs_json_string(json, "module", module_at(input, search->address));
	hs_json_uint(json, "count", search->count);
	write_list(json, "blocks", input, &search->blocks, search->address, false);
	write_list(json, "mappings", input, &search->blocks, search->address, true);
	write_list(json, "neighbours", input, &search->neighbours, search->address, false);
}
