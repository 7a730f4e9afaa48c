#include "decoder/symbols/aliases.h"

#include "decoder/symbols/demangle.h"
#include "decoder/symbols/module.h"

static struct hs_symbol_table *functions_of(struct hs_symbol_module *module)
{
	if (module->is_jit || hs_symbol_module_uses_packed(module) ||
	    hs_symbol_module_verdict(module)->quality == HS_SYMBOLS_NONE)
		return NULL;
	return hs_symbol_module_table(module, HS_SYMBOL_FUNCTION);
}

hs_word_list hs_symbol_module_aliases(struct hs_symbol_module *module, uint64_t offset)
{
	struct hs_symbol_table *table = functions_of(module);
	hs_word_list names = { 0 };
	for (const struct hs_range *range = NULL;
	     table && (range = hs_range_index_find(&table->by_address, offset - 1, range));) {
		const char *name = table->symbols.items[range->value].mangled;
		hs_vector_push(&names, hs_string_pool_add_bytes(&module->symbols->strings, name,
		                                                strcspn(name, "@")));
	}
	return names;
}

bool hs_symbol_module_has_function(struct hs_symbol_module *module,
                                   bool (*accepts)(const char *name, const void *context),
                                   const void *context)
{
	const struct hs_symbol_table *table = functions_of(module);
	for (size_t i = 0; table && i < table->symbols.count; i++) {
		if (accepts(hs_demangle(&module->symbols->strings, table->symbols.items[i].mangled),
		            context))
			return true;
	}
	return false;
}
