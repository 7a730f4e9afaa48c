/* preload/base/descriptor.h: descriptors that the tracer keeps open, out of the program's way. */
#pragma once

#include <stdatomic.h>

#include "preload/base/sys.h"

struct hs_file_id {
	uint64_t device;
	uint64_t inode; /* 0: no file. */
};

struct hs_file_id hs_file_id_of(int fd);
bool hs_file_id_matches(struct hs_file_id id, int fd);

enum hs_kept {
	HS_KEPT_TRACE,
	HS_KEPT_STATM,
	HS_KEPT_TREE_CACHE,
	HS_KEPT_MAPS,
	HS_KEPT_PAGEMAP,
	HS_KEPT_COUNT,
};

/* 0 where there is none: a kept descriptor is never a standard one. */
extern HS_HIDDEN _Atomic int hs_kept_fds[HS_KEPT_COUNT];

/* Whether the number is one of ours, as far as we know. Needs no lock. */
static inline bool hs_kept_has_number(int fd)
{
	for (int i = 0; i < HS_KEPT_COUNT; i++) {
		if (fd > 0 && fd == atomic_load_explicit(&hs_kept_fds[i], memory_order_relaxed))
			return true;
	}
	return false;
}

/* The rest need HS_LOCK_TRACE, so that no descriptor moves while it is in use. */

/* Keeps a duplicate of `fd`, which stays the caller's. It is closed at an exec. */
bool hs_kept_set(enum hs_kept which, int fd);

/* The same for a file to read. For a moment that takes the lowest free descriptor. */
void hs_kept_open(enum hs_kept which, int folder_fd, const char *name);

/* -1 if there is none, or the program has closed or replaced it behind the hooks' back. */
int hs_kept_get(enum hs_kept which);

/* Moves whichever has this number to another, or gives it up if all are taken. */
void hs_kept_vacate(int fd);

void hs_kept_close_all(void);
