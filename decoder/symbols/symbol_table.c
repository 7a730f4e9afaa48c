#include "decoder/symbols/symbol_table.h"

#include <limits.h>

#include "decoder/symbols/demangle.h"

static bool is_wanted(const GElf_Sym *symbol, enum hs_symbol_type type)
{
	if (symbol->st_shndx == SHN_UNDEF || symbol->st_shndx == SHN_ABS || symbol->st_size == 0)
		return false;
	unsigned found = GELF_ST_TYPE(symbol->st_info);
	return type == HS_SYMBOL_VARIABLE ? found == STT_OBJECT
	                                  : found == STT_FUNC || found == STT_GNU_IFUNC;
}

bool hs_symbol_table_add_file(struct hs_symbol_table *table, struct hs_elf_file *file,
                              enum hs_symbol_type type)
{
	if (!file)
		return true;
	const struct hs_elf_section *section = hs_elf_file_section(file, ".symtab");
	if (!section)
		section = hs_elf_file_section(file, ".dynsym");
	if (!section)
		return true;

	Elf_Data *data = elf_getdata(section->handle, NULL);
	bool intact = data && data->d_type == ELF_T_SYM;
	GElf_Sym symbol;
	for (int i = 0; data && i < INT_MAX && gelf_getsym(data, i, &symbol); i++) {
		if (!is_wanted(&symbol, type))
			continue;
		const char *name = elf_strptr(file->elf, section->header.sh_link, symbol.st_name);
		intact &= name != NULL;
		if (!name || !*name)
			continue;
		hs_range_index_add(&table->by_address, symbol.st_value,
		                   symbol.st_value + symbol.st_size, table->symbols.count);
		hs_vector_push(
			&table->symbols,
			{ .mangled = name, .local = GELF_ST_BIND(symbol.st_info) == STB_LOCAL });
	}
	return intact;
}

/* Prefers "strdup" to "__strdup" and "__GI___strdup", whatever the order of the tables. */
static bool is_better_alias(const struct hs_elf_symbol *a, const struct hs_elf_symbol *b)
{
	if (a->local != b->local)
		return b->local;
	size_t a_underscores = strspn(a->mangled, "_");
	size_t b_underscores = strspn(b->mangled, "_");
	if (a_underscores != b_underscores)
		return a_underscores < b_underscores;
	size_t a_length = strcspn(a->mangled, "@");
	size_t b_length = strcspn(b->mangled, "@");
	return a_length != b_length ? a_length < b_length : strcmp(a->mangled, b->mangled) < 0;
}

const char *hs_symbol_table_find(struct hs_symbol_table *table, struct hs_string_pool *pool,
                                 uint64_t address, struct hs_range *extent)
{
	const struct hs_range *best = hs_range_index_find(&table->by_address, address, NULL);
	if (!best)
		return NULL;

	struct hs_elf_symbol *symbols = table->symbols.items;
	for (const struct hs_range *alias = best;
	     (alias = hs_range_index_find(&table->by_address, address, alias)) &&
	     alias->start == best->start;) {
		if (is_better_alias(&symbols[alias->value], &symbols[best->value]))
			best = alias;
	}
	if (extent)
		*extent = *best;

	struct hs_elf_symbol *symbol = &symbols[best->value];
	if (!symbol->name)
		symbol->name = hs_demangle(pool, symbol->mangled);
	return symbol->name;
}

void hs_symbol_table_free(struct hs_symbol_table *table)
{
	hs_vector_free(&table->symbols);
	hs_range_index_free(&table->by_address);
}
