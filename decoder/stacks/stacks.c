#include "decoder/stacks/stacks.h"

/* In place of a module's id, for a location that came with its frames. */
#define NAMED UINT32_MAX

struct hs_stacks *hs_stacks_new(struct hs_symbols *symbols, struct hs_wrappers wrappers)
{
	struct hs_stacks *stacks = hs_new(struct hs_stacks);
	*stacks = (struct hs_stacks){
		.symbols = symbols ? symbols : hs_symbols_new(&(struct hs_symbol_options){ 0 }),
		.owns_symbols = !symbols,
		.wrappers = wrappers,
		.nodes.is_tree = true,
		.references = 1,
	};
	hs_location_of_frames(stacks, &(struct hs_frame){ 0 }, 1);

	/* Added under a key that nobody asks for: a root's child may have no location too. */
	for (uint32_t root = 0; root < HS_STACK_ROOTS; root++) {
		hs_pair_table_id(&stacks->nodes, root, hs_pair_key(1, HS_NO_LOCATION));
		stacks->nodes.pairs.items[root].extra = root;
	}
	return stacks;
}

struct hs_stacks *hs_stacks_ref(struct hs_stacks *stacks)
{
	stacks->references++;
	return stacks;
}

void hs_stacks_unref(struct hs_stacks *stacks)
{
	if (!stacks || --stacks->references)
		return;
	hs_vector_free(&stacks->modules);
	hs_vector_free(&stacks->frames);
	hs_vector_free(&stacks->function_by_stack);
	hs_hash_map_free(&stacks->alias_by_path);
	hs_vector_free(&stacks->span_by_location);
	hs_pair_table_free(&stacks->locations);
	hs_pair_table_free(&stacks->nodes);
	hs_hash_map_free_with_values(&stacks->module_by_symbols);
	hs_hash_map_free(&stacks->short_name_by_function);
	hs_hash_map_free(&stacks->is_wrapper_by_function);
	hs_hash_map_free(&stacks->owner_by_module);
	if (stacks->owns_symbols)
		hs_symbols_free(stacks->symbols);
	free(stacks);
}

const char *hs_stacks_string(struct hs_stacks *stacks, const char *text)
{
	return hs_string_pool_add(hs_symbols_strings(stacks->symbols), text);
}

static struct hs_module *add_module(struct hs_stacks *stacks, struct hs_module module)
{
	uint64_t *known =
		hs_hash_map_put(&stacks->module_by_symbols, (uintptr_t)module.symbols, NULL);
	if (!*known) {
		module.id = (uint32_t)stacks->modules.count;
		hs_vector_push(&stacks->modules,
		               memcpy(hs_new(struct hs_module), &module, sizeof(module)));
		*known = (uintptr_t)stacks->modules.items[module.id];
	}
	return (struct hs_module *)(uintptr_t)*known;
}

struct hs_module *hs_stacks_module(struct hs_stacks *stacks, const struct hs_module_note *note)
{
	hs_auto_free char *path = hs_format("%.*s", (int)note->path.size, note->path.bytes);
	struct hs_module module = {
		.path = hs_stacks_string(stacks, path),
		.role = (enum hs_module_role)note->role,
		.identity = note->identity,
		.crc_errno = note->crc_errno,
		.segment_count = note->segment_count,
		.symbols = hs_symbols_module(stacks->symbols, path, &note->identity, note->role),
	};
	if (note->loaded_as.size)
		*hs_hash_map_put(&stacks->alias_by_path, (uintptr_t)module.path, NULL) =
			(uintptr_t)hs_string_pool_add_bytes(hs_symbols_strings(stacks->symbols),
		                                            note->loaded_as.bytes,
		                                            note->loaded_as.size);
	memcpy(module.segments, note->segments, note->segment_count * sizeof(*note->segments));
	return add_module(stacks, module);
}

struct hs_module *hs_stacks_generated_code(struct hs_stacks *stacks,
                                           const struct hs_process_record *process)
{
	return add_module(stacks, (struct hs_module){ .symbols = hs_symbols_jit_module(
							      stacks->symbols, process) });
}

uint32_t hs_location_id(struct hs_stacks *stacks, struct hs_location location)
{
	if (!location.module->path && !location.offset)
		return HS_NO_LOCATION;
	location.module->has_locations = true;
	uint32_t id = hs_pair_table_id(&stacks->locations, location.module->id, location.offset);
	hs_vector_at_grown(&stacks->span_by_location, id);
	return id;
}

static bool are_same_frames(const struct hs_frame *a, const struct hs_frame *b, size_t count)
{
	for (; count; count--, a++, b++) {
		if (a->function != b->function || a->file != b->file || a->line != b->line ||
		    a->inlined != b->inlined || a->module != b->module || a->offset != b->offset)
			return false;
	}
	return true;
}

uint32_t hs_location_of_frames(struct hs_stacks *stacks, const struct hs_frame *frames,
                               size_t count)
{
	const struct hs_frame_span added = { (uint32_t)stacks->frames.count, (uint32_t)count };
	uint64_t key = 0;
	for (size_t i = 0; i < count; i++) {
		struct hs_frame frame = frames[i];
		frame.function = hs_stacks_string(stacks, frame.function);
		frame.file = hs_stacks_string(stacks, frame.file);
		frame.module = hs_stacks_string(stacks, frame.module);
		hs_vector_push(&stacks->frames, frame);
		const uint64_t parts[] = { key,
			                   (uintptr_t)frame.function,
			                   (uintptr_t)frame.file,
			                   (uintptr_t)frame.module,
			                   frame.offset,
			                   frame.line };
		key = hs_hash_bytes(parts, sizeof(parts));
	}

	/* Lists whose hashes collide take the following keys. */
	for (const struct hs_frame *all = stacks->frames.items;; key++) {
		uint32_t id = hs_pair_table_id(&stacks->locations, NAMED, key);
		struct hs_frame_span *span = hs_vector_at_grown(&stacks->span_by_location, id);
		if (!span->count) {
			*span = added;
			if (hs_frame_language(&all[added.first])) {
				stacks->locations.pairs.items[id].extra = HS_INTERPRETED;
				stacks->has_scripts = true;
			}
			return id;
		}
		if (span->count == count &&
		    are_same_frames(all + span->first, all + added.first, count)) {
			stacks->frames.count = added.first;
			return id;
		}
	}
}

uint32_t hs_location_interpreted(struct hs_stacks *stacks, const struct hs_language_info *language,
                                 struct hs_text function, struct hs_text file, uint32_t line)
{
	struct hs_string_pool *strings = hs_symbols_strings(stacks->symbols);
	const struct hs_frame frame = {
		.function = hs_string_pool_add_bytes(strings, function.size ? function.bytes : "",
		                                     function.size),
		.file = hs_string_pool_add_bytes(strings, file.size ? file.bytes : "", file.size),
		.line = line,
		.module = language->module,
	};
	return hs_location_of_frames(stacks, &frame, 1);
}

uint32_t hs_stack_child(struct hs_stacks *stacks, uint32_t parent, uint32_t location)
{
	uint32_t child = hs_pair_table_id(&stacks->nodes, parent, location);
	stacks->nodes.pairs.items[child].extra = (stacks->nodes.pairs.items[parent].extra + 4) |
	                                         stacks->locations.pairs.items[location].extra;
	return child;
}

const char *hs_stack_end_label(enum hs_stack_end end)
{
	static const char *const labels[HS_STACK_ROOTS] = {
		[HS_STACK_WHOLE] = "[no stack]",
		[HS_STACK_CUT_AT_DEPTH] = "[cut at the depth limit]",
		[HS_STACK_CUT_UNWINDING] = "[not unwound further]",
	};
	return labels[end];
}

struct hs_location hs_location_get(const struct hs_stacks *stacks, uint32_t location)
{
	const struct hs_pair *pair = &stacks->locations.pairs.items[location];
	return pair->owner == NAMED
	               ? (struct hs_location){ 0 }
	               : (struct hs_location){ stacks->modules.items[pair->owner], pair->key };
}

static const struct hs_frame *last_frame(const struct hs_stacks *stacks, uint32_t location)
{
	const struct hs_frame_span span = stacks->span_by_location.items[location];
	return &stacks->frames.items[span.first + span.count - 1];
}

const char *hs_location_module(const struct hs_stacks *stacks, uint32_t location)
{
	const struct hs_module *module = hs_location_get(stacks, location).module;
	return module ? module->path : last_frame(stacks, location)->module;
}

const char *hs_location_function(struct hs_stacks *stacks, uint32_t location)
{
	const struct hs_location place = hs_location_get(stacks, location);
	return place.module ? hs_symbol_module_function(place.module->symbols, place.offset)
	                    : last_frame(stacks, location)->function;
}

struct hs_frame_span hs_location_name(struct hs_stacks *stacks, uint32_t location)
{
	const struct hs_location place = hs_location_get(stacks, location);
	const struct hs_source_frames found =
		hs_symbol_module_resolve(place.module->symbols, place.offset);
	struct hs_frame_span span = { .first = (uint32_t)stacks->frames.count };
	for (size_t i = 0; i < found.count; i++) {
		const struct hs_source_frame *frame = &found.items[i];
		/* A stack starts at the caller of heapscribe.h's functions, as at that of malloc.
		 */
		if (!span.count && i + 1 < found.count && frame->file &&
		    strcmp(basename(frame->file), "heapscribe.h") == 0)
			continue;
		hs_vector_push(&stacks->frames,
		               { frame->function, frame->file, frame->line, frame->inlined,
		                 place.module->path, place.offset });
		span.count++;
	}
	return stacks->span_by_location.items[location] = span;
}
