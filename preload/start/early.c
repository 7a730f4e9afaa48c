/*
 * preload/start/early.c: where the loader enters the library.
 *
 * It calls the resolver of an indirect function while it relocates the library: before any code of
 * the program has run, before the executable's references are bound, and before a sanitizer starts.
 * Later it calls the constructor.
 */
#include <string.h>

#include "preload/base/libc.h"
#include "preload/hooks/new.h"
#include "preload/modules/loader.h"
#include "preload/modules/next.h"
#include "preload/process/attachment.h"
#include "preload/process/environment.h"
#include "preload/process/process.h"
#include "preload/process/sandbox.h"
#include "preload/start/attach.h"
#include "preload/start/patching.h"
#include "preload/start/start.h"

extern void *__libc_stack_end;

/* The exported hooks for which a process may have no real function. */
#define EXPORT(symbol, flags) { .name = #symbol },
static struct hs_redirection exports[] = {
	{ .name = "free_sized" },  { .name = "free_aligned_sized" },
	{ .name = "close_range" }, { .name = "closefrom" },
	{ .name = "execveat" },    HS_NEW_OPERATORS(EXPORT) HS_DELETE_OPERATORS(EXPORT)
};

/* hs_redirect() passes over those that have a `real`. */
static void keep_those_defined(const struct hs_dynamic_symbols *symbols)
{
	for (size_t i = 0; i < HS_COUNT_OF(exports); i++) {
		if (!exports[i].real)
			exports[i].real = hs_symbols_find(symbols, exports[i].name, NULL);
	}
}

/* A library's test for the name may be bound to the hook already, and its call not yet. */
static void keep_those_probed_for(const struct hs_dynamic_symbols *symbols)
{
	for (size_t index = 1; index < hs_symbols_import_limit(symbols); index++) {
		ElfW(Sym) *import = &symbols->table[index];
		if (import->st_shndx != SHN_UNDEF || ELF64_ST_BIND(import->st_info) != STB_WEAK)
			continue;
		for (size_t i = 0; i < HS_COUNT_OF(exports); i++) {
			if (strcmp(symbols->strings + import->st_name, exports[i].name) == 0)
				exports[i].real = import;
		}
	}
}

/* Then a program that probes for one finds none, and a plugin that brings its own gets that. */
static void hide_needless_hooks(const struct link_map *own)
{
	for (const struct link_map *module = hs_first_module(); (module = module->l_next);) {
		if (module == own)
			continue;
		const struct hs_dynamic_symbols symbols = hs_symbols_of(module);
		keep_those_defined(&symbols);
		keep_those_probed_for(&symbols);
	}
	hs_redirect(own, exports, HS_COUNT_OF(exports));
}

/*
 * Before glibc 2.34, libraries test for these names to learn whether libpthread or libdl is loaded,
 * and then call others of its functions. So a test that is bound to a hook already is undone.
 */
static void hide_hooks_of_absent_libraries(const struct link_map *own)
{
	static struct hs_redirection hooks[] = { { .name = "pthread_create" },
		                                 { .name = "dlclose" } };
	for (struct hs_redirection *hook = hooks; hook < hooks + HS_COUNT_OF(hooks); hook++) {
		if (!hs_find_definition(hs_libc.module, NULL, hook->name, NULL).module &&
		    !hs_find_definition(own->l_next, hs_libc.module, hook->name, NULL).module &&
		    hs_redirect(own, hook, 1))
			hs_redirect_bound_references(hook, 1);
	}
}

static struct hs_redirection asan_options = { .name = "__asan_default_options" };

/*
 * AddressSanitizer ends the program if another library is ahead of it, since that might hide calls
 * from it. Ours passes every call on.
 */
static const char *options_for_asan(void)
{
	static const char added[] = ":verify_asan_link_order=0";
	static char options[4096];

	const char *(*real)(void) = asan_options.real;
	const char *programs = real();
	size_t length = programs ? strlen(programs) : 0;
	if (length + sizeof(added) > sizeof(options))
		return programs;
	if (length)
		memcpy(options, programs, length);
	memcpy(options + length, added, sizeof(added));
	return options;
}

static void disable_asan_link_order_check(const struct link_map *own)
{
	if (!hs_find_definition(own->l_next, NULL, "__asan_init", NULL).module)
		return;
	const struct link_map *module =
		hs_find_definition(hs_first_module(), NULL, asan_options.name, NULL).module;
	asan_options.hook = options_for_asan;
	if (module && hs_redirect(module, &asan_options, 1))
		hs_redirect_bound_references(&asan_options, 1);
}

static void patch(void *unused)
{
	(void)unused;
	hs_patch_unreached_allocators();
}

/* A library's constructor that runs before ours may allocate already. */
static void patch_allocators(void)
{
	const char *value = hs_environment_first_value(HS_VARIABLE_PREFIX "PATCH");
	bool is_wanted = true;
	if (value)
		hs_parse_switch(value, &is_wanted);
	/* Without that variable, the environment is out of reach for now. */
	if (!is_wanted || !__libc_stack_end || hs_auxiliary_value(AT_SECURE))
		return;
	hs_allocator_find();
	if (hs_may_have_unreached_allocator())
		hs_run_critical(NULL, patch, NULL);
}

static void do_nothing(void)
{
}

__attribute__((used)) static void (*resolve(void))(void)
{
	hs_process_starter = hs_start_tracing;

	/* The list is out of reach for now if the executable has its own copy of _r_debug. */
	const struct link_map *own = hs_own_module();
	if (!own || hs_attach_await_requests(own))
		return do_nothing;

	hs_sandbox_inherit();
	hs_libc_find();
	if (hs_loader_start()) {
		hide_needless_hooks(own);
		hide_hooks_of_absent_libraries(own);
		disable_asan_link_order_check(own);
		patch_allocators();
	}
	return do_nothing;
}

/* It does nothing. The call to it is what makes the loader run its resolver. */
void hs_early_work(void) __attribute__((ifunc("resolve")));

__attribute__((constructor)) static void construct(void)
{
	hs_early_work();
	if (!hs_process_is_attached())
		hs_start_from_constructor();
}
