/* preload/modules/module.h: what the tracer keeps of one loaded module. */
#pragma once

#include <link.h>

#include "common/note.h"
#include "preload/base/types.h"

struct hs_loaded_module {
	struct hs_module_note note;
	uint64_t eh_frame_header; /* In memory; 0 if it has none. */

	/* What the loader said, by which the module is known again. */
	const struct link_map *link_map;
	const char *loader_name;
	uint64_t loader_name_hash;
	const void *program_headers;

	char *path;
	size_t path_capacity;
	uint64_t inode;         /* Of the mapped file; 0 if /proc did not say. */
	uint32_t learned_rules; /* Those that are not yet in the tree cache. */
	bool is_new;
	bool is_still_there;
	struct hs_loaded_module *next;
};

static inline struct hs_address_range hs_module_range(const struct hs_loaded_module *module)
{
	return (struct hs_address_range){ module->note.start, module->note.size };
}
