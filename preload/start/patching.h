/*
 * preload/start/patching.h: which entries are patched. Call these in a critical section, on a stack
 * with some 32 KiB to spare, while no module can be loaded or unloaded.
 */
#pragma once

#include "common/allocator_entries.h"
#include "preload/base/types.h"

/* What has come of it. */
extern HS_HIDDEN struct hs_patching {
	bool reaches_malloc;    /* The one that the loader and the libraries call. */
	bool reaches_operators; /* Those that the program uses. */
	bool is_partial;
	/* The first reason why something is not reached, as a clause; or empty. */
	char problem[256];
} hs_patching;

/* A quick test, which makes no system call and needs no critical section. */
bool hs_may_have_unreached_allocator(void);

/*
 * For a preloaded library: patches the allocators that its exported hooks do not reach. It does so
 * once, and only while the process has one thread.
 */
void hs_patch_unreached_allocators(void);

/* For an attached one: prepares the patches for every allocator, and for a few other functions. */
void hs_prepare_all_patches(const struct hs_found_entries *in_executable);
