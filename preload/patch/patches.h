/*
 * preload/patch/patches.h: the table of patches, and the pages for their trampolines.
 *
 * A thread may be anywhere in a trampoline at any later time, so none is ever changed or freed.
 * Call these in a critical section.
 */
#pragma once

#include "preload/patch/trampoline.h"

/*
 * The number that the patch for this function has, or will have. A function that was patched by an
 * earlier attach keeps its own.
 */
int32_t hs_patch_number_for(uint64_t function);

/*
 * Makes the patch, or finds it again, and marks it as wanted. Gives the address that stands in for
 * the real function. Returns NULL, or why not, to complete "it ...".
 */
const char *hs_patch_prepare(const struct hs_diversion *diversion, struct hs_address_range module,
                             void **real);

/* Marks the patches within the range as not wanted. */
void hs_patches_withdraw(struct hs_address_range range);

uint32_t hs_patches_wanted(void);

/*
 * For a process that has one thread; in any other, `heapscribe attach` does the writing. Returns
 * false, with errno set and no function changed, if code cannot be written.
 */
bool hs_patches_apply(void);
void hs_patches_restore(void);
