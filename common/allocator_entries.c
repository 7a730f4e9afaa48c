#include "common/allocator_entries.h"

#include <string.h>

enum group {
	STANDARD, /* Each allocator has these under its own prefix too. */
	OPERATOR,
	JEMALLOC,
	TCMALLOC,
	MIMALLOC,
	/* These have a private prefix, which need not be the public one. */
	INSIDE_JEMALLOC,
	INSIDE_MIMALLOC,
	INSIDE_TCMALLOC,
	CLONE, /* A part of a standard function that gcc has split off, to inline the rest. */
};

#define ROW(group, name, shape, function, arguments)                                             \
	{                                                                                        \
		{ name, HS_ENTRY_##shape, HS_FN_##function, arguments }, sizeof(name) - 1, group \
	}

/* clang-format off */
#define OPERATORS(letter, shape, function, arguments, more)                    \
	ROW(OPERATOR, "_Z" letter more, shape, function, arguments),           \
	ROW(OPERATOR, "_Z" letter more "St11align_val_t", shape, function, arguments)
#define OPERATOR_FORMS(letter, shape, function, arguments)                     \
	OPERATORS(letter, shape, function, arguments, ""),                     \
	ROW(OPERATOR, "_Z" letter "RKSt9nothrow_t", shape, function, arguments), \
	ROW(OPERATOR, "_Z" letter "St11align_val_tRKSt9nothrow_t", shape, function, arguments)
#define TCMALLOC_FORMS(name, shape, function, arguments)                       \
	ROW(TCMALLOC, name, shape, function, arguments),                       \
	ROW(TCMALLOC, name "_nothrow", shape, function, arguments),            \
	ROW(TCMALLOC, name "_aligned", shape, function, arguments),            \
	ROW(TCMALLOC, name "_aligned_nothrow", shape, function, arguments)
/* mimalloc has most functions for the default heap, and for one that is given first. */
#define WITH_HEAP(name, shape, function, arguments)                            \
	ROW(MIMALLOC, name, shape, function, arguments),                       \
	ROW(MIMALLOC, "heap_" name, shape, function, "-" arguments)
#define ALIGNED(name, shape, function, arguments)                              \
	WITH_HEAP(name "_aligned", shape, function, arguments),                \
	WITH_HEAP(name "_aligned_at", shape, function, arguments)

static const struct row {
	struct hs_entry_kind kind;
	size_t length;
	enum group group;
} rows[] = {
	ROW(STANDARD, "malloc", ALLOCATES, MALLOC, "s"),
	ROW(STANDARD, "free", FREES, FREE, "p"),
	ROW(STANDARD, "calloc", ALLOCATES, CALLOC, "ns"),
	ROW(STANDARD, "realloc", RESIZES, REALLOC, "ps"),
	ROW(STANDARD, "reallocarray", RESIZES, REALLOCARRAY, "pns"),
	ROW(STANDARD, "aligned_alloc", ALLOCATES, ALIGNED_ALLOC, "-s"),
	ROW(STANDARD, "memalign", ALLOCATES, MEMALIGN, "-s"),
	ROW(STANDARD, "posix_memalign", STORES, POSIX_MEMALIGN, "--s"),
	ROW(STANDARD, "valloc", ALLOCATES, VALLOC, "s"),
	ROW(STANDARD, "pvalloc", ALLOCATES, PVALLOC, "s"),
	ROW(STANDARD, "cfree", FREES, FREE, "p"),
	ROW(STANDARD, "free_sized", FREES, FREE, "p"),
	ROW(STANDARD, "free_aligned_sized", FREES, FREE, "p"),

	OPERATOR_FORMS("nwm", NEW, NEW, "s"),
	OPERATOR_FORMS("nam", NEW, NEW_ARRAY, "s"),
	OPERATOR_FORMS("dlPv", FREES, DELETE, "p"),
	OPERATOR_FORMS("daPv", FREES, DELETE_ARRAY, "p"),
	OPERATORS("dlPv", FREES, DELETE, "p", "m"),
	OPERATORS("daPv", FREES, DELETE_ARRAY, "p", "m"),

	ROW(JEMALLOC, "mallocx", ALLOCATES, MALLOCX, "s"),
	ROW(JEMALLOC, "rallocx", RESIZES, RALLOCX, "ps"),
	ROW(JEMALLOC, "xallocx", RESIZES_IN_PLACE, XALLOCX, "ps"),
	ROW(JEMALLOC, "dallocx", FREES, DALLOCX, "p"),
	ROW(JEMALLOC, "sdallocx", FREES, DALLOCX, "p"),
	/* Redis's copy has these, which also tell the usable size. */
	ROW(JEMALLOC, "malloc_with_usize", ALLOCATES, MALLOC, "s"),
	ROW(JEMALLOC, "calloc_with_usize", ALLOCATES, CALLOC, "ns"),
	ROW(JEMALLOC, "realloc_with_usize", RESIZES, REALLOC, "ps"),
	ROW(JEMALLOC, "free_with_usize", FREES, FREE, "p"),

	TCMALLOC_FORMS("new", NEW, NEW, "s"),
	TCMALLOC_FORMS("newarray", NEW, NEW_ARRAY, "s"),
	TCMALLOC_FORMS("delete", FREES, DELETE, "p"),
	TCMALLOC_FORMS("deletearray", FREES, DELETE_ARRAY, "p"),
	ROW(TCMALLOC, "delete_sized", FREES, DELETE, "p"),
	ROW(TCMALLOC, "delete_sized_aligned", FREES, DELETE, "p"),
	ROW(TCMALLOC, "deletearray_sized", FREES, DELETE_ARRAY, "p"),
	ROW(TCMALLOC, "deletearray_sized_aligned", FREES, DELETE_ARRAY, "p"),
	ROW(TCMALLOC, "malloc_skip_new_handler", ALLOCATES, MALLOC, "s"),

	ROW(MIMALLOC, "heap_malloc", ALLOCATES, MALLOC, "-s"),
	ROW(MIMALLOC, "heap_calloc", ALLOCATES, CALLOC, "-ns"),
	ROW(MIMALLOC, "heap_realloc", RESIZES, REALLOC, "-ps"),
	WITH_HEAP("malloc_small", ALLOCATES, MALLOC, "s"),
	WITH_HEAP("mallocn", ALLOCATES, MALLOC, "ns"),
	WITH_HEAP("zalloc", ALLOCATES, CALLOC, "s"),
	ROW(MIMALLOC, "zalloc_small", ALLOCATES, CALLOC, "s"),
	WITH_HEAP("reallocn", RESIZES, REALLOC, "pns"),
	WITH_HEAP("reallocf", RESIZES, REALLOC, "ps"),
	WITH_HEAP("rezalloc", RESIZES, REALLOC, "ps"),
	WITH_HEAP("recalloc", RESIZES, REALLOC, "pns"),
	WITH_HEAP("strdup", COPIES, MALLOC, ""),
	WITH_HEAP("strndup", COPIES, MALLOC, ""),
	ALIGNED("malloc", ALLOCATES, MEMALIGN, "s"),
	ALIGNED("zalloc", ALLOCATES, MEMALIGN, "s"),
	ALIGNED("calloc", ALLOCATES, MEMALIGN, "ns"),
	ALIGNED("realloc", RESIZES, REALLOC, "ps"),
	ALIGNED("rezalloc", RESIZES, REALLOC, "ps"),
	ALIGNED("recalloc", RESIZES, REALLOC, "pns"),
	/* What these give is released with mi_free. */
	ROW(MIMALLOC, "new", NEW, MALLOC, "s"),
	ROW(MIMALLOC, "new_n", NEW, MALLOC, "ns"),
	ROW(MIMALLOC, "new_nothrow", NEW, MALLOC, "s"),
	ROW(MIMALLOC, "new_aligned", NEW, MEMALIGN, "s"),
	ROW(MIMALLOC, "new_aligned_nothrow", NEW, MEMALIGN, "s"),
	ROW(MIMALLOC, "heap_alloc_new", NEW, MALLOC, "-s"),
	ROW(MIMALLOC, "heap_alloc_new_n", NEW, MALLOC, "-ns"),
	ROW(MIMALLOC, "new_realloc", RESIZES, REALLOC, "ps"),
	ROW(MIMALLOC, "new_reallocn", RESIZES, REALLOC, "pns"),
	ROW(MIMALLOC, "free_size", FREES, FREE, "p"),
	ROW(MIMALLOC, "free_size_aligned", FREES, FREE, "p"),
	ROW(MIMALLOC, "free_aligned", FREES, FREE, "p"),

	ROW(INSIDE_JEMALLOC, "malloc_default", SLOW_PATH, MALLOC, ""),
	ROW(INSIDE_JEMALLOC, "free_default", SLOW_PATH, FREE, ""),
	ROW(INSIDE_JEMALLOC, "sdallocx_default", SLOW_PATH, FREE, ""),
	ROW(INSIDE_JEMALLOC, "pages_boot", MAPS, MMAP, ""),
	ROW(INSIDE_JEMALLOC, "pages_map", MAPS, MMAP, ""),
	ROW(INSIDE_JEMALLOC, "pages_unmap", MAPS, MMAP, ""),
	ROW(INSIDE_JEMALLOC, "pages_commit_impl", MAPS, MMAP, ""),
	ROW(INSIDE_MIMALLOC, "_mi_malloc_generic", SLOW_PATH, MALLOC, ""),
	ROW(INSIDE_MIMALLOC, "unix_mmap", MAPS, MMAP, ""),
	ROW(INSIDE_MIMALLOC, "unix_mmapx", MAPS, MMAP, ""),
	ROW(INSIDE_MIMALLOC, "unix_mmap_prim", MAPS, MMAP, ""),
	ROW(INSIDE_MIMALLOC, "_mi_prim_alloc", MAPS, MMAP, ""),
	ROW(INSIDE_MIMALLOC, "_mi_prim_free", MAPS, MMAP, ""),
	ROW(INSIDE_TCMALLOC, "_ZN8tcmalloc24allocate_full_malloc_oomEm", SLOW_PATH, MALLOC, ""),
	ROW(INSIDE_TCMALLOC, "_ZN16MmapSysAllocator5AllocEmPmm", MAPS, MMAP, ""),
	ROW(CLONE, "a part of malloc", SLOW_PATH, MALLOC, ""),
};
/* clang-format on */

enum {
	CLONE_ROW = HS_COUNT_OF(rows) - 1,
	MAX_JEMALLOCS = 4,
};

const struct hs_entry_kind *hs_entry_kind(uint32_t index)
{
	return index < HS_COUNT_OF(rows) ? &rows[index].kind : NULL;
}

/* Not NUL-terminated. */
struct word {
	const char *text;
	size_t length;
};

#define WORD(literal) ((struct word){ literal, sizeof(literal) - 1 })

static bool ends_with(struct word word, struct word end)
{
	return word.length >= end.length &&
	       memcmp(word.text + word.length - end.length, end.text, end.length) == 0;
}

static bool is_same(struct word a, struct word b)
{
	return a.length == b.length && ends_with(a, b);
}

static bool starts_with(const char *text, const char *start)
{
	return strncmp(text, start, strlen(start)) == 0;
}

/*
 * The name of a function, up to what a compiler adds after a dot. It is empty for other symbols,
 * and for nearly all mangled names, of which a large program has a million.
 */
static struct word name_of(const struct hs_symbol_list *symbols, const Elf64_Sym *symbol)
{
	if (ELF64_ST_TYPE(symbol->st_info) != STT_FUNC || symbol->st_shndx == SHN_UNDEF ||
	    !symbol->st_size || symbol->st_name >= symbols->string_bytes)
		return WORD("");
	const char *name = symbols->strings + symbol->st_name;
	bool is_mangled = name[0] == '_' && (name[1] == 'Z' || name[1] == 'R');
	if (is_mangled && name[2] != 'n' && name[2] != 'd' && !starts_with(name, "_ZL9handleOOM") &&
	    !starts_with(name, "_ZN8tcmalloc24") && !starts_with(name, "_ZN16Mmap"))
		return WORD("");
	return (struct word){ name, strcspn(name, ".@") };
}

/* Which allocators a module has. */
struct evidence {
	unsigned duties;
	bool has_tcmalloc;
	bool has_mimalloc;
	bool has_jemallocs_operators;
	bool has_jemalloc;
	struct word jemalloc_prefixes[MAX_JEMALLOCS];
	size_t prefix_count;
};

static bool is_jemallocs_prefix(const struct evidence *evidence, struct word prefix)
{
	for (size_t i = 0; i < evidence->prefix_count; i++) {
		if (is_same(prefix, evidence->jemalloc_prefixes[i]))
			return true;
	}
	return false;
}

static void add_prefix(struct evidence *evidence, struct word prefix)
{
	if (evidence->prefix_count < MAX_JEMALLOCS && !is_jemallocs_prefix(evidence, prefix))
		evidence->jemalloc_prefixes[evidence->prefix_count++] = prefix;
	evidence->has_jemalloc = true;
}

static bool has_function(const struct hs_symbol_list *symbols, struct word prefix, struct word rest)
{
	for (size_t i = 0; i < symbols->count; i++) {
		const struct word name = name_of(symbols, &symbols->items[i]);
		if (name.length == prefix.length + rest.length && ends_with(name, rest) &&
		    memcmp(name.text, prefix.text, prefix.length) == 0)
			return true;
	}
	return false;
}

static void look_for_jemalloc(struct evidence *evidence, const struct hs_symbol_list *symbols,
                              struct word name)
{
	if (ends_with(name, WORD("mallocx"))) {
		const struct word prefix = { name.text, name.length - strlen("mallocx") };
		if (has_function(symbols, prefix, WORD("sdallocx")) ||
		    has_function(symbols, prefix, WORD("dallocx")))
			add_prefix(evidence, prefix);
	}
	/* The linker may have dropped the functions that only jemalloc has. */
	if (is_same(name, WORD("_rjem_je_malloc_default")) || is_same(name, WORD("_rjem_malloc")))
		add_prefix(evidence, WORD("_rjem_"));
	if (is_same(name, WORD("je_malloc_default")) || is_same(name, WORD("je_malloc")))
		add_prefix(evidence, WORD("je_"));
	evidence->has_jemalloc |= is_same(name, WORD("malloc_init_hard"));
	evidence->has_jemallocs_operators |= is_same(name, WORD("_ZL9handleOOMmb"));
}

static struct evidence gather_evidence(const struct hs_symbol_list *symbols, unsigned duties)
{
	struct evidence evidence = { .duties = duties };
	for (size_t i = 0; i < symbols->count; i++) {
		const struct word name = name_of(symbols, &symbols->items[i]);
		if (!name.length)
			continue;
		look_for_jemalloc(&evidence, symbols, name);
		evidence.has_tcmalloc |= is_same(name, WORD("tc_malloc_skip_new_handler")) ||
		                         is_same(name, WORD("tc_newarray"));
		evidence.has_mimalloc |= is_same(name, WORD("_mi_malloc_generic")) ||
		                         is_same(name, WORD("mi_malloc_aligned"));
	}
	return evidence;
}

static bool is_known(const struct evidence *evidence)
{
	return evidence->has_jemalloc || evidence->has_tcmalloc || evidence->has_mimalloc;
}

/*
 * Those beside a malloc may bypass it. Others are the program's own, and hand out blocks, or parts
 * of blocks, that they have from a malloc elsewhere.
 */
static bool takes_operators(const struct evidence *evidence)
{
	return evidence->duties || evidence->has_jemallocs_operators;
}

static bool is_wanted(const struct evidence *evidence, enum group group, struct word prefix)
{
	bool is_jemallocs = is_jemallocs_prefix(evidence, prefix);
	bool is_tcmallocs = evidence->has_tcmalloc && is_same(prefix, WORD("tc_"));
	bool is_mimallocs = evidence->has_mimalloc && is_same(prefix, WORD("mi_"));
	bool is_plain = !prefix.length && evidence->duties & HS_PROVIDES_MALLOC;

	switch (group) {
	case STANDARD:
		return is_plain || is_jemallocs || is_tcmallocs || is_mimallocs;
	case OPERATOR:
		return !prefix.length && takes_operators(evidence);
	case JEMALLOC:
		return is_jemallocs || (is_plain && evidence->has_jemalloc);
	case TCMALLOC:
		return is_tcmallocs;
	case MIMALLOC:
		return is_mimallocs;
	case INSIDE_JEMALLOC:
		return evidence->has_jemalloc &&
		       (!prefix.length || ends_with(prefix, WORD("je_")) ||
		        is_same(prefix, WORD("os_")) || is_jemallocs);
	case INSIDE_MIMALLOC:
		return evidence->has_mimalloc && (!prefix.length || is_mimallocs);
	case INSIDE_TCMALLOC:
		return evidence->has_tcmalloc;
	default:
		return false;
	}
}

/* The index of the row for a name, or the number of rows. */
static uint32_t row_of(const struct evidence *evidence, struct word name)
{
	uint32_t index = 0;
	for (; index < HS_COUNT_OF(rows); index++) {
		const struct word end = { rows[index].kind.name, rows[index].length };
		if (ends_with(name, end) &&
		    is_wanted(evidence, rows[index].group,
		              (struct word){ name.text, name.length - end.length }))
			break;
	}
	if (index == HS_COUNT_OF(rows))
		return index;

	/* Link-time optimisation renames a whole function. Any other ending marks a part of one. */
	const char *ending = name.text + name.length;
	bool is_whole = *ending != '.' || starts_with(ending, ".llvm.") ||
	                starts_with(ending, ".lto_priv.");
	enum hs_entry_shape shape = rows[index].kind.shape;
	if (shape == HS_ENTRY_MAPS)
		return index;
	if (strstr(ending, ".cold"))
		return HS_COUNT_OF(rows);
	if (is_whole || shape == HS_ENTRY_SLOW_PATH)
		return index;
	/* The known allocators call parts of their own entries from anywhere. */
	return is_known(evidence) || rows[index].group != STANDARD ? HS_COUNT_OF(rows) : CLONE_ROW;
}

void hs_entries_find(struct hs_found_entries *found, const struct hs_symbol_list *symbols,
                     unsigned duties)
{
	const struct evidence evidence = gather_evidence(symbols, duties);
	found->is_known = is_known(&evidence);
	found->has_operators = false;
	found->starts_slowly =
		evidence.has_mimalloc && !evidence.has_jemalloc && !evidence.has_tcmalloc;
	found->count = 0;

	for (size_t i = 0; (duties || found->is_known) && i < symbols->count; i++) {
		const Elf64_Sym *symbol = &symbols->items[i];
		const struct word name = name_of(symbols, symbol);
		uint32_t index = name.length ? row_of(&evidence, name) : HS_COUNT_OF(rows);
		if (index == HS_COUNT_OF(rows) || found->count == HS_MAX_FOUND_ENTRIES)
			continue;
		found->has_operators |= rows[index].group == OPERATOR;
		found->items[found->count++] =
			(struct hs_found_entry){ symbol->st_value, symbol->st_size, index };
	}
}
