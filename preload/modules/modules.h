/* preload/modules/modules.h: the loaded modules, and the log of their loads and unloads. */
#pragma once

#include "preload/modules/module.h"
#include "preload/record/lane.h"

/* Called with HS_LOCK_MODULES held and the tree cache open. */
typedef void hs_module_change(const struct hs_loaded_module *module, bool is_loaded);

/*
 * Around the real dlclose. Where another allocator is ahead of ours, the loader's calls do not
 * reach the hooks then, so nothing else tells when its list may be read.
 */
void hs_modules_before_dlclose(void);
void hs_modules_after_dlclose(void);

/* Call the rest in a critical section. */

/* Before the first scan. `hears_loader`: whether its calls to malloc and free reach the hooks. */
void hs_modules_start(bool hears_loader);

/*
 * For a new trace, when the list may have changed unheard: the next scan checks that each module is
 * still the same, and writes the whole table.
 */
void hs_modules_doubt(void);

/* From now on `listener` is called for each change too. */
void hs_modules_listen(hs_module_change *listener);

/*
 * Brings the table up to date with the loader's list, and writes the changes to `lane`. If there
 * are any, it calls `on_change` for each and raises the epoch.
 */
void hs_modules_scan(struct hs_lane_writer *lane, hs_module_change *on_change);

/* In a forked child: writes the whole table to the new trace, without asking the loader. */
void hs_modules_announce(struct hs_lane_writer *lane);

/* These need HS_LOCK_MODULES. */

struct hs_loaded_module *hs_modules_first_locked(void);
struct hs_loaded_module *hs_modules_find_locked(uint64_t address);

/* The pages of the readable segment that holds `address`; empty if there is none. */
struct hs_address_range hs_module_readable_at(const struct hs_loaded_module *module,
                                              uint64_t address);
