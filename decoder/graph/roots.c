#include "decoder/graph/roots.h"

static char *thread_root_name(const struct hs_replay *replay, const struct hs_owned_range *range)
{
	const char *part = range->kind == HS_ROOT_STACK ? "stack"
	                   : range->kind == HS_ROOT_TLS ? "thread-local variables"
	                                                : "registers";
	if (range->owner == replay->process->pid)
		return hs_format("%s of the main thread", part);
	return hs_format("%s of thread %u (%.*s)", part, range->owner, (int)range->name.size,
	                 range->name.bytes);
}

static char *mapping_name(struct hs_root_finder *finder, uint32_t stack, struct hs_root_name *root)
{
	const struct hs_frame frame = finder->uses_symbols
	                                      ? hs_allocating_frame(finder->replay->stacks, stack)
	                                      : (struct hs_frame){ 0 };
	root->file = frame.file;
	root->line = frame.line;
	root->module = frame.module;
	if (frame.function)
		return hs_format("memory mapped by %s",
		                 hs_frame_short_name(finder->replay->stacks, &frame));
	return hs_format("memory mapped by %s",
	                 frame.module ? basename(frame.module) : "the program");
}

static struct hs_root describe(struct hs_root_finder *finder, const struct hs_owned_range *range,
                               const struct hs_variable *variable)
{
	const struct hs_replay *replay = finder->replay;
	struct hs_root_name root = { .kind = variable ? HS_ROOT_GLOBAL : range->kind };
	hs_auto_free char *name = NULL;

	if (range->kind == HS_ROOT_DATA) {
		root.module = replay->stacks->modules.items[range->owner]->path;
		root.file = variable ? variable->file : NULL;
		root.line = variable ? variable->line : 0;
		name = variable ? hs_strdup(variable->name)
		                : hs_format("data of %s", basename(root.module));
	} else if (range->kind == HS_ROOT_MAPPING) {
		name = mapping_name(finder, range->owner, &root);
	} else if (range->kind != HS_ROOT_OTHER) {
		name = thread_root_name(replay, range);
	} else if (range->owner) {
		name = hs_strdup(range->owner == HS_SPARE_BYTES
		                         ? "spare bytes at the ends of blocks"
		                         : "the allocator itself");
	} else if (range->name.size && range->name.bytes[0] == '/') {
		name = hs_format("mapping of %.*s", (int)range->name.size, range->name.bytes);
	} else {
		name = hs_strdup("other memory, such as the loader's");
	}

	return (struct hs_root){
		.kind = root.kind,
		.name = hs_string_table_add(&finder->strings, name),
		.file = hs_string_table_add(&finder->strings, root.file),
		.line = root.line,
		.module = hs_string_table_add(&finder->strings, root.module),
	};
}

static uint64_t key_of(const struct hs_root_finder *finder, const struct hs_owned_range *range)
{
	if (range->kind == HS_ROOT_MAPPING)
		return hs_stack_location(finder->replay->stacks, range->owner);
	if (range->kind == HS_ROOT_OTHER && range->name.size && range->name.bytes[0] == '/')
		return hs_hash_bytes(range->name.bytes, range->name.size);
	return range->owner;
}

uint32_t hs_root_at(struct hs_root_finder *finder, const struct hs_owned_range *range,
                    uint64_t location)
{
	const struct hs_variable *variable =
		range->kind == HS_ROOT_DATA && finder->uses_symbols
			? hs_symbol_module_variable(
				  finder->replay->stacks->modules.items[range->owner]->symbols,
				  location - range->bias)
			: NULL;
	const uint64_t address = variable ? variable->offset + range->bias : 0;

	uint32_t index =
		variable ? hs_pair_table_id(&finder->keys, HS_ROOT_GLOBAL, address)
			 : hs_pair_table_id(&finder->keys, range->kind, key_of(finder, range));
	if (index == finder->roots.count)
		hs_vector_push(&finder->roots, { describe(finder, range, variable), address,
		                                 variable ? variable->size : 0 });
	return index;
}

void hs_root_finder_free(struct hs_root_finder *finder)
{
	hs_vector_free(&finder->roots);
	hs_string_table_free(&finder->strings);
	hs_pair_table_free(&finder->keys);
}
