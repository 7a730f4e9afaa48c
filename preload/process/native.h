/*
 * preload/process/native.h: the functions that only some allocators have.
 *
 * Their hooks are not exported, so a program that probes for one finds what it would untraced. A
 * module that defines them has its symbols redirected instead (modules/redirect.h).
 */
#pragma once

#include "preload/modules/redirect.h"

/* clang-format off */
#define HS_NATIVE_FUNCTIONS(X)                                                        \
	X(mallocx) X(rallocx) X(xallocx) X(dallocx) X(sdallocx)                       \
	X(tc_malloc) X(tc_calloc) X(tc_memalign) X(tc_realloc) X(tc_free) X(tc_free_sized) \
	X(mi_malloc) X(mi_zalloc) X(mi_calloc) X(mi_malloc_aligned) X(mi_realloc) X(mi_free) \
	X(mi_free_size)
/* libc's own call malloc. An allocator's or a sanitizer's copies of these may not. */
#define HS_COPYING_FUNCTIONS(X) X(strdup) X(__strdup) X(strndup) X(__strndup) X(wcsdup) X(realpath)
/* clang-format on */

#define HS_NATIVE_ID(name) HS_NATIVE_##name,
enum {
	HS_NATIVE_FUNCTIONS(HS_NATIVE_ID) HS_NATIVE_COUNT
};
enum {
	HS_COPYING_FUNCTIONS(HS_NATIVE_ID) HS_COPYING_COUNT
};

/* hooks/native.c defines these. */
extern HS_HIDDEN struct hs_redirection hs_native_hooks[HS_NATIVE_COUNT];
extern HS_HIDDEN struct hs_redirection hs_copying_hooks[HS_COPYING_COUNT];

/* Redirects them in the modules that there are, and in those to come. Call while aside. */
void hs_native_start(void);
