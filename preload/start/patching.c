#include "preload/start/patching.h"

#include <string.h>

#include "preload/base/log.h"
#include "preload/hooks/new.h"
#include "preload/hooks/patched.h"
#include "preload/modules/loader.h"
#include "preload/modules/nesting.h"
#include "preload/modules/next.h"
#include "preload/patch/symbol_lists.h"

struct hs_patching hs_patching;

static struct hs_found_entries found_here;

static void note_problem(const struct link_map *module, const char *name, const char *problem)
{
	if (!*hs_patching.problem)
		hs_libc.snprintf(
			hs_patching.problem, sizeof(hs_patching.problem), "%s in %s %s", name,
			*module->l_name ? basename(module->l_name) : "the executable", problem);
}

static bool is_code(const struct link_map *module, struct hs_address_range function)
{
	const struct dl_phdr_info info = hs_loader_describe(module);
	for (const ElfW(Phdr) *header = info.dlpi_phdr; header < info.dlpi_phdr + info.dlpi_phnum;
	     header++) {
		const struct hs_address_range segment = { info.dlpi_addr + header->p_vaddr,
			                                  header->p_filesz };
		if (header->p_type == PT_LOAD && header->p_flags == (PF_R | PF_X) &&
		    hs_range_holds(segment, function.start) &&
		    function.size <= segment.start + segment.size - function.start)
			return true;
	}
	return false;
}

/* Whether another name describes the same function better. It notes names of several families. */
static bool is_alias(const struct hs_found_entries *found, const struct hs_found_entry *item)
{
	bool has_better = false;
	for (const struct hs_found_entry *other = found->items; other < found->items + found->count;
	     other++) {
		if (other->value != item->value)
			continue;
		has_better |=
			other->kind < item->kind || (other->kind == item->kind && other < item);
		hs_patched_families_are_merged |=
			hs_function_family(hs_entry_kind(other->kind)->function) !=
			hs_function_family(hs_entry_kind(item->kind)->function);
	}
	return has_better;
}

/* Returns NULL, or why the function is left unpatched. */
static const char *prepare_entry(const struct link_map *module, const struct hs_found_entry *item,
                                 bool follows_abi)
{
	const struct hs_patched_entry entry = {
		.kind = hs_entry_kind(item->kind),
		.function = { module->l_addr + item->value, item->size },
		.module = hs_loader_extent_of(module),
		.follows_abi = follows_abi,
		.is_glibcs = module == hs_libc.module,
	};
	if (entry.kind->shape == HS_ENTRY_MAPS) {
		hs_nesting_add_function(entry.function);
		return NULL;
	}
	return is_code(module, entry.function) ? hs_patched_entry_add(&entry)
	                                       : "is not in read-only code";
}

/*
 * A program may carry an allocator that it seldom uses, as CPython does mimalloc. With only the
 * slow path patched, the trace becomes partial when it does. Says whether that would be seen.
 */
static bool watch_for_use(const struct link_map *module, const struct hs_found_entries *found)
{
	bool is_watched = false;
	hs_patches_withdraw(hs_loader_extent_of(module));
	for (const struct hs_found_entry *item = found->items; item < found->items + found->count;
	     item++) {
		if (hs_entry_kind(item->kind)->shape != HS_ENTRY_SLOW_PATH)
			continue;
		if (prepare_entry(module, item, true))
			return false;
		is_watched = true;
	}
	return is_watched;
}

/*
 * With only one of malloc and free, a trace would be all leaks or all misuse, so then the module is
 * left alone. Says whether it is patched.
 */
static bool prepare_module(const struct link_map *module, const struct hs_found_entries *found)
{
	bool allocates = false, frees = false, lacks_some = false, lacks_essential = false;
	bool follows_abi = found->is_known || module == hs_libc.module || hs_is_cxx_runtime(module);

	for (const struct hs_found_entry *item = found->items; item < found->items + found->count;
	     item++) {
		const struct hs_entry_kind *kind = hs_entry_kind(item->kind);
		if (is_alias(found, item))
			continue;
		const char *problem = prepare_entry(module, item, follows_abi);
		if (problem && kind->shape != HS_ENTRY_SLOW_PATH) {
			note_problem(module, kind->name, problem);
			lacks_some = true;
			lacks_essential |= strcmp(kind->name, "malloc") == 0 ||
			                   strcmp(kind->name, "free") == 0;
		}
		allocates |= kind->shape < HS_ENTRY_FREES;
		frees |= kind->shape == HS_ENTRY_FREES;
	}

	if (found->is_known && !(allocates && frees)) {
		if (found->starts_slowly && watch_for_use(module, found))
			return false;
		note_problem(module, "the allocator",
		             "lacks an entry, which link-time optimisation has probably inlined");
		lacks_essential = true;
	}
	if (lacks_essential)
		hs_patches_withdraw(hs_loader_extent_of(module));
	/* The C++ runtime's operators end in malloc and free, where their blocks are still seen. */
	if (hs_is_cxx_runtime(module))
		hs_patched_families_are_merged |= lacks_some;
	else
		hs_patching.is_partial |= lacks_some || lacks_essential;
	return !lacks_essential && (allocates || frees);
}

static bool defines(const struct link_map *module, const char *name)
{
	const struct hs_dynamic_symbols symbols = hs_symbols_of(module);
	return hs_symbols_find(&symbols, name, NULL);
}

static void prepare_allocator(const struct link_map *module, const struct hs_found_entries *found)
{
	if (!prepare_module(module, found))
		return;
	hs_patching.reaches_malloc |= module == hs_allocator.module;
	hs_patching.reaches_operators |= found->has_operators;
	/* A program's own operator may be inlined in one place, and called in another. */
	hs_patched_families_are_merged |=
		found->has_operators && !found->is_known && !hs_is_cxx_runtime(module);
}

static bool has_constant(const struct link_map *module, const char *text)
{
	const size_t length = strlen(text);
	const struct dl_phdr_info info = hs_loader_describe(module);
	for (const ElfW(Phdr) *header = info.dlpi_phdr; header < info.dlpi_phdr + info.dlpi_phnum;
	     header++) {
		if (header->p_type != PT_LOAD || (header->p_flags & (PF_R | PF_W)) != PF_R)
			continue;
		const char *bytes = (const char *)(info.dlpi_addr + header->p_vaddr);
		for (size_t at = 0; at + length <= header->p_filesz; at++) {
			if (bytes[at] == *text && memcmp(bytes + at, text, length) == 0)
				return true;
		}
	}
	return false;
}

/*
 * In a stripped program, a jemalloc with a prefix shows only by its messages. The search takes
 * time, so it is made only where both of these functions are imported.
 */
static bool has_nameless_jemalloc(const struct link_map *module)
{
	const struct hs_dynamic_symbols symbols = hs_symbols_of(module);
	return hs_symbols_find_import(&symbols, "sbrk") &&
	       hs_symbols_find_import(&symbols, "madvise") && has_constant(module, "<jemalloc>: ");
}

static void prepare_executable(const struct hs_found_entries *found)
{
	const struct link_map *executable = hs_first_module();
	prepare_allocator(executable, found);
	if (!found->count && has_nameless_jemalloc(executable)) {
		note_problem(executable, "jemalloc", "is stripped, and no debug file was found");
		hs_patching.is_partial = true;
	}
}

static void prepare_by_exports(const struct link_map *module, unsigned duties)
{
	const struct hs_symbol_list symbols = hs_exported_symbols(module);
	hs_entries_find(&found_here, &symbols, duties);
	prepare_allocator(module, &found_here);
}

/* Unless the program has operators of its own, which the runtime's would call. */
static void prepare_cxx_runtime(void)
{
	if (hs_patching.reaches_operators || hs_operators_are_replaced())
		return;
	for (const struct link_map *module = hs_first_module(); module; module = module->l_next) {
		if (hs_is_cxx_runtime(module))
			prepare_by_exports(module, HS_PROVIDES_OPERATORS);
	}
}

/*
 * Reading the symbols of every executable would slow every start. Each known allocator has these
 * three. gcc's compilers, of which a build starts thousands, have the first two.
 */
static bool may_have_allocator(const struct link_map *module)
{
	const struct hs_dynamic_symbols symbols = hs_symbols_of(module);
	const struct dl_phdr_info info = hs_loader_describe(module);
	for (int i = 0; i < info.dlpi_phnum; i++) {
		if (info.dlpi_phdr[i].p_type == PT_TLS)
			return hs_symbols_find_import(&symbols, "madvise") &&
			       hs_symbols_find_import(&symbols, "pthread_key_create");
	}
	return false;
}

bool hs_may_have_unreached_allocator(void)
{
	return !hs_allocator.is_sanitizer &&
	       (hs_allocator.is_ahead || may_have_allocator(hs_first_module()));
}

void hs_patch_unreached_allocators(void)
{
	static bool has_run;
	const struct link_map *executable = hs_first_module();
	if (has_run || !hs_may_have_unreached_allocator())
		return;
	has_run = true;

	bool has_malloc = hs_allocator.module == executable;
	if (has_malloc || may_have_allocator(executable)) {
		hs_entries_find_in_executable(&found_here, has_malloc ? HS_PROVIDES_MALLOC : 0);
		prepare_executable(&found_here);
	}
	/* Where glibc's own is ahead, this library was not preloaded. */
	if (hs_allocator.is_ahead && !has_malloc && hs_allocator.module != hs_libc.module)
		prepare_by_exports(hs_allocator.module, HS_PROVIDES_MALLOC);
	if (hs_patching.reaches_malloc)
		prepare_cxx_runtime();

	if (hs_patches_wanted() && !hs_patches_apply()) {
		hs_patching = (struct hs_patching){ .is_partial = true };
		hs_libc.snprintf(hs_patching.problem, sizeof(hs_patching.problem),
		                 "the process may not write to its code (%s)",
		                 hs_errno_text(errno));
	}
}

/* The exported hook of the same name takes the calls, and passes them on through `next`. */
static void forward(const char *name, void *next)
{
	const struct hs_dynamic_symbols libc = hs_symbols_of(hs_libc.module);
	const struct hs_dynamic_symbols own = hs_symbols_of(hs_own_module());
	const ElfW(Sym) *symbol = hs_symbols_find(&libc, name, NULL);
	if (!symbol || ELF64_ST_TYPE(symbol->st_info) != STT_FUNC)
		return;

	const struct hs_diversion diversion = {
		.function = { hs_libc.module->l_addr + symbol->st_value, symbol->st_size },
		.hook = hs_symbols_address(&own, name),
		.entry_number = HS_NO_ENTRY_NUMBER,
	};
	void *real;
	const char *problem =
		hs_patch_prepare(&diversion, hs_loader_extent_of(hs_libc.module), &real);
	if (problem)
		hs_log_debug("%s is not patched: it %s", name, problem);
	else if (next)
		memcpy(next, (const void *)&real, sizeof(real));
}

/* What tells of mappings and endings, or guards the tracer's descriptors and system calls. */
static void prepare_others_of_glibc(void)
{
#define FORWARD(name) forward(#name, (void *)&hs_next.name)
	FORWARD(mmap);
	FORWARD(munmap);
	FORWARD(mremap);
	FORWARD(execve);
	FORWARD(close);
	FORWARD(dup2);
	FORWARD(dup3);
	FORWARD(prctl);
	FORWARD(syscall);
	forward("close_range", NULL);

	static const struct hs_entry_kind exit_kind = { "_exit", HS_ENTRY_EXITS, .arguments = "" };
	const struct hs_dynamic_symbols libc = hs_symbols_of(hs_libc.module);
	const ElfW(Sym) *symbol = hs_symbols_find(&libc, exit_kind.name, NULL);
	hs_patched_entry_add(&(struct hs_patched_entry){
		.kind = &exit_kind,
		.function = { hs_libc.module->l_addr + symbol->st_value, symbol->st_size },
		.module = hs_loader_extent_of(hs_libc.module),
		.follows_abi = true,
		.is_glibcs = true,
	});
}

void hs_prepare_all_patches(const struct hs_found_entries *in_executable)
{
	hs_patching = (struct hs_patching){ 0 };
	hs_patches_withdraw((struct hs_address_range){ 0, UINT64_MAX });
	prepare_executable(in_executable);

	/* glibc's own comes last. It serves whatever the others do not define. */
	bool is_searched_for_malloc = true;
	for (const struct link_map *module = hs_first_module(); (module = module->l_next);) {
		if (module == hs_own_module())
			continue;
		if (is_searched_for_malloc && defines(module, "malloc"))
			prepare_by_exports(module, HS_PROVIDES_MALLOC);
		else if (defines(module, "mallocx") || defines(module, "je_mallocx") ||
		         defines(module, "tc_malloc") || defines(module, "mi_malloc"))
			prepare_by_exports(module, 0);
		is_searched_for_malloc &= module != hs_libc.module;
	}
	prepare_cxx_runtime();
	prepare_others_of_glibc();
}
