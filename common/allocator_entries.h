/*
 * common/allocator_entries.h: recognising an allocator's functions among a module's symbols.
 *
 * The library does this for the modules that it can read. `heapscribe attach` does it for the
 * executable, whose debug file the process itself may be unable to reach.
 */
#pragma once

#include <elf.h>

#include "common/function.h"

enum hs_entry_shape {
	HS_ENTRY_ALLOCATES,
	HS_ENTRY_NEW,    /* It allocates, and may call the program's new-handler. */
	HS_ENTRY_STORES, /* As posix_memalign: the block goes where its first argument points. */
	HS_ENTRY_COPIES, /* As strdup. */
	HS_ENTRY_RESIZES,
	HS_ENTRY_RESIZES_IN_PLACE, /* xallocx */
	HS_ENTRY_FREES,
	/* Only entries call it, so any other call shows that one was inlined into its caller. */
	HS_ENTRY_SLOW_PATH,
	HS_ENTRY_MAPS, /* It maps memory for the allocator. Only its extent matters. */
	HS_ENTRY_EXITS,
};

struct hs_entry_kind {
	const char *name; /* Without the allocator's prefix. */
	enum hs_entry_shape shape;
	enum hs_function function;
	/* A letter for each argument: p the block, s a size, n a count of that size, - any other.
	 */
	const char *arguments;
};

/* Of several names for one function, the one that comes first here describes it best. */
const struct hs_entry_kind *hs_entry_kind(uint32_t index);

enum {
	HS_MAX_FOUND_ENTRIES = 256
};

struct hs_found_entries {
	bool is_known;      /* jemalloc, tcmalloc or mimalloc. */
	bool has_operators; /* Its operators new and delete are among the items. */
	/* No block comes from it before its slow path has run, which holds for mimalloc alone. */
	bool starts_slowly;
	uint32_t count;
	struct hs_found_entry {
		uint64_t value; /* As in the file: add the bias. */
		uint64_t size;
		uint32_t kind;
	} items[HS_MAX_FOUND_ENTRIES];
};

/* The strings end with a NUL. */
struct hs_symbol_list {
	const Elf64_Sym *items;
	size_t count;
	const char *strings;
	size_t string_bytes;
};

enum hs_module_duty {
	HS_PROVIDES_MALLOC = 1,    /* The loader would find malloc in this module. */
	HS_PROVIDES_OPERATORS = 2, /* It is the C++ runtime. */
};

/* A name such as tc_free counts only where other names prove that the allocator is there. */
void hs_entries_find(struct hs_found_entries *found, const struct hs_symbol_list *symbols,
                     unsigned duties);
