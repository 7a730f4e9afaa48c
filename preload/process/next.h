/* preload/process/next.h: the functions that the hooks stand in front of. */
#pragma once

#include <dlfcn.h>
#include <malloc.h>
#include <stdlib.h>

#include "preload/base/sys.h"

/* clang-format off */
#define HS_NEXT_FUNCTIONS(X)                                                                  \
	X(malloc) X(free) X(calloc) X(realloc) X(memalign) X(aligned_alloc) X(posix_memalign) \
	X(valloc) X(pvalloc) X(mmap) X(mremap) X(munmap) X(execve) X(execvpe) X(execv)        \
	X(execvp) X(fexecve) X(_exit) X(quick_exit) X(daemon) X(close) X(closefrom) X(dup2)   \
	X(dup3) X(pipe2) X(mincore) X(dlclose)
/* clang-format on */

#define HS_NEXT_MEMBER(name) __typeof__(name) *name;

/* Set once hs_process_ready() has returned true. */
extern HS_HIDDEN struct hs_next {
	HS_NEXT_FUNCTIONS(HS_NEXT_MEMBER)
} hs_next;

extern HS_HIDDEN struct hs_allocator {
	const char *path; /* Of the module whose malloc the program uses. */
	/* A malloc that comes before ours: in the executable, or in an earlier preload. */
	bool is_ahead;
	/* The module behind our hooks, unless it is libc. What it asks of them is not the
	 * program's. */
	struct hs_range range;
	/* This library: a tail call from there seems to come from here. */
	struct hs_range own_range;
} hs_allocator;

/* Call while aside, at start-up. */
void hs_next_resolve(void);

/* The definition of `name` that comes before ours; NULL if the program's calls reach us. */
void *hs_definition_ahead(const char *name);

struct hs_definition {
	void *function; /* NULL if there is none. */
	struct hs_range module;
};

/*
 * What `name` would mean, without us, to the code at `caller`, which may have been loaded with
 * its own libraries by a local dlopen. It takes the loader's lock.
 */
struct hs_definition hs_definition_for(const char *name, const void *caller);
