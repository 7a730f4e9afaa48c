#include "preload/process/operators.h"

#include <dlfcn.h>
#include <string.h>

#include "preload/modules/loader.h"
#include "preload/process/next.h"

#define OPERATOR_ENTRY(name, flags) { .symbol = #name },
struct hs_operator hs_operators[] = { HS_NEW_OPERATORS(OPERATOR_ENTRY)
	                                      HS_DELETE_OPERATORS(OPERATOR_ENTRY) };

static bool is_in_cxx_runtime(const void *function)
{
	const char *name = basename(hs_loader_module_at((uintptr_t)function).name);
	return strncmp(name, "libstdc++", strlen("libstdc++")) == 0 ||
	       strncmp(name, "libc++", strlen("libc++")) == 0;
}

static bool is_allocators(const void *function)
{
	return hs_range_holds(hs_allocator.range, (uintptr_t)function);
}

bool hs_operators_resolve(void)
{
	/* Failed lookups are slow, and most processes have no C++ in them. */
	bool has_cxx = dlsym(RTLD_NEXT, hs_operators[0].symbol);
	bool is_replaced = false;

	for (struct hs_operator *op = hs_operators;
	     has_cxx && op < hs_operators + HS_OPERATOR_COUNT; op++) {
		op->next = dlsym(RTLD_NEXT, op->symbol);
		is_replaced |=
			hs_definition_ahead(op->symbol) ||
			(op->next && !is_allocators(op->next) && !is_in_cxx_runtime(op->next));
	}

	for (struct hs_operator *op = hs_operators; op < hs_operators + HS_OPERATOR_COUNT; op++) {
		if (hs_allocator.is_ahead)
			op->mode = HS_OPERATOR_PASSED_ON;
		else if (is_allocators(op->next))
			op->mode = HS_OPERATOR_FORWARDED;
		else
			op->mode = is_replaced && op->next ? HS_OPERATOR_PASSED_ON
			                                   : HS_OPERATOR_BY_MALLOC;
	}
	return is_replaced;
}
