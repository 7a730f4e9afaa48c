/* preload/snapshot/arch.h: picks what snapshots know about the processor, and about glibc on it. */
#pragma once

#if defined(__x86_64__)
#include "preload/snapshot/arch_x86_64.h"
#else
#include "preload/snapshot/arch_aarch64.h"
#endif
