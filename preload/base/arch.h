/* preload/base/arch.h: picks the one file that knows the processor. */
#pragma once

#if defined(__x86_64__)
#include "preload/base/arch_x86_64.h"
#else
#error "heapscribe records on x86-64 only"
#endif
