/* decoder/replay/modules.h: which files were loaded, where and when. */
#pragma once

#include "decoder/stacks/stacks.h"

struct hs_module_load {
	struct hs_module *module;
	uint64_t bias;
	uint64_t start;
	uint64_t size;
	uint64_t load_time_us;
	bool unloaded;
	uint64_t unload_time_us;
};

/* All zeroes is an empty table. */
struct hs_modules {
	HS_VECTOR(struct hs_module *)
	files; /* Each once, with those of a forked child's ancestors. */
	HS_VECTOR(struct hs_module_load) loads; /* In order of loading. */

	HS_VECTOR(uint32_t) loaded;       /* Indexes of the loads that stand, by rising address. */
	HS_VECTOR(uint32_t) number_by_id; /* Its place among the files, from 1. */
	struct hs_hash_map load_by_serial;
};

/* The load that holds `address` now, or NULL. */
const struct hs_module_load *hs_modules_find(const struct hs_modules *modules, uint64_t address);

/* The rest is for the replay. A returned pointer holds until the next load. */

/* A load that stands in the note's way, or NULL. It must be unloaded first. */
struct hs_module_load *hs_modules_overlap(struct hs_modules *modules,
                                          const struct hs_module_note *note);
struct hs_module_load *hs_modules_load(struct hs_modules *modules, struct hs_stacks *stacks,
                                       const struct hs_module_note *note, uint64_t time_us);
/* NULL if no load that stands has this serial. */
struct hs_module_load *hs_modules_by_serial(struct hs_modules *modules, uint32_t serial);
void hs_modules_unload(struct hs_modules *modules, struct hs_module_load *load, uint64_t time_us);

/* Keeps the files. */
void hs_modules_forget_loads(struct hs_modules *modules);
void hs_modules_free(struct hs_modules *modules);
