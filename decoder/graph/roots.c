#include "decoder/graph/roots.h"

static char *thread_root_name(const struct hs_replay *replay, const struct hs_claim *claim)
{
	const char *part = claim->kind == HS_ROOT_STACK ? "stack"
	                   : claim->kind == HS_ROOT_TLS ? "thread-local variables"
	                                                : "registers";
	if (claim->owner == replay->process->pid)
		return hs_format("%s of the main thread", part);
	return hs_format("%s of thread %u (%.*s)", part, claim->owner, (int)claim->name.size,
	                 claim->name.bytes);
}

static char *mapping_name(struct hs_root_finder *finder, uint32_t stack, struct hs_root_name *root)
{
	const struct hs_frame frame = finder->uses_symbols
	                                      ? hs_allocating_frame(finder->names, stack)
	                                      : (struct hs_frame){ 0 };
	root->file = frame.file;
	root->line = frame.line;
	root->module = frame.module;
	if (frame.function)
		return hs_format("memory mapped by %s", hs_frame_short_name(finder->names, &frame));
	return hs_format("memory mapped by %s",
	                 frame.module ? basename(frame.module) : "the program");
}

static struct hs_root describe(struct hs_root_finder *finder, const struct hs_claim *claim,
                               const struct hs_variable *variable)
{
	const struct hs_replay *replay = finder->names->replay;
	struct hs_root_name root = { .kind = variable ? HS_ROOT_GLOBAL : claim->kind };
	hs_auto_free char *name = NULL;

	if (claim->kind == HS_ROOT_DATA) {
		root.module = replay->modules.files.items[claim->owner]->path;
		root.file = variable ? variable->file : NULL;
		root.line = variable ? variable->line : 0;
		name = variable ? hs_strdup(variable->name)
		                : hs_format("data of %s", basename(root.module));
	} else if (claim->kind == HS_ROOT_MAPPING) {
		name = mapping_name(finder, claim->owner, &root);
	} else if (claim->kind != HS_ROOT_OTHER) {
		name = thread_root_name(replay, claim);
	} else if (claim->name.size && claim->name.bytes[0] == '/') {
		name = hs_format("mapping of %.*s", (int)claim->name.size, claim->name.bytes);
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

static uint64_t key_of(const struct hs_root_finder *finder, const struct hs_claim *claim)
{
	if (claim->kind == HS_ROOT_MAPPING)
		return hs_stack_location(&finder->names->replay->stacks, claim->owner);
	if (claim->kind == HS_ROOT_OTHER && claim->name.size && claim->name.bytes[0] == '/')
		return hs_hash_bytes(claim->name.bytes, claim->name.size);
	return claim->owner;
}

uint32_t hs_root_at(struct hs_root_finder *finder, const struct hs_claim *claim, uint64_t location)
{
	const struct hs_variable *variable =
		claim->kind == HS_ROOT_DATA && finder->uses_symbols
			? hs_symbol_module_variable(hs_names_module(finder->names, claim->owner),
	                                            location - claim->bias)
			: NULL;
	const uint64_t address = variable ? variable->offset + claim->bias : 0;

	uint32_t index =
		variable ? hs_pair_table_id(&finder->keys, HS_ROOT_GLOBAL, address)
			 : hs_pair_table_id(&finder->keys, claim->kind, key_of(finder, claim));
	if (index == finder->roots.count)
		hs_vector_push(&finder->roots, { describe(finder, claim, variable), address,
		                                 variable ? variable->size : 0 });
	return index;
}

void hs_root_finder_free(struct hs_root_finder *finder)
{
	hs_vector_free(&finder->roots);
	hs_string_table_free(&finder->strings);
	hs_pair_table_free(&finder->keys);
}
