/* preload/modules/next.h: the functions that the hooks stand in front of. */
#pragma once

#include <dlfcn.h>
#include <malloc.h>
#include <spawn.h>
#include <sys/prctl.h>

#include "preload/base/libc.h"

#if !__GLIBC_PREREQ(2, 34)
void closefrom(int first);
int close_range(unsigned first, unsigned last, int flags);
int execveat(int directory_fd, const char *path, char *const argv[], char *const envp[], int flags);
#endif

/* clang-format off */
#define HS_NEXT_FUNCTIONS(X)                                                                    \
	X(malloc) X(free) X(calloc) X(realloc) X(memalign) X(aligned_alloc) X(posix_memalign)   \
	X(valloc) X(pvalloc) X(mmap) X(mremap) X(munmap) X(execve) X(execvpe) X(execv)          \
	X(execvp) X(fexecve) X(posix_spawn) X(posix_spawnp) X(_exit) X(quick_exit) X(daemon)    \
	X(close) X(closefrom) X(dup) X(dup2) X(dup3) X(fcntl) X(dlclose) X(syscall) X(prctl)    \
	X(pthread_create) X(chroot) X(setuid) X(seteuid) X(setreuid) X(setresuid)
/* clang-format on */

/*
 * Set once hs_process_ready() has returned, whatever it says. Before glibc 2.34, closefrom, dlclose
 * and pthread_create may be NULL.
 */
extern HS_HIDDEN struct hs_next {
	HS_NEXT_FUNCTIONS(HS_FUNCTION_MEMBER)
} hs_next;

extern HS_HIDDEN struct hs_allocator {
	const struct link_map *module; /* Whose malloc the program uses. */
	/* A malloc that comes before ours: in the executable, or in an earlier preload. */
	bool is_ahead;
	bool is_sanitizer;
	/*
	 * The module behind our hooks, unless it is libc. What it asks of them is not the
	 * program's.
	 */
	struct hs_address_range range;
	/* This library: a tail call from there seems to come from here. */
	struct hs_address_range own_range;
	struct hs_address_range glibc_range; /* Empty unless attached. */
} hs_allocator;

/* These three are for start-up. They make no system call, and neither allocate nor wait. */

void hs_next_find(void);

/* After hs_next_find() and hs_loader_start(). */
void hs_allocator_find(void);

/* The same for an attached library, whose exported hooks are ahead of nothing. */
void hs_allocator_find_first(void);

/* For one of those that were NULL: a library that was loaded since may have it. */
void *hs_next_find_late(const char *name);
