/*
 * preload/modules/loader.h: what the tracer reads of the dynamic loader's state.
 *
 * None of this takes the loader's lock. A thread that the program has stopped may hold that, and in
 * a forked child one that no longer exists.
 */
#pragma once

#include "preload/base/symbols.h"

/* Where ld.so lies. Its calls to malloc and free are how the tracer hears of loads and unloads. */
extern HS_HIDDEN struct hs_address_range hs_loader_range;

/* False if the loader's records are not as expected. Nothing below may be called then. */
bool hs_loader_start(void);

/* Whether some thread is in the midst of loading or unloading, or of unloading alone. */
bool hs_loader_is_busy(void);
bool hs_loader_is_unloading(void);

/* False only if the address is sure to be in no module whose loading has succeeded. */
bool hs_loader_may_know(uint64_t address);

/*
 * Whether the address is in the code at which ld.so begins, which older ones give no unwind data.
 */
bool hs_loader_is_entry_code(uint64_t address);

/* What dl_iterate_phdr() would report of the module. It reads the loader's record alone. */
struct dl_phdr_info hs_loader_describe(const struct link_map *module);

struct hs_address_range hs_loader_extent(const struct dl_phdr_info *info);

/* Empty for NULL. */
struct hs_address_range hs_loader_extent_of(const struct link_map *module);
