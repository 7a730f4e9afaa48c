#include "decoder/replay/modules.h"

static bool is_same_file(const struct hs_module *module, const char *path,
                         const struct hs_module_note *note)
{
	const struct hs_identity *a = &module->identity, *b = &note->identity;
	return strcmp(module->path, path) == 0 && module->role == note->role &&
	       a->has_crc == b->has_crc && a->crc32 == b->crc32 && a->file_bytes == b->file_bytes &&
	       hs_build_id_equal(&a->build_id, &b->build_id);
}

static struct hs_module *add_file(struct hs_modules *modules, const char *path,
                                  const struct hs_module_note *note)
{
	struct hs_module *module = hs_new(struct hs_module);
	*module = (struct hs_module){
		.id = (uint32_t)modules->files.count,
		.path = hs_strdup(path),
		.role = (enum hs_module_role)note->role,
		.identity = note->identity,
		.crc_errno = note->crc_errno,
		.segment_count = note->segment_count,
	};
	memcpy(module->segments, note->segments, note->segment_count * sizeof(*note->segments));
	hs_vector_push(&modules->files, module);
	return module;
}

static struct hs_module *find_or_add_file(struct hs_modules *modules,
                                          const struct hs_module_note *note)
{
	hs_auto_free char *path = hs_format("%.*s", (int)note->path.size, note->path.bytes);
	const struct hs_identity *identity = &note->identity;
	uint64_t key = hs_hash_bytes(path, strlen(path));
	key = hs_mix(key ^ hs_hash_bytes(identity->build_id.bytes, identity->build_id.size));
	key = hs_mix(hs_mix(key ^ identity->file_bytes) ^ hs_pair_key(note->role, identity->crc32));

	/* Files whose hashes collide take the following keys. */
	for (;; key++) {
		bool added;
		uint64_t *id = hs_hash_map_put(&modules->id_by_hash, key, &added);
		if (added)
			*id = add_file(modules, path, note)->id;
		if (is_same_file(modules->files.items[*id], path, note))
			return modules->files.items[*id];
	}
}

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

struct hs_module_load *hs_modules_load(struct hs_modules *modules,
                                       const struct hs_module_note *note, uint64_t time_us)
{
	struct hs_module *module = find_or_add_file(modules, note);
	module->load_count++;

	uint32_t index = (uint32_t)modules->loads.count;
	hs_vector_push(&modules->loads, { .module = module->id,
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
	hs_vector_for_each(module, &modules->files)
		(*module)->load_count = 0;
	hs_vector_free(&modules->loads);
	hs_vector_free(&modules->loaded);
	hs_hash_map_free(&modules->load_by_serial);
}

void hs_modules_free(struct hs_modules *modules)
{
	hs_modules_forget_loads(modules);
	hs_vector_for_each(module, &modules->files) {
		free((char *)(*module)->path);
		free(*module);
	}
	hs_vector_free(&modules->files);
	hs_hash_map_free(&modules->id_by_hash);
}
