#include "preload/base/symbols.h"

#include <string.h>

enum {
	VERSION_IS_HIDDEN = 0x8000, /* Only a reference to this very version finds it. */
	FIRST_NAMED_VERSION = 2,
};

uint64_t hs_resolver_hwcap;

const struct link_map *hs_first_module(void)
{
	return _r_debug.r_map;
}

const struct link_map *hs_own_module(void)
{
	const struct link_map *module = hs_first_module();
	while (module && module->l_ld != _DYNAMIC)
		module = module->l_next;
	return module;
}

const struct link_map *hs_module_with_soname(const char *soname)
{
	const struct link_map *module = hs_first_module();
	while (module && strcmp(hs_symbols_of(module).soname, soname) != 0)
		module = module->l_next;
	return module;
}

/* The loader adds the bias to some entries of some modules, and leaves the others as they are. */
static void *address_in(const struct link_map *module, uint64_t value)
{
	if (!value)
		return NULL;
	uint64_t dynamic = (uintptr_t)module->l_ld, biased = value + module->l_addr;
	bool is_biased = HS_MIN(value - dynamic, dynamic - value) <
	                 HS_MIN(biased - dynamic, dynamic - biased);
	return (void *)(is_biased ? value : biased);
}

struct hs_dynamic_symbols hs_symbols_of(const struct link_map *module)
{
	struct hs_dynamic_symbols symbols = { .module = module, .soname = "" };
	uint64_t values[DT_JMPREL + 1] = { 0 };
	size_t relative_count = 0;

	for (const ElfW(Dyn) *entry = module ? module->l_ld : NULL; entry && entry->d_tag;
	     entry++) {
		if ((size_t)entry->d_tag < HS_COUNT_OF(values))
			values[entry->d_tag] = entry->d_un.d_val;
		else if (entry->d_tag == DT_GNU_HASH)
			symbols.gnu_hash = address_in(module, entry->d_un.d_ptr);
		else if (entry->d_tag == DT_VERSYM)
			symbols.versions = address_in(module, entry->d_un.d_ptr);
		else if (entry->d_tag == DT_VERDEF)
			symbols.defined_versions = address_in(module, entry->d_un.d_ptr);
		else if (entry->d_tag == DT_VERNEED)
			symbols.needed_versions = address_in(module, entry->d_un.d_ptr);
		else if (entry->d_tag == DT_RELACOUNT)
			relative_count = entry->d_un.d_val;
	}

	symbols.table = address_in(module, values[DT_SYMTAB]);
	symbols.strings = address_in(module, values[DT_STRTAB]);
	symbols.old_hash = address_in(module, values[DT_HASH]);
	if (values[DT_SONAME])
		symbols.soname = symbols.strings + values[DT_SONAME];

	const ElfW(Rela) *data = address_in(module, values[DT_RELA]);
	size_t data_count = values[DT_RELASZ] / sizeof(*data);
	if (data && relative_count < data_count)
		symbols.relocations[0] = (struct hs_relocations){ data + relative_count,
			                                          data_count - relative_count };
	symbols.relocations[1] = (struct hs_relocations){ address_in(module, values[DT_JMPREL]),
		                                          values[DT_PLTRELSZ] / sizeof(*data) };
	return symbols;
}

static unsigned version_entry(const struct hs_dynamic_symbols *symbols, const ElfW(Sym) * symbol)
{
	return symbols->versions ? symbols->versions[symbol - symbols->table] : 0;
}

/* Each record of versions says how far on the next one is, or 0. */
static const void *step(const void *record, size_t distance)
{
	return distance ? (const char *)record + distance : NULL;
}

const char *hs_symbols_version_of(const struct hs_dynamic_symbols *symbols,
                                  const ElfW(Sym) * symbol)
{
	unsigned index = symbol ? version_entry(symbols, symbol) & ~VERSION_IS_HIDDEN : 0;
	if (index < FIRST_NAMED_VERSION)
		return NULL;

	for (const ElfW(Verdef) *defined = symbols->defined_versions; defined;
	     defined = step(defined, defined->vd_next)) {
		const ElfW(Verdaux) *name = step(defined, defined->vd_aux);
		if (defined->vd_ndx == index && name)
			return symbols->strings + name->vda_name;
	}
	for (const ElfW(Verneed) *file = symbols->needed_versions; file;
	     file = step(file, file->vn_next)) {
		for (const ElfW(Vernaux) *needed = step(file, file->vn_aux); needed;
		     needed = step(needed, needed->vna_next)) {
			if ((needed->vna_other & ~VERSION_IS_HIDDEN) == index)
				return symbols->strings + needed->vna_name;
		}
	}
	return NULL;
}

struct query {
	const char *name;
	const char *version;
	bool wants_import;
};

static bool answers(const struct hs_dynamic_symbols *symbols, uint32_t index,
                    const struct query *query)
{
	const ElfW(Sym) *symbol = &symbols->table[index];
	if (strcmp(symbols->strings + symbol->st_name, query->name) != 0 ||
	    (symbol->st_shndx == SHN_UNDEF) != query->wants_import)
		return false;
	if (query->wants_import)
		return true;
	if (!symbol->st_value || ELF64_ST_BIND(symbol->st_info) == STB_LOCAL)
		return false;

	const char *version = query->version ? hs_symbols_version_of(symbols, symbol) : NULL;
	return version ? strcmp(version, query->version) == 0
	               : !(version_entry(symbols, symbol) & VERSION_IS_HIDDEN);
}

/* The header of a DT_GNU_HASH table. A Bloom filter, the buckets and the chains follow. */
struct gnu_hash {
	uint32_t bucket_count;
	uint32_t first_hashed;
	uint32_t bloom_words;
	uint32_t bloom_shift;
	uint64_t bloom[];
};

static ElfW(Sym) *
	find_by_gnu_hash(const struct hs_dynamic_symbols *symbols, const struct query *query)
{
	const struct gnu_hash *table = (const struct gnu_hash *)symbols->gnu_hash;
	uint32_t hash = 5381;
	for (const char *at = query->name; *at; at++)
		hash = hash * 33 + (uint8_t)*at;
	if (!table->bucket_count ||
	    !(table->bloom[hash / 64 & (table->bloom_words - 1)] >> hash % 64 & 1))
		return NULL;

	const uint32_t *buckets = (const uint32_t *)(table->bloom + table->bloom_words);
	for (uint32_t index = buckets[hash % table->bucket_count]; index; index++) {
		/* The lowest bit marks the end of a chain. */
		uint32_t chained = buckets[table->bucket_count + index - table->first_hashed];
		if ((chained | 1) == (hash | 1) && answers(symbols, index, query))
			return &symbols->table[index];
		if (chained & 1)
			break;
	}
	return NULL;
}

/* A DT_HASH table is the number of buckets, the number of symbols, the buckets and the chains. */
static ElfW(Sym) *
	find_by_old_hash(const struct hs_dynamic_symbols *symbols, const struct query *query)
{
	const uint32_t bucket_count = symbols->old_hash[0], *buckets = symbols->old_hash + 2;
	uint32_t hash = 0;
	for (const char *at = query->name; *at; at++) {
		hash = hash * 16 + (uint8_t)*at;
		hash = (hash ^ (hash >> 24 & 0xf0)) & 0x0fffffff;
	}

	for (uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0; index;
	     index = buckets[bucket_count + index]) {
		if (answers(symbols, index, query))
			return &symbols->table[index];
	}
	return NULL;
}

static ElfW(Sym) * find(const struct hs_dynamic_symbols *symbols, const struct query *query)
{
	if (symbols->gnu_hash)
		return find_by_gnu_hash(symbols, query);
	return symbols->old_hash ? find_by_old_hash(symbols, query) : NULL;
}

ElfW(Sym) * hs_symbols_find(const struct hs_dynamic_symbols *symbols, const char *name,
                            const char *version)
{
	return find(symbols, &(struct query){ .name = name, .version = version });
}

size_t hs_symbols_import_limit(const struct hs_dynamic_symbols *symbols)
{
	if (symbols->gnu_hash)
		return ((const struct gnu_hash *)symbols->gnu_hash)->first_hashed;
	return symbols->old_hash ? symbols->old_hash[1] : 0;
}

const ElfW(Sym) * hs_symbols_find_import(const struct hs_dynamic_symbols *symbols, const char *name)
{
	/* GNU's table leaves out the imports, but for those whose address an executable takes. */
	const struct query query = { .name = name, .wants_import = true };
	size_t limit = symbols->gnu_hash ? hs_symbols_import_limit(symbols) : 0;
	for (uint32_t index = 1; index < limit; index++) {
		if (symbols->strings[symbols->table[index].st_name] == *name &&
		    answers(symbols, index, &query))
			return &symbols->table[index];
	}
	return find(symbols, &query);
}

void *hs_symbols_address_of(const struct hs_dynamic_symbols *symbols, const ElfW(Sym) * symbol)
{
	if (!symbol)
		return NULL;
	void *address = (void *)(symbols->module->l_addr + symbol->st_value);
	if (ELF64_ST_TYPE(symbol->st_info) != STT_GNU_IFUNC)
		return address;
	void *(*resolve)(uint64_t capabilities, const void *more) = address;
	return resolve(hs_resolver_hwcap, NULL);
}

struct hs_definition hs_find_definition(const struct link_map *first, const struct link_map *end,
                                        const char *name, const char *version)
{
	for (const struct link_map *module = first; module && module != end;
	     module = module->l_next) {
		const struct hs_dynamic_symbols symbols = hs_symbols_of(module);
		const ElfW(Sym) *symbol = hs_symbols_find(&symbols, name, version);
		if (symbol)
			return (struct hs_definition){ hs_symbols_address_of(&symbols, symbol),
				                       module };
	}
	return (struct hs_definition){ 0 };
}
