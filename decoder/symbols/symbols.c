#include "decoder/symbols/symbols.h"

#include "decoder/symbols/module.h"

static void seek_perf_map(struct hs_symbol_module *module)
{
	struct hs_symbols *symbols = module->symbols;
	module->perf_map =
		hs_perf_map_load(&module->jit_owner, &symbols->search.options, &symbols->strings);
	module->files.verdict = (struct hs_module_verdict){
		.status = HS_MODULE_UNVERIFIED,
		.quality = module->perf_map.path ? HS_SYMBOLS_FUNCTIONS : HS_SYMBOLS_NONE,
		.symbol_file = module->perf_map.path,
	};
}

/* Takes over what has been read ahead. What would give a warning is read again, to give it. */
static void take_from_twin(struct hs_symbol_module *module)
{
	struct hs_symbol_module *twin = module->twin;
	struct hs_symbols *symbols = module->symbols;
	if (!twin || module->has_checked_file ||
	    !hs_worker_collect(symbols->worker, &module->job) || twin->files.warning ||
	    twin->has_warned_of_damage)
		return;

	module->has_checked_file = module->has_sought_files = true;
	module->files = twin->files;
	module->mini_debug_info = twin->mini_debug_info;
	module->tables[HS_SYMBOL_FUNCTION] = twin->tables[HS_SYMBOL_FUNCTION];
	module->debug_info = twin->debug_info;
	free(twin);
	module->twin = NULL;

	struct hs_module_verdict *verdict = &module->files.verdict;
	verdict->symbol_file = hs_string_pool_add(&symbols->strings, verdict->symbol_file);
	verdict->advice = hs_string_pool_add(&symbols->strings, verdict->advice);
	if (module->debug_info)
		hs_debug_info_move(module->debug_info, &symbols->search, &symbols->strings);
}

static struct hs_module_files *check_file(struct hs_symbol_module *module)
{
	take_from_twin(module);
	if (!module->has_checked_file)
		module->files = hs_module_files_check(&module->recorded, &module->symbols->search,
		                                      &module->symbols->strings);
	module->has_checked_file = true;
	return &module->files;
}

static struct hs_module_files *files_of(struct hs_symbol_module *module)
{
	take_from_twin(module);
	if (module->has_sought_files)
		return &module->files;
	module->has_sought_files = true;
	if (module->is_jit)
		seek_perf_map(module);
	else
		module->files =
			hs_module_files_find(&module->recorded, &module->symbols->search,
		                             &module->symbols->strings, *check_file(module));
	return &module->files;
}

bool hs_symbol_module_uses_packed(struct hs_symbol_module *module)
{
	const struct hs_symbol_options *options = &module->symbols->search.options;
	const struct hs_module_verdict *packed = &module->packed_verdict;
	if (!packed->packed)
		return false;
	if (packed->quality == HS_SYMBOLS_LINES ||
	    (options->debug_dir_count == 0 && !options->sysroot))
		return true;
	return files_of(module)->verdict.quality <= packed->quality;
}

bool hs_symbol_module_has_changed(struct hs_symbol_module *module)
{
	if (module->is_jit || hs_symbol_module_uses_packed(module))
		return false;
	enum hs_module_status status = check_file(module)->verdict.status;
	return (status == HS_MODULE_CHANGED || status == HS_MODULE_MISSING) &&
	       !files_of(module)->is_proved;
}

const struct hs_module_verdict *hs_symbol_module_verdict(struct hs_symbol_module *module)
{
	return hs_symbol_module_uses_packed(module) ? &module->packed_verdict
	                                            : &files_of(module)->verdict;
}

static void warn_once(struct hs_symbol_module *module)
{
	const char *warning = files_of(module)->warning;
	if (warning && !module->has_warned)
		hs_warn(&module->symbols->search.options.warner, "%s", warning);
	module->has_warned = true;
}

static void warn_of_damage(struct hs_symbol_module *module, const char *part, const char *problem)
{
	if (!problem || module->has_warned_of_damage)
		return;
	module->has_warned_of_damage = true;
	hs_warn(&module->symbols->search.options.warner,
	        "some frames in '%s' may lack names, lines or inlined calls\n"
	        "The %s of '%s' cannot be read in full: %s.\n"
	        "Point to complete debug files of the same build with --debug-dir DIR.",
	        module->recorded.path, part, module->files.verdict.symbol_file, problem);
}

static bool add_symbols(struct hs_symbol_module *module, struct hs_symbol_table *table,
                        enum hs_symbol_type type)
{
	struct hs_module_files *files = &module->files;
	bool intact = hs_symbol_table_add_file(table, files->debug, type);
	if (intact && files->debug && hs_elf_file_section(files->debug, ".symtab"))
		return true;
	intact &= hs_symbol_table_add_file(table, files->binary, type);

	/* MiniDebugInfo holds only the symbols that .dynsym lacks. */
	struct hs_elf_file *file = files->binary ? files->binary : files->debug;
	if (!file || hs_elf_file_section(file, ".symtab") ||
	    !hs_elf_file_section(file, ".gnu_debugdata"))
		return intact;
	if (!module->mini_debug_info)
		module->mini_debug_info = hs_elf_file_open_mini_debug_info(file);
	return module->mini_debug_info &&
	       hs_symbol_table_add_file(table, module->mini_debug_info, type) && intact;
}

struct hs_symbol_table *hs_symbol_module_table(struct hs_symbol_module *module,
                                               enum hs_symbol_type type)
{
	struct hs_lazy_table *lazy = &module->tables[type];
	take_from_twin(module);
	if (!lazy->is_read) {
		lazy->is_read = true;
		warn_once(module);
		if (!add_symbols(module, &lazy->table, type))
			warn_of_damage(module, "symbol table", "it is damaged");
	}
	return &lazy->table;
}

/* NULL if the module has none. */
static struct hs_debug_info *debug_info_of(struct hs_symbol_module *module)
{
	struct hs_module_files *files = files_of(module);
	if (!module->debug_info && files->verdict.quality == HS_SYMBOLS_LINES) {
		bool is_separate = files->debug && files->verdict.symbol_file &&
		                   strcmp(files->debug->path, files->verdict.symbol_file) == 0;
		module->debug_info = hs_debug_info_open(
			is_separate ? files->debug : files->binary, module->recorded.path,
			&module->symbols->search, &module->symbols->strings);
	}
	return module->debug_info;
}

static void read_files(void *twin)
{
	hs_range_index_sort(&hs_symbol_module_table(twin, HS_SYMBOL_FUNCTION)->by_address);
	debug_info_of(twin);
}

void hs_symbol_module_read_ahead(struct hs_symbol_module *module)
{
	struct hs_symbols *symbols = module->symbols;
	struct hs_symbol_options options = symbols->search.options;
	/* The twin would scan the folders a second time, and nobody would see its downloads. */
	if (module->twin || module->has_checked_file || module->is_jit ||
	    module->packed_verdict.packed || options.debug_dir_count ||
	    hs_debuginfod_is_configured())
		return;

	if (!symbols->worker) {
		options.warner = (struct hs_warner){ 0 };
		symbols->aside = hs_symbols_new(&options);
		symbols->worker = hs_worker_new();
	}
	module->twin = hs_new(struct hs_symbol_module);
	module->twin->symbols = symbols->aside;
	module->twin->recorded = module->recorded;
	module->job = (struct hs_job){ .work = read_files, .context = module->twin };
	hs_worker_add(symbols->worker, &module->job);
}

void hs_symbol_module_used(struct hs_symbol_module *module, uint64_t offset, uint64_t least_bytes,
                           uint64_t most_bytes)
{
	if (module->has_all_uses)
		return;
	bool is_first;
	uint64_t *first = hs_hash_map_put(&module->first_map_bytes, offset, &is_first);
	*first = is_first ? least_bytes : *first;
	*hs_hash_map_put(&module->last_map_bytes, offset, NULL) = most_bytes;
}

void hs_symbol_module_end_uses(struct hs_symbol_module *module)
{
	module->has_all_uses = true;
}

/* A name is kept once it has been given, so it must also fit the uses that are still to come. */
static struct hs_perf_map_span span_of(const struct hs_symbol_module *module, uint64_t offset)
{
	const uint64_t *first = hs_hash_map_find(&module->first_map_bytes, offset);
	const uint64_t *last = hs_hash_map_find(&module->last_map_bytes, offset);
	return (struct hs_perf_map_span){ first ? *first : 0,
		                          last && module->has_all_uses ? *last : UINT64_MAX };
}

static const char *symbol_at(struct hs_symbol_module *module, uint64_t address)
{
	struct hs_symbol_table *table = hs_symbol_module_table(module, HS_SYMBOL_FUNCTION);
	return module->is_jit
	               ? hs_perf_map_find(&module->perf_map, address, span_of(module, address + 1))
	               : hs_symbol_table_find(table, &module->symbols->strings, address, NULL);
}

struct hs_resolved *hs_resolved_new(const struct hs_frame_list *frames)
{
	size_t count = HS_MAX(frames->count, 1);
	struct hs_resolved *resolved =
		hs_alloc(1, sizeof(*resolved) + count * sizeof(*resolved->frames));
	resolved->count = count;
	for (size_t i = 0; i < frames->count; i++)
		resolved->frames[i] = frames->items[i];
	return resolved;
}

static struct hs_resolved *resolve(struct hs_symbol_module *module, uint64_t address)
{
	struct hs_frame_list *frames = &module->symbols->scratch;
	frames->count = 0;
	const char *symbol = symbol_at(module, address);
	struct hs_debug_info *info = debug_info_of(module);
	if (info) {
		hs_debug_info_resolve(info, address, !symbol, frames);
		warn_of_damage(module, "debug information", hs_debug_info_problem(info));
	}
	struct hs_resolved *resolved = hs_resolved_new(frames);
	if (symbol)
		resolved->frames[resolved->count - 1].function = symbol;
	return resolved;
}

static const struct hs_resolved *find_known(struct hs_symbol_module *module, uint64_t offset)
{
	const uint64_t *known = hs_symbol_module_uses_packed(module)
	                                ? hs_hash_map_find(&module->packed.frames, offset)
	                                : NULL;
	if (!known)
		known = hs_hash_map_find(&module->frames, offset);
	return known ? (const struct hs_resolved *)(uintptr_t)*known : NULL;
}

struct hs_source_frames hs_symbol_module_resolve(struct hs_symbol_module *module, uint64_t offset)
{

	const struct hs_resolved *resolved = find_known(module, offset);
	if (!resolved) {
		resolved = resolve(module, offset - 1);
		*hs_hash_map_put(&module->frames, offset, NULL) = (uintptr_t)resolved;
	}
	return (struct hs_source_frames){ .items = resolved->frames, .count = resolved->count };
}

const char *hs_symbol_module_function(struct hs_symbol_module *module, uint64_t offset)
{
	const char *symbol = !find_known(module, offset) ? symbol_at(module, offset - 1) : NULL;
	if (symbol)
		return symbol;
	struct hs_source_frames frames = hs_symbol_module_resolve(module, offset);
	return frames.items[frames.count - 1].function;
}

const struct hs_variable *hs_symbol_module_variable(struct hs_symbol_module *module,
                                                    uint64_t offset)
{
	if (module->has_packed_variables && hs_symbol_module_uses_packed(module)) {
		const struct hs_range *range =
			hs_range_index_find(&module->packed.variables, offset, NULL);
		return range ? (const struct hs_variable *)(uintptr_t)range->value : NULL;
	}

	struct hs_range extent;
	const char *name = hs_symbol_table_find(hs_symbol_module_table(module, HS_SYMBOL_VARIABLE),
	                                        &module->symbols->strings, offset, &extent);
	if (!name)
		return NULL;
	uint64_t *cached = hs_hash_map_put(&module->variables, extent.value, NULL);
	if (!*cached) {
		struct hs_variable *variable = hs_new(struct hs_variable);
		*variable = (struct hs_variable){ .name = name,
			                          .offset = extent.start,
			                          .size = extent.end - extent.start };
		struct hs_debug_info *info = debug_info_of(module);
		if (info) {
			hs_debug_info_locate_variable(info, variable);
			warn_of_damage(module, "debug information", hs_debug_info_problem(info));
		}
		*cached = (uintptr_t)variable;
	}
	return (const struct hs_variable *)(uintptr_t)*cached;
}

static void free_module(struct hs_symbol_module *module)
{
	if (module->twin)
		free_module(module->twin);
	hs_hash_map_free_with_values(&module->frames);
	hs_hash_map_free_with_values(&module->variables);
	hs_hash_map_free_with_values(&module->packed.frames);
	hs_vector_for_each(range, &module->packed.variables.ranges)
		free((void *)(uintptr_t)range->value);
	hs_range_index_free(&module->packed.variables);
	hs_debug_info_close(module->debug_info);
	for (size_t i = 0; i < HS_COUNT_OF(module->tables); i++)
		hs_symbol_table_free(&module->tables[i].table);
	hs_perf_map_free(&module->perf_map);
	hs_hash_map_free(&module->first_map_bytes);
	hs_hash_map_free(&module->last_map_bytes);
	hs_elf_file_close(module->mini_debug_info);
	hs_module_files_close(&module->files);
	free(module);
}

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
	hs_worker_free(symbols->worker);
	const struct hs_hash_entry *entry;
	for (size_t at = 0; (entry = hs_hash_map_next(&symbols->modules, &at));)
		free_module((struct hs_symbol_module *)(uintptr_t)entry->value);
	hs_hash_map_free(&symbols->modules);
	hs_symbols_free(symbols->aside);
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
