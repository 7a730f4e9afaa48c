#include "decoder/graph/owners.h"

#include "decoder/stacks/runtime.h"

bool hs_uses_glibc_malloc(const struct hs_process_record *process)
{
	return process->allocator.size && hs_module_is_libc(process->allocator.bytes);
}

static void add_region(struct hs_owners *owners, const struct hs_region *region)
{
	static const struct {
		enum hs_layer layer;
		enum hs_root_kind kind;
	} meanings[] = {
		[HS_REGION_AREA] = { HS_LAYER_AREAS, HS_ROOT_OTHER },
		[HS_REGION_ALLOCATOR] = { HS_LAYER_NO_ROOTS, HS_ROOT_OTHER },
		[HS_REGION_DEAD] = { HS_LAYER_NO_ROOTS, HS_ROOT_OTHER },
		[HS_REGION_STACK] = { HS_LAYER_STACKS, HS_ROOT_STACK },
		[HS_REGION_TLS] = { HS_LAYER_TLS, HS_ROOT_TLS },
		[HS_REGION_SAVED_REGISTERS] = { HS_LAYER_SAVED_REGISTERS, HS_ROOT_REGISTERS },
		[HS_REGION_LOADER] = { HS_LAYER_LOADER, HS_ROOT_OTHER },
	};

	if (region->kind == HS_REGION_REGISTER) {
		hs_vector_push(&owners->registers, *region);
	} else if (region->kind == HS_REGION_UNJOINED) {
		hs_vector_push(&owners->unjoined, *region);
	} else if (region->kind < HS_COUNT_OF(meanings)) {
		enum hs_layer layer = meanings[region->kind].layer;
		hs_vector_push(&owners->layers[layer], { .start = region->start,
		                                         .end = region->start + region->size,
		                                         .is_root = layer != HS_LAYER_NO_ROOTS,
		                                         .kind = meanings[region->kind].kind,
		                                         .owner = region->tid,
		                                         .name = region->name });
	}
}

static void add_mappings(struct hs_owners *owners, const struct hs_replay *replay)
{
	for (const struct hs_mapping *mapping = hs_replay_mapping_from(replay, 0); mapping;
	     mapping = hs_replay_mapping_from(replay, mapping->address + mapping->size))
		hs_vector_push(&owners->layers[HS_LAYER_MAPPINGS],
		               { .start = mapping->address,
		                 .end = mapping->address + mapping->size,
		                 .is_root = !(mapping->flags & HS_MAP_ALLOCATOR),
		                 .kind = HS_ROOT_MAPPING,
		                 .owner = mapping->stack });
}

static void add_modules(struct hs_owners *owners, const struct hs_replay *replay)
{
	const struct hs_process_record *process = replay->process;

	hs_vector_for_each(index, &replay->modules.loaded) {
		const struct hs_module_load *load = &replay->modules.loads.items[*index];
		const struct hs_module *module = load->module;
		/*
		 * The loader may know it by a link, whose name then lacks the end of the version.
		 */
		const char *allocator = process->allocator.size ? process->allocator.bytes : "";
		bool is_allocator = *basename(allocator) && module->role == HS_MODULE_LIBRARY &&
		                    strncmp(basename(module->path), basename(allocator),
		                            strlen(basename(allocator))) == 0;
		bool is_libc = hs_module_is_libc(module->path);
		if (is_allocator && !is_libc)
			owners->allocator = module;

		hs_vector_push(&owners->layers[HS_LAYER_MODULES],
		               { .start = load->start,
		                 .end = load->start + load->size,
		                 .is_root = is_libc || !is_allocator,
		                 .kind = HS_ROOT_DATA,
		                 .owner = module->id,
		                 .bias = load->bias,
		                 .is_libc = is_libc && hs_uses_glibc_malloc(process) });
	}
}

static int compare_ranges(const void *left, const void *right)
{
	const struct hs_owned_range *a = left, *b = right;
	return hs_compare_u64(a->start, b->start);
}

bool hs_owners_find(struct hs_owners *owners, const struct hs_replay *replay,
                    const hs_payload_list *regions)
{
	*owners = (struct hs_owners){ 0 };
	hs_vector_for_each(payload, regions) {
		struct hs_fields fields = hs_fields_reading(payload->items, payload->count);
		while (fields.next != fields.end) {
			struct hs_fields entry = hs_fields_take_nested(&fields);
			struct hs_region region;
			hs_region_fields(&entry, &region);
			if (fields.failed || entry.failed)
				return false;
			add_region(owners, &region);
		}
	}
	add_mappings(owners, replay);
	add_modules(owners, replay);
	for (size_t layer = 0; layer < HS_LAYER_COUNT; layer++)
		hs_vector_sort(&owners->layers[layer], compare_ranges);
	return true;
}

void hs_owners_free(struct hs_owners *owners)
{
	for (size_t layer = 0; layer < HS_LAYER_COUNT; layer++)
		hs_vector_free(&owners->layers[layer]);
	hs_vector_free(&owners->registers);
	hs_vector_free(&owners->unjoined);
}

const struct hs_owned_range *hs_owner_of(struct hs_owners *owners, uint64_t address,
                                         enum hs_layer lowest)
{
	for (size_t layer = HS_LAYER_COUNT; layer-- > lowest;) {
		const hs_owned_ranges *ranges = &owners->layers[layer];
		size_t *cursor = &owners->cursors[layer];
		while (*cursor < ranges->count && ranges->items[*cursor].end <= address)
			++*cursor;
		if (*cursor < ranges->count && ranges->items[*cursor].start <= address)
			return &ranges->items[*cursor];
	}
	return NULL;
}
