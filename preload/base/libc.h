/*
 * preload/base/libc.h: the few functions of glibc that the tracer calls for itself.
 *
 * They are looked up in glibc's own table, so no program, preload or sanitizer can replace them.
 */
#pragma once

#include <fnmatch.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>

#include "preload/base/arch.h"
#include "preload/base/sys.h"

/* glibc has this, but declares it in no header. */
int __register_atfork(void (*before)(void), void (*in_parent)(void), void (*in_child)(void),
                      void *module);

/* clang-format off */
#define HS_LIBC_FUNCTIONS(X)                                                                   \
	X(snprintf) X(vsnprintf) X(fnmatch) X(getauxval) X(sigaction) X(abort) X(on_exit)      \
	X(__register_atfork) X(pthread_self) X(__errno_location) X(__libc_current_sigrtmin)    \
	X(__libc_current_sigrtmax)
/* Before glibc 2.34 these are libpthread's, and NULL until the program has loaded that. */
#define HS_THREAD_FUNCTIONS(X) X(pthread_key_create) X(pthread_setspecific) X(pthread_attr_getstack)
/* clang-format on */

#define HS_FUNCTION_MEMBER(name) __typeof__(name) *name;

extern HS_HIDDEN struct hs_libc {
	HS_LIBC_FUNCTIONS(HS_FUNCTION_MEMBER)
	HS_THREAD_FUNCTIONS(HS_FUNCTION_MEMBER)
	const bool *is_single_threaded;
	const struct link_map *module;
	size_t page_bytes;
} hs_libc;

/* The running kernel's page size. It is a constant only on a processor that has one size. */
#define HS_PAGE_BYTES \
	(HS_MIN_PAGE_BYTES == HS_MAX_PAGE_BYTES ? (size_t)HS_MIN_PAGE_BYTES : hs_libc.page_bytes)

/* Fills in hs_libc. It needs nothing but the loader's list, and may be called again. */
void hs_libc_find(void);

/* Looks for the functions of libpthread again. */
void hs_libc_find_threads(void);

/* True only if no other thread can be running. */
HS_INLINE bool hs_is_single_threaded(void)
{
	return *hs_libc.is_single_threaded;
}

/*
 * glibc keeps that flag since 2.32. For older ones the tracer does: call this before anything that
 * may start a thread.
 */
void hs_expect_threads(void);

/* In English, whatever the locale. NULL for a number that glibc does not know. */
const char *hs_libc_error_text(int number);

/* 0 if the kernel gave none. */
uint64_t hs_auxiliary_value(unsigned long type);

/* For a hook that fails by itself. */
static inline void hs_set_programs_errno(int number)
{
	*hs_libc.__errno_location() = number;
}
