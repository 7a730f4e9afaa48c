/*
 * preload/base/symbols.h: looking up dynamic symbols as the loader does, but without the loader.
 *
 * dlsym() takes the loader's lock and may allocate. These only read the modules' own tables. The
 * caller must know that the modules stay loaded meanwhile.
 */
#pragma once

#include <link.h>

#include "preload/base/sys.h"

/* A module's dynamic section. What it lacks is NULL. */
struct hs_dynamic_symbols {
	const struct link_map *module;
	ElfW(Sym) * table;
	const char *strings;
	const char *soname; /* Empty if it has none. */
	const uint32_t *gnu_hash;
	const uint32_t *old_hash;
	const ElfW(Versym) * versions;
	const ElfW(Verdef) * defined_versions;
	const ElfW(Verneed) * needed_versions;
	/* Those that may name a symbol: of data, and of the PLT. */
	struct hs_relocations {
		const ElfW(Rela) * items;
		size_t count;
	} relocations[2];
};

/* The loader's list begins with the executable, and is in the order of the search at start-up. */
const struct link_map *hs_first_module(void);
/* NULL if this library is not in that list. */
const struct link_map *hs_own_module(void);
const struct link_map *hs_module_with_soname(const char *soname);

struct hs_dynamic_symbols hs_symbols_of(const struct link_map *module);

/* The module's definition for a reference to this version; with none, its default one. Or NULL. */
ElfW(Sym) * hs_symbols_find(const struct hs_dynamic_symbols *symbols, const char *name,
                            const char *version);

/* A library's imports all lie in its table before this index. */
size_t hs_symbols_import_limit(const struct hs_dynamic_symbols *symbols);

/* The module's own reference to the name, or NULL. */
const ElfW(Sym) *
	hs_symbols_find_import(const struct hs_dynamic_symbols *symbols, const char *name);

/* Of a definition or a reference. NULL if it has none. */
const char *hs_symbols_version_of(const struct hs_dynamic_symbols *symbols,
                                  const ElfW(Sym) * symbol);

/* AT_HWCAP, which is the argument of a resolver. hs_libc_find() sets it. */
extern HS_HIDDEN uint64_t hs_resolver_hwcap;

/* For an indirect function, this asks its resolver. NULL for no symbol. */
void *hs_symbols_address_of(const struct hs_dynamic_symbols *symbols, const ElfW(Sym) * symbol);

static inline void *hs_symbols_address(const struct hs_dynamic_symbols *symbols, const char *name)
{
	return hs_symbols_address_of(symbols, hs_symbols_find(symbols, name, NULL));
}

struct hs_definition {
	void *address; /* NULL if there is none. */
	const struct link_map *module;
};

/* The first among the modules from `first` up to, but without, `end`. */
struct hs_definition hs_find_definition(const struct link_map *first, const struct link_map *end,
                                        const char *name, const char *version);
