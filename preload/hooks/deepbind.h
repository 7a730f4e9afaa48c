/* preload/hooks/deepbind.h: reaches the plugins that bind to libc before they look at preloads. */
#pragma once

#include "preload/base/symbols.h"

/* Call when a module has been mapped, before the loader binds its references. */
void hs_deepbind_after_load(void);
