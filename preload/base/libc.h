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

#include "preload/base/sys.h"

/* glibc has these, but declares them in no header, or only in newer ones. */
int __register_atfork(void (*before)(void), void (*in_parent)(void), void (*in_child)(void),
                      void *module);
const char *strerrordesc_np(int);

/* clang-format off */
#define HS_LIBC_FUNCTIONS(X)                                                                   \
	X(snprintf) X(vsnprintf) X(fnmatch) X(strerrordesc_np) X(getauxval) X(sigaction) X(abort) \
	X(on_exit) X(__register_atfork) X(pthread_self) X(pthread_key_create)                     \
	X(pthread_setspecific) X(pthread_attr_getstack) X(__errno_location) X(__libc_current_sigrtmin)                     \
	X(__libc_current_sigrtmax)
/* clang-format on */

#define HS_FUNCTION_MEMBER(name) __typeof__(name) *name;

extern HS_HIDDEN struct hs_libc {
	HS_LIBC_FUNCTIONS(HS_FUNCTION_MEMBER)
	const struct link_map *module;
	size_t page_bytes;
} hs_libc;

/* Fills that in. It needs nothing but the loader's list, and may be called again. */
void hs_libc_find(void);

/* 0 if the kernel gave none. */
uint64_t hs_auxiliary_value(unsigned long type);

/* For a hook that fails by itself. */
static inline void hs_set_programs_errno(int number)
{
	*hs_libc.__errno_location() = number;
}
