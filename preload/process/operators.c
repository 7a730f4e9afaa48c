#include "preload/process/operators.h"

#include <string.h>

#include "preload/modules/next.h"

struct hs_operator hs_operators[HS_OPERATOR_COUNT];
struct hs_cxx_runtime hs_cxx_runtime;

static bool is_cxx_runtime(const struct link_map *module)
{
	const char *name = hs_symbols_of(module).soname;
	return strncmp(name, "libstdc++", strlen("libstdc++")) == 0 ||
	       strncmp(name, "libc++", strlen("libc++")) == 0;
}

/* libc++ is two modules, each with one of these. */
static void look_for_runtime(const struct link_map *module)
{
	const struct hs_symbols symbols = hs_symbols_of(module);
	struct hs_cxx_runtime *runtime = &hs_cxx_runtime;
	if (!runtime->get_new_handler)
		runtime->get_new_handler = hs_symbols_address(&symbols, "_ZSt15get_new_handlerv");
	if (!runtime->throw_bad_alloc)
		runtime->throw_bad_alloc = hs_symbols_address(&symbols, "_ZSt17__throw_bad_allocv");
}

static enum hs_operator_mode mode_for(const struct hs_operator *op, bool is_traced,
                                      bool is_replaced)
{
	if (!is_traced || hs_allocator.is_ahead)
		return HS_OPERATOR_PASSED_ON;
	if (hs_range_holds(hs_allocator.range, (uintptr_t)op->next))
		return HS_OPERATOR_FORWARDED;
	return is_replaced && op->next ? HS_OPERATOR_PASSED_ON : HS_OPERATOR_BY_MALLOC;
}

bool hs_operators_start(bool is_traced)
{
	const struct link_map *first = hs_first_module(), *own = hs_own_module();
	bool has_cxx =
		hs_find_definition(own->l_next, NULL, hs_operator_hooks[0].name, NULL).address;
	bool is_replaced = false;

	for (size_t i = 0; has_cxx && i < HS_OPERATOR_COUNT; i++) {
		const char *name = hs_operator_hooks[i].name;
		const struct hs_definition next = hs_find_definition(own->l_next, NULL, name, NULL);
		hs_operators[i].next = next.address;
		is_replaced |= hs_find_definition(first, own, name, NULL).address ||
		               (next.module && next.module != hs_allocator.module &&
		                !is_cxx_runtime(next.module));
	}
	for (const struct link_map *module = first; has_cxx && module; module = module->l_next)
		look_for_runtime(module);
	for (struct hs_operator *op = hs_operators; op < hs_operators + HS_OPERATOR_COUNT; op++)
		op->mode = mode_for(op, is_traced, is_replaced);
	return is_replaced;
}

/* The runtime's operators would then call that one's, which the hooks do not. */
static bool has_rival(const struct link_map *runtime)
{
	const struct link_map *own = hs_own_module();
	for (size_t i = 0; i < HS_OPERATOR_COUNT; i++) {
		const char *name = hs_operator_hooks[i].name;
		if (hs_find_definition(hs_first_module(), own, name, NULL).address ||
		    hs_find_definition(own->l_next, runtime, name, NULL).address)
			return true;
	}
	return false;
}

void hs_operators_after_load(const struct link_map *module)
{
	if (!is_cxx_runtime(module))
		return;
	look_for_runtime(module);
	if (has_rival(module) || !hs_redirect(module, hs_operator_hooks, HS_OPERATOR_COUNT))
		return;
	for (size_t i = 0; i < HS_OPERATOR_COUNT; i++)
		hs_operators[i].next = hs_operator_hooks[i].real;
}

void hs_operators_after_unload(struct hs_range module)
{
	hs_redirect_forget(module, hs_operator_hooks, HS_OPERATOR_COUNT);
	for (struct hs_operator *op = hs_operators; op < hs_operators + HS_OPERATOR_COUNT; op++) {
		if (hs_range_holds(module, (uintptr_t)op->next))
			op->next = NULL;
	}
	if (hs_range_holds(module, (uintptr_t)hs_cxx_runtime.get_new_handler))
		hs_cxx_runtime.get_new_handler = NULL;
	if (hs_range_holds(module, (uintptr_t)hs_cxx_runtime.throw_bad_alloc))
		hs_cxx_runtime.throw_bad_alloc = NULL;
}
