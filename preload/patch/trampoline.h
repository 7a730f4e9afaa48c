/*
 * preload/patch/trampoline.h: the code that leads from a function's entry to a hook, and back.
 *
 * A trampoline has two halves. The patch jumps to the first, which goes on to the hook. The second
 * holds the instructions that the patch displaced, and stands in for the real function. It makes no
 * call, so its address is never on a stack, and it needs no unwind data.
 */
#pragma once

#include "common/attachment.h"
#include "preload/base/types.h"

enum {
	/* Where the second half begins. */
	HS_TRAMPOLINE_REAL_AT = 24,
	/* How far from its module a trampoline may lie. */
#ifdef __aarch64__
	HS_TRAMPOLINE_REACH = 120 << 20,
#else
	HS_TRAMPOLINE_REACH = 2000 << 20,
#endif
	HS_NO_ENTRY_NUMBER = -1,
};

struct hs_diversion {
	struct hs_address_range function;
	const void *hook;
	/* For a hook of hooks/thunks.h. With HS_NO_ENTRY_NUMBER, it is a plain function. */
	int32_t entry_number;
};

/*
 * Fills in all of `patch` but `trampoline_at`, which is given, and writes nothing else. Returns
 * NULL, or why the entry cannot be moved, to complete "it ...".
 */
const char *hs_trampoline_build(struct hs_patch *patch, const struct hs_diversion *diversion);

/* Whether the instruction before `return_address` is a direct call of `function`. */
bool hs_is_direct_call(uint64_t return_address, uint64_t function);

/* After code has been written. */
void hs_code_has_changed(struct hs_address_range range);
