#include "preload/modules/next.h"

#include "preload/modules/loader.h"

struct hs_next hs_next;
struct hs_allocator hs_allocator;

struct searcher {
	struct hs_dynamic_symbols executable;
	struct hs_dynamic_symbols libc;
	struct hs_dynamic_symbols own;
};

static struct searcher make_searcher(void)
{
	return (struct searcher){ hs_symbols_of(hs_first_module()), hs_symbols_of(hs_libc.module),
		                  hs_symbols_of(hs_own_module()) };
}

/*
 * The one that our hook stands for, if it has one; else the one that the executable asks for; else
 * the one that a library built here would.
 */
static const char *version_wanted(const struct searcher *searcher, const char *name)
{
	const char *own =
		hs_symbols_version_of(&searcher->own, hs_symbols_find(&searcher->own, name, NULL));
	if (own)
		return own;
	const ElfW(Sym) *import = hs_symbols_find_import(&searcher->executable, name);
	if (import)
		return hs_symbols_version_of(&searcher->executable, import);
	return hs_symbols_version_of(&searcher->libc, hs_symbols_find(&searcher->libc, name, NULL));
}

static struct hs_definition find_behind(const struct searcher *searcher, const char *name)
{
	const struct hs_definition found = hs_find_definition(searcher->own.module->l_next, NULL,
	                                                      name, version_wanted(searcher, name));
	/* Where libc is ahead of us, nothing may be behind. */
	return found.address ? found : hs_find_definition(hs_libc.module, NULL, name, NULL);
}

void hs_next_find(void)
{
	const struct searcher searcher = make_searcher();
#define FIND(name) hs_next.name = find_behind(&searcher, #name).address;
	HS_NEXT_FUNCTIONS(FIND)
}

void *hs_next_find_late(const char *name)
{
	return hs_find_definition(hs_own_module()->l_next, NULL, name, NULL).address;
}

void hs_allocator_find_first(void)
{
	const struct link_map *first = hs_first_module();
	const struct link_map *module = hs_find_definition(first, NULL, "malloc", NULL).module;
	hs_allocator = (struct hs_allocator){
		.module = module,
		.range = hs_loader_extent_of(module == hs_libc.module || module == first ? NULL
		                                                                         : module),
		.own_range = hs_loader_extent_of(hs_own_module()),
		.glibc_range = hs_loader_extent_of(hs_libc.module),
	};
}

void hs_allocator_find(void)
{
	const struct searcher searcher = make_searcher();
	const struct hs_definition behind = find_behind(&searcher, "malloc");
	const struct hs_definition ahead =
		hs_find_definition(hs_first_module(), searcher.own.module, "malloc",
	                           version_wanted(&searcher, "malloc"));

	hs_allocator = (struct hs_allocator){
		.module = ahead.module ? ahead.module : behind.module,
		.is_ahead = ahead.module,
		.range =
			hs_loader_extent_of(behind.module == hs_libc.module ? NULL : behind.module),
		.own_range = hs_loader_extent_of(searcher.own.module),
	};
	const struct hs_dynamic_symbols symbols = hs_symbols_of(hs_allocator.module);
	hs_allocator.is_sanitizer = hs_symbols_find(&symbols, "__sanitizer_set_report_path", NULL);
}
