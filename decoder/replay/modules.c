#include "decoder/replay/modules.h"

static struct hs_module_load *loaded_at(const struct hs_modules *modules, size_t rank)
{
	return &modules->loads.items[modules->loaded.items[rank]];
}

/* How many of the loads that stand start at or below `address`. */
static size_t count_from_below(const struct hs_modules *modules, uint64_t address)
{
	size_t low = 0, high = modules->loaded.count;
	while (low < high) {
		size_t middle = (low + high) / 2;
		if (loaded_at(modules, middle)->start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const struct hs_module_load *hs_modules_find(const struct hs_modules *modules, uint64_t address)
{
	size_t rank = count_from_below(modules, address);
	const struct hs_module_load *load = rank ? loaded_at(modules, rank - 1) : NULL;
	return load && address - load->start < load->size ? load : NULL;
}

struct hs_module_load *hs_modules_overlap(struct hs_modules *modules,
                                          const struct hs_module_note *note)
{
	size_t rank = count_from_below(modules, note->start);
	struct hs_module_load *below = rank ? loaded_at(modules, rank - 1) : NULL;
	if (below && note->start - below->start < HS_MAX(below->size, 1))
		return below;
	struct hs_module_load *above =
		rank < modules->loaded.count ? loaded_at(modules, rank) : NULL;
	return above && above->start - note->start < note->size ? above : NULL;
}

struct hs_module_load *hs_modules_load(struct hs_modules *modules, struct hs_stacks *stacks,
                                       const struct hs_module_note *note, uint64_t time_us)
{
	struct hs_module *module = hs_stacks_module(stacks, note);
	uint32_t *number = hs_vector_at_grown(&modules->number_by_id, module->id);
	if (!*number) {
		hs_vector_push(&modules->files, module);
		*number = (uint32_t)modules->files.count;
	}

	uint32_t index = (uint32_t)modules->loads.count;
	hs_vector_push(&modules->loads, { .module = module,
	                                  .bias = note->bias,
	                                  .start = note->start,
	                                  .size = note->size,
	                                  .load_time_us = time_us });
	*hs_hash_map_put(&modules->load_by_serial, note->serial, NULL) = index;

	size_t rank = count_from_below(modules, note->start);
	hs_vector_reserve(&modules->loaded, modules->loaded.count + 1);
	uint32_t *place = modules->loaded.items + rank;
	memmove(place + 1, place, (modules->loaded.count++ - rank) * sizeof(*place));
	*place = index;
	return &modules->loads.items[index];
}

struct hs_module_load *hs_modules_by_serial(struct hs_modules *modules, uint32_t serial)
{
	const uint64_t *index = hs_hash_map_find(&modules->load_by_serial, serial);
	return index && !modules->loads.items[*index].unloaded ? &modules->loads.items[*index]
	                                                       : NULL;
}

void hs_modules_unload(struct hs_modules *modules, struct hs_module_load *load, uint64_t time_us)
{
	size_t rank = count_from_below(modules, load->start) - 1;
	uint32_t *place = modules->loaded.items + rank;
	memmove(place, place + 1, (--modules->loaded.count - rank) * sizeof(*place));
	load->unloaded = true;
	load->unload_time_us = time_us;
}

void hs_modules_forget_loads(struct hs_modules *modules)
{

	hs_vector_free(&modules->loads);
	hs_vector_free(&modules->loaded);
	hs_hash_map_free(&modules->load_by_serial);
}

void hs_modules_free(struct hs_modules *modules)
{
	hs_modules_forget_loads(modules);
	hs_vector_free(&modules->files);
	hs_vector_free(&modules->number_by_id);
}
