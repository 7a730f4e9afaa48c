#include "decoder/replay/resolver.h"

void hs_resolver_start(struct hs_resolver *resolver, const struct hs_pair_table *backtraces)
{
	resolver->backtraces = backtraces;
	resolver->by_backtrace.count = 0;
	resolver->epoch = 1;
	resolver->met_stray_address = false;
}

void hs_resolver_free(struct hs_resolver *resolver)
{
	hs_vector_free(&resolver->by_backtrace);
	hs_vector_free(&resolver->path);
}

void hs_resolver_module_unloaded(struct hs_resolver *resolver)
{
	resolver->met_stray_address = false;
	if (++resolver->epoch == 0)
		hs_resolver_start(resolver, resolver->backtraces);
}

void hs_resolver_module_loaded(struct hs_resolver *resolver)
{
	if (resolver->met_stray_address)
		hs_resolver_module_unloaded(resolver);
}

/* False for an address in the tracer's own code. */
static bool locate(struct hs_resolver *resolver, uint64_t return_address, uint32_t *id)
{
	struct hs_location location = { resolver->generated_code, return_address };
	const struct hs_module_load *load = hs_modules_find(resolver->modules, return_address - 1);
	if (!load)
		resolver->met_stray_address = true;
	else if (load->module->role == HS_MODULE_TRACER)
		return false;
	else
		location = (struct hs_location){ load->module, return_address - load->bias };
	*id = hs_location_id(resolver->stacks, location);
	return true;
}

uint32_t hs_resolve_anew(struct hs_resolver *resolver, uint32_t backtrace)
{
	const struct hs_pair *backtraces = resolver->backtraces->pairs.items;
	/* A backtrace's id is above those of the backtraces further out. */
	hs_vector_at_grown(&resolver->by_backtrace, backtrace);
	struct hs_resolution *known = resolver->by_backtrace.items;

	if (backtraces[backtrace].owner == HS_BACKTRACE_OF_CALLERS) {
		known[backtrace] = (struct hs_resolution){ resolver->epoch, HS_NO_LOCATION };
		locate(resolver, backtraces[backtrace].key, &known[backtrace].id);
		return known[backtrace].id;
	}

	for (; backtrace >= HS_BACKTRACE_ROOTS && known[backtrace].epoch != resolver->epoch;
	     backtrace = backtraces[backtrace].owner)
		hs_vector_push(&resolver->path, backtrace);

	uint32_t stack = backtrace < HS_BACKTRACE_ROOTS ? backtrace : known[backtrace].id;
	while (resolver->path.count > 0) {
		backtrace = resolver->path.items[--resolver->path.count];
		uint32_t location;
		if (locate(resolver, backtraces[backtrace].key, &location))
			stack = hs_stack_child(resolver->stacks, stack, location);
		known[backtrace] = (struct hs_resolution){ resolver->epoch, stack };
	}
	return stack;
}
