/* decoder/symbols/symbol_table.h: the ELF symbols of one type, by the addresses that they cover. */
#pragma once

#include "decoder/base/string_pool.h"
#include "decoder/symbols/elf_file.h"

struct hs_elf_symbol {
	const char *mangled; /* In the file. */
	const char *name;    /* Pooled, once it has been asked for. */
	bool local;
};

/* All zeroes is empty. It must not outlive the files that were added. */
struct hs_symbol_table {
	HS_VECTOR(struct hs_elf_symbol) symbols;
	struct hs_range_index by_address;
};

enum hs_symbol_type {
	HS_SYMBOL_FUNCTION,
	HS_SYMBOL_VARIABLE, /* Not thread-local ones. */
};

/* Adds the file's .symtab, or else its .dynsym. `file` may be NULL. False if that is damaged. */
bool hs_symbol_table_add_file(struct hs_symbol_table *table, struct hs_elf_file *file,
                              enum hs_symbol_type type);

/*
 * The demangled name of the symbol that covers `address`, or NULL: the nearest symbol before an
 * address is often another function. Of aliases, gives the one that callers would write.
 * `extent` may be NULL.
 */
const char *hs_symbol_table_find(struct hs_symbol_table *table, struct hs_string_pool *pool,
                                 uint64_t address, struct hs_range *extent);

void hs_symbol_table_free(struct hs_symbol_table *table);
