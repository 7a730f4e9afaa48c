/*
 * decoder/symbols/dwarf/compat.h: all that differs between libdwarf 20210528 and later ones.
 *
 * libdwarf is handed sections, not files. So it reads only the mapping that was checksummed, never
 * follows a link to another file, and needs no decompressor of its own.
 */
#pragma once

#ifdef HS_LIBDWARF_IN_SUBDIRECTORY
#include <libdwarf/dwarf.h>
#include <libdwarf/libdwarf.h>
#else
#include <dwarf.h>
#include <libdwarf.h>
#endif

#include "decoder/symbols/elf_file.h"

enum {
	HS_DWARF_MAX_SECTIONS = 12
};

/* An ELF section, or a slice of it. */
struct hs_dwarf_section {
	const char *name;
	struct hs_elf_section *source;
	uint64_t offset;
	uint64_t size;
};

/* Must stay in place while libdwarf is open on it. */
struct hs_dwarf_sections {
	struct hs_dwarf_section items[HS_DWARF_MAX_SECTIONS];
	size_t count;
	void *interface;
};

/* `failed` if the section is damaged. */
struct hs_bytes hs_dwarf_section_contents(const struct hs_dwarf_section *section);

/* NULL on failure. Either way the caller owes hs_libdwarf_close(). */
Dwarf_Debug hs_libdwarf_open(struct hs_dwarf_sections *sections);
void hs_libdwarf_close(struct hs_dwarf_sections *sections, Dwarf_Debug debug);
