#include "preload/modules/redirect.h"

#include <string.h>

#include "preload/base/arch.h"
#include "preload/base/libc.h"
#include "preload/modules/loader.h"

/* Pages that have been made writable for a moment. */
struct window {
	struct hs_address_range pages; /* Empty if they were writable anyway. */
	int protection;
};

static int protection_of(const ElfW(Phdr) * header)
{
	return (header->p_flags & PF_R ? PROT_READ : 0) |
	       (header->p_flags & PF_W ? PROT_WRITE : 0) | (header->p_flags & PF_X ? PROT_EXEC : 0);
}

/* The loader makes the whole pages of RELRO read-only once it has bound a module's references. */
static bool open_window(struct window *window, const struct link_map *module, const void *place,
                        bool is_relocated)
{
	const struct dl_phdr_info info = hs_loader_describe(module);
	*window = (struct window){ .protection = PROT_WRITE };

	for (const ElfW(Phdr) *header = info.dlpi_phdr; header < info.dlpi_phdr + info.dlpi_phnum;
	     header++) {
		bool is_relro = header->p_type == PT_GNU_RELRO && is_relocated;
		uint64_t start = hs_align_down(info.dlpi_addr + header->p_vaddr, HS_PAGE_BYTES);
		uint64_t end = info.dlpi_addr + header->p_vaddr + header->p_memsz;
		end = is_relro ? hs_align_down(end, HS_PAGE_BYTES)
		               : hs_align_up(end, HS_PAGE_BYTES);
		const struct hs_address_range pages = { start, end - start };
		if (hs_range_holds(pages, (uintptr_t)place) &&
		    (is_relro || (header->p_type == PT_LOAD && !(header->p_flags & PF_W))))
			*window = (struct window){ pages,
				                   is_relro ? PROT_READ : protection_of(header) };
	}
	return !window->pages.size ||
	       hs_syscall(SYS_mprotect, window->pages.start, window->pages.size,
	                  window->protection | PROT_WRITE) == 0;
}

static void close_window(const struct window *window)
{
	if (window->pages.size)
		hs_syscall(SYS_mprotect, window->pages.start, window->pages.size,
		           window->protection);
}

bool hs_redirect(const struct link_map *module, struct hs_redirection *redirections, size_t count)
{
	const struct hs_dynamic_symbols symbols = hs_symbols_of(module);
	struct window window;
	bool is_open = false;

	for (struct hs_redirection *each = redirections; each < redirections + count; each++) {
		ElfW(Sym) *symbol = each->real ? NULL : hs_symbols_find(&symbols, each->name, NULL);
		if (!symbol || ELF64_ST_TYPE(symbol->st_info) != STT_FUNC)
			continue;
		if (!is_open && !(is_open = open_window(&window, module, symbol, false)))
			return false;
		each->module = hs_loader_extent_of(module);
		each->real = hs_symbols_address_of(&symbols, symbol);
		/* The loader passes over a symbol whose value is 0. */
		__atomic_store_n(&symbol->st_value,
		                 each->hook ? (uintptr_t)each->hook - module->l_addr : 0,
		                 __ATOMIC_RELEASE);
	}
	if (is_open)
		close_window(&window);
	return is_open;
}

static void redirect_reference(const struct hs_dynamic_symbols *symbols,
                               const ElfW(Rela) * relocation,
                               const struct hs_redirection *redirections, size_t count)
{
	const ElfW(Sym) *symbol = &symbols->table[ELF64_R_SYM(relocation->r_info)];
	void **slot = (void **)(symbols->module->l_addr + relocation->r_offset);
	const unsigned type = ELF64_R_TYPE(relocation->r_info);
	if (type != HS_RELOCATION_GOT && type != HS_RELOCATION_PLT && type != HS_RELOCATION_POINTER)
		return;

	for (const struct hs_redirection *each = redirections; each < redirections + count;
	     each++) {
		struct window window;
		/* Allocators give one function several names. */
		if (each->real && *slot == each->real &&
		    strcmp(symbols->strings + symbol->st_name, each->name) == 0 &&
		    open_window(&window, symbols->module, slot, true)) {
			*slot = each->hook;
			close_window(&window);
		}
	}
}

void hs_redirect_bound_references(const struct hs_redirection *redirections, size_t count)
{
	for (const struct link_map *module = hs_first_module(); module; module = module->l_next) {
		const struct hs_dynamic_symbols symbols = hs_symbols_of(module);
		for (size_t table = 0; table < HS_COUNT_OF(symbols.relocations); table++) {
			const struct hs_relocations relocations = symbols.relocations[table];
			for (size_t i = 0; i < relocations.count; i++)
				redirect_reference(&symbols, &relocations.items[i], redirections,
				                   count);
		}
	}
}

void hs_redirect_forget(struct hs_address_range module, struct hs_redirection *redirections,
                        size_t count)
{
	for (struct hs_redirection *each = redirections; each < redirections + count; each++) {
		if (hs_range_holds(module, (uintptr_t)each->real))
			each->real = NULL;
	}
}
