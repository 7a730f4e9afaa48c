/* preload/hooks/patched.h: the one hook behind all patched entries of allocators. */
#pragma once

#include "preload/patch/patches.h"

struct hs_patched_entry {
	const struct hs_entry_kind *kind;
	struct hs_address_range function;
	struct hs_address_range module;
	bool follows_abi; /* Otherwise its callers may count on more: see thunks.h. */
	/* glibc calls malloc directly only for itself, and through the PLT for the program. */
	bool is_glibcs;
};

/* Prepares its patch. Returns NULL, or why not, to complete "it ...". In a critical section. */
const char *hs_patched_entry_add(const struct hs_patched_entry *entry);

/*
 * Where free and delete are one function, which of them was called cannot be told. With this set,
 * all are recorded as malloc's family, so that no mismatch is reported.
 */
extern HS_HIDDEN bool hs_patched_families_are_merged;
