/*
 * preload/base/arch.h: picks the one file that knows the processor. Each defines the same names.
 */
#pragma once

#if defined(__x86_64__)
#include "preload/base/arch_x86_64.h"
#elif defined(__aarch64__) && defined(__AARCH64EL__)
#include "preload/base/arch_aarch64.h"
#else
#error "heapscribe records on x86-64 and aarch64 only"
#endif
