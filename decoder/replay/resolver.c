#include "decoder/replay/resolver.h"

static void forget_all(struct hs_resolver *resolver)
{
	resolver->by_backtrace.count = 0;
	resolver->epoch = 1;
	resolver->met_stray_address = false;
}

void hs_resolver_start(struct hs_resolver *resolver, const struct hs_pair_table *backtraces)
{
	resolver->backtraces = backtraces;
	hs_codes_free(&resolver->codes);
	resolver->perf_map = (struct hs_perf_map_note){ 0 };
	hs_hash_map_free(&resolver->recent_addresses);
	forget_all(resolver);
}

void hs_resolver_free(struct hs_resolver *resolver)
{
	hs_vector_free(&resolver->by_backtrace);
	hs_vector_free(&resolver->path);
	hs_codes_free(&resolver->codes);
	hs_hash_map_free(&resolver->recent_addresses);
}

static void raise_epoch(struct hs_resolver *resolver)
{
	resolver->met_stray_address = false;
	if (++resolver->epoch == 0)
		forget_all(resolver);
}

void hs_resolver_module_unloaded(struct hs_resolver *resolver)
{
	raise_epoch(resolver);
}

void hs_resolver_module_loaded(struct hs_resolver *resolver)
{
	if (resolver->met_stray_address)
		raise_epoch(resolver);
}

void hs_resolver_define_code(struct hs_resolver *resolver, const struct hs_code_note *note)
{
	if (hs_codes_define(&resolver->codes, resolver->stacks, note) ||
	    resolver->met_stray_address)
		raise_epoch(resolver);
}

void hs_resolver_follow_perf_map(struct hs_resolver *resolver, struct hs_perf_map_note note)
{
	const struct hs_hash_entry *entry;
	for (size_t at = 0; (entry = hs_hash_map_next(&resolver->recent_addresses, &at));)
		hs_symbol_module_used(resolver->generated_code->symbols, entry->key,
		                      resolver->perf_map.bytes, note.bytes);
	hs_hash_map_free(&resolver->recent_addresses);
	resolver->perf_map = note;
	/* So that the next use of each address is seen. */
	if (resolver->met_stray_address)
		raise_epoch(resolver);
}

void hs_resolver_end(struct hs_resolver *resolver)
{
	hs_symbol_module_end_uses(resolver->generated_code->symbols);
}

static uint32_t locate_generated(struct hs_resolver *resolver, uint64_t address)
{
	const struct hs_perf_map_note *map = &resolver->perf_map;
	uint32_t known = hs_location_count(resolver->stacks);
	uint32_t id = hs_location_id(resolver->stacks,
	                             (struct hs_location){ resolver->generated_code, address });

	/* If the store has it from elsewhere, it may have run at any time before. */
	hs_symbol_module_used(resolver->generated_code->symbols, address,
	                      id < known ? 0 : map->bytes, map->is_exact ? map->bytes : UINT64_MAX);
	if (!map->is_exact)
		hs_hash_map_put(&resolver->recent_addresses, address, NULL);
	resolver->met_stray_address = true;
	return id;
}

/* False for an address in the tracer's own code. */
static bool locate(struct hs_resolver *resolver, uint64_t return_address, uint32_t *id)
{
	if (hs_is_interpreted_frame(return_address) &&
	    hs_codes_locate(&resolver->codes, resolver->stacks, return_address, id))
		return true;

	const struct hs_module_load *load = hs_modules_find(resolver->modules, return_address - 1);
	if (load && load->module->role == HS_MODULE_TRACER)
		return false;
	*id = load ? hs_location_id(
			     resolver->stacks,
			     (struct hs_location){ load->module, return_address - load->bias })
	           : locate_generated(resolver, return_address);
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
