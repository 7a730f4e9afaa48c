/*
 * preload/modules/tree_cache.h: what one traced process has worked out, kept for the others.
 *
 * A build starts the same compiler hundreds of times. `run`, or else the first process, keeps a
 * memfd, which its descendants open through /proc; so nothing is left behind, and when that process
 * is gone, or cannot be reached, each does the work itself. There is no lock: every entry has a
 * checksum, and the last writer wins. Call these in a critical section.
 */
#pragma once

#include "preload/base/sys.h"

/* The file is sparse. CRCs come first, and unwind rules from here on. */
enum {
	HS_TREE_CACHE_RULES_AT = HS_MIB
};

/* In the first process, after each exec. Returns the descriptor's number, or 0. */
int hs_tree_cache_create(uint64_t run_id);

void hs_tree_cache_locate(uint64_t run_id, pid_t owner, int owners_fd);

/* Under HS_LOCK_MODULES. Between these two, reads and writes work if there is a cache. */
bool hs_tree_cache_open(void);
void hs_tree_cache_close(void);

bool hs_tree_cache_read(void *bytes, size_t size, uint64_t offset);
void hs_tree_cache_write(const void *bytes, size_t size, uint64_t offset);
