/*
 * preload/modules/redirect.h: changing what a dynamic symbol leads to.
 *
 * An exported hook is found by every program, also by one that only probes for the name. Changing
 * the real function's entry in its module's table of symbols instead gives the hook to just those
 * who would have found that function. No code is written to.
 */
#pragma once

#include "preload/base/symbols.h"

struct hs_redirection {
	const char *name;
	void *hook; /* NULL: the name is no longer found in this module. */
	/* Set before the hook can be reached. */
	void *real;
	struct hs_address_range module;
};

/*
 * Redirects those of the names that the module defines, and that have no `real` yet. Says whether
 * there were any. References that the loader has already bound stay as they are.
 */
bool hs_redirect(const struct link_map *module, struct hs_redirection *redirections, size_t count);

/* Redirects those too. No module may be loaded or unloaded meanwhile. */
void hs_redirect_bound_references(const struct hs_redirection *redirections, size_t count);

/* Frees the names that an unloaded module had, for a later one. */
void hs_redirect_forget(struct hs_address_range module, struct hs_redirection *redirections,
                        size_t count);
