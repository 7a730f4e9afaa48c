/* preload/modules/loader.h: what the tracer asks of the dynamic loader. */
#pragma once

#include <link.h>

#include "preload/base/sys.h"

/* Where ld.so lies. Its calls to malloc and free are how the tracer hears of loads and unloads. */
extern HS_HIDDEN struct hs_range hs_loader_range;

void hs_loader_start(void);

/* Whether some thread is in the midst of loading or unloading. */
bool hs_loader_is_busy(void);

/* False only if the address is sure to be in no module. Takes no lock. */
bool hs_loader_may_know(uint64_t address);

struct hs_range hs_loader_extent(const struct dl_phdr_info *info);

struct hs_loaded {
	struct hs_range range; /* Empty if no module holds the address. */
	const char *name;      /* The loader's own; empty for the executable. */
};

/* These take the loader's lock, so they are for start-up and other rare moments. */

struct hs_loaded hs_loader_module_at(uint64_t address);

/* Of the module at this place in the loader's list; NULL past the last. */
const char *hs_loader_module_name(size_t index);
