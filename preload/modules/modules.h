/* preload/modules/modules.h: the loaded modules, and the log of their loads and unloads. */
#pragma once

#include <link.h>

#include "preload/record/lane.h"

struct hs_module {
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
	uint32_t learned_rules; /* That no other process of the tree has been told of. */
	bool is_new;
	bool is_still_there;
	struct hs_module *next;
};

static inline struct hs_range hs_module_range(const struct hs_module *module)
{
	return (struct hs_range){ module->note.start, module->note.size };
}

/* Called with HS_LOCK_MODULES held and the tree cache open. */
typedef void hs_module_change(const struct hs_module *module, bool is_loaded);

/*
 * Around the real dlclose. Where another allocator is ahead of ours, the loader's calls do not
 * reach the hooks then, so nothing else tells when its list may be read.
 */
void hs_modules_before_dlclose(void);
void hs_modules_after_dlclose(void);

/* Call the rest while aside. */

/* Before the first scan. `hears_loader`: whether its calls to malloc and free reach the hooks. */
void hs_modules_start(bool hears_loader);

/* From now on `listener` is told of each change too. */
void hs_modules_listen(hs_module_change *listener);

/*
 * Brings the table up to date with the loader's list, and writes the changes to `lane`. If there
 * are any, it calls `on_change` for each and raises the epoch.
 */
void hs_modules_scan(struct hs_lane *lane, hs_module_change *on_change);

/* In a forked child: writes the whole table to the new trace, without asking the loader. */
void hs_modules_announce(struct hs_lane *lane);

/* These need HS_LOCK_MODULES. */

struct hs_module *hs_modules_first_locked(void);
struct hs_module *hs_modules_find_locked(uint64_t address);

/* The pages of the readable segment that holds `address`; empty if there is none. */
struct hs_range hs_module_readable_at(const struct hs_module *module, uint64_t address);
