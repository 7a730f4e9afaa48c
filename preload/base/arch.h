/*
 * preload/base/arch.h: picks the one file that knows the processor. Each defines the same names.
 *
 * HS_PAGE_BYTES is the running kernel's, and so is no constant everywhere. The least and the most
 * that it can be are.
 */
#pragma once

#if defined(__x86_64__)
#include "preload/base/arch_x86_64.h"
#elif defined(__aarch64__) && defined(__AARCH64EL__)
#include "preload/base/arch_aarch64.h"
#else
#error "heapscribe records on x86-64 and aarch64 only"
#endif
