/*
 * A plugin that is opened with RTLD_DEEPBIND finds libc's own malloc and free. Its blocks would not
 * be known, and those of others that it frees would seem to be lost. So libc's symbols are pointed
 * at the hooks, once the program loads anything.
 */
#include "preload/hooks/deepbind.h"

#include "preload/modules/next.h"
#include "preload/modules/redirect.h"

#define FUNCTIONS(X) \
	X(malloc)    \
	X(free)      \
	X(calloc) X(realloc) X(memalign) X(aligned_alloc) X(posix_memalign) X(valloc) X(pvalloc)

void hs_deepbind_after_load(void)
{
	static bool is_done;
	if (is_done || hs_allocator.is_ahead)
		return;
	is_done = true;

#define REDIRECTION(function) { .name = #function },
#define NEXT(function) hs_next.function,
	struct hs_redirection redirections[] = { FUNCTIONS(REDIRECTION) };
	const void *const next[] = { FUNCTIONS(NEXT) };
	const struct hs_dynamic_symbols libc = hs_symbols_of(hs_libc.module),
					own = hs_symbols_of(hs_own_module());

	/* A library between ours and libc would find the hook, which leads back to it. */
	for (size_t i = 0; i < HS_COUNT_OF(redirections); i++) {
		redirections[i].hook = hs_symbols_address(&own, redirections[i].name);
		if (!redirections[i].hook ||
		    hs_symbols_address(&libc, redirections[i].name) != next[i])
			return;
	}
	hs_redirect(hs_libc.module, redirections, HS_COUNT_OF(redirections));
}
