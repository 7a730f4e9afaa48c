#include "decoder/symbols/module.h"

struct hs_symbols *hs_symbols_new(const struct hs_symbol_options *options)
{
	struct hs_symbols *symbols = hs_new(struct hs_symbols);
	symbols->search.options = *options;
	return symbols;
}

void hs_symbols_free(struct hs_symbols *symbols)
{
	if (!symbols)
		return;
	const struct hs_hash_entry *entry;
	for (size_t at = 0; (entry = hs_hash_map_next(&symbols->modules, &at));)
		hs_symbol_module_free((struct hs_symbol_module *)(uintptr_t)entry->value);
	hs_hash_map_free(&symbols->modules);
	hs_vector_free(&symbols->scratch);
	hs_search_free(&symbols->search);
	hs_string_pool_free(&symbols->strings);
	free(symbols);
}

static bool is_same_identity(const struct hs_identity *a, const struct hs_identity *b)
{
	return a->has_crc == b->has_crc && a->crc32 == b->crc32 && a->file_bytes == b->file_bytes &&
	       hs_build_id_equal(&a->build_id, &b->build_id);
}

struct hs_symbol_module *hs_symbols_module(struct hs_symbols *symbols, const char *path,
                                           const struct hs_identity *identity,
                                           enum hs_module_role role)
{
	path = hs_string_pool_add(&symbols->strings, path ? path : "");
	uint64_t key = hs_mix(hs_mix((uintptr_t)path ^ identity->file_bytes) ^ identity->crc32) ^
	               hs_hash_bytes(identity->build_id.bytes, identity->build_id.size);

	/* Modules whose hashes collide take the following keys. */
	for (;; key++) {
		uint64_t *slot = hs_hash_map_put(&symbols->modules, key, NULL);
		struct hs_symbol_module *module = (struct hs_symbol_module *)(uintptr_t)*slot;
		if (!module) {
			module = hs_new(struct hs_symbol_module);
			module->symbols = symbols;
			module->recorded = (struct hs_recorded_module){ path, *identity, role };
			*slot = (uintptr_t)module;
		}
		if (module->recorded.path == path &&
		    is_same_identity(&module->recorded.identity, identity))
			return module;
	}
}

struct hs_symbol_module *hs_symbols_jit_module(struct hs_symbols *symbols,
                                               const struct hs_process_record *process)
{
	/* No file has a size without a CRC, so the trace's id can stand there to tell processes
	 * apart. */
	const struct hs_identity identity = { .file_bytes = process->trace_id };
	struct hs_symbol_module *module =
		hs_symbols_module(symbols, "[jit]", &identity, HS_MODULE_LIBRARY);
	module->is_jit = true;
	module->jit_owner = (struct hs_perf_map_owner){
		.pid = process->pid,
		.start_unix_ns = process->start_unix_ns,
		.boot_id = hs_string_pool_add_bytes(
			&symbols->strings, process->boot_id.size ? process->boot_id.bytes : "",
			process->boot_id.size),
	};
	return module;
}

struct hs_string_pool *hs_symbols_strings(struct hs_symbols *symbols)
{
	return &symbols->strings;
}

const char *hs_module_status_name(enum hs_module_status status)
{
	static const char *const names[] = { "ok", "changed", "missing", "unverified" };
	return names[status];
}

const char *hs_symbol_quality_name(enum hs_symbol_quality quality)
{
	static const char *const names[] = { "none", "exported", "functions", "lines" };
	return names[quality];
}
