/* decoder/symbols/dwarf/file.h: libdwarf open on one file, and its entries' attributes. */
#pragma once

#include "decoder/base/string_pool.h"
#include "decoder/symbols/dwarf/compat.h"

enum {
	/* Of entries within entries. Bounds recursion; real code nests some tens deep. */
	HS_DWARF_MAX_DEPTH = 1024
};

/* What the DWARF files of one module share. */
struct hs_dwarf_context {
	struct hs_string_pool *strings;
	struct hs_elf_file *elf; /* The one with the line tables. */
	char *problem;           /* The first thing that could not be read, or NULL. */
};

/* Records `problem`, unless there is one already. Returns false. */
bool hs_dwarf_fail(struct hs_dwarf_context *context, const char *format, ...) HS_PRINTF(2, 3);

struct hs_dwarf_file {
	struct hs_dwarf_context *context;
	struct hs_dwarf_sections sections;
	Dwarf_Debug debug;
	Dwarf_Error error;
	struct hs_dwarf_file *supplement; /* Holds what dwz moved out of this file, or NULL. */
	struct hs_hash_map names;         /* An entry's offset to its pooled name. */
	struct hs_hash_map children;      /* An entry's offset to its struct hs_dwarf_offsets. */
};

struct hs_dwarf_offsets {
	size_t count;
	uint64_t items[];
};

/* The sections of `elf` that naming code needs; with `split`, their ".dwo" twins. */
struct hs_dwarf_sections hs_dwarf_sections_of(struct hs_elf_file *elf, bool split);

/* NULL on failure. The ELF file must stay open. */
struct hs_dwarf_file *hs_dwarf_file_open(struct hs_dwarf_context *context,
                                         const struct hs_dwarf_sections *sections);
/* Takes NULL. Leaves the supplement open. */
void hs_dwarf_file_close(struct hs_dwarf_file *file);

struct hs_bytes hs_dwarf_file_section(const struct hs_dwarf_file *file, const char *name);

/* Wraps each libdwarf call that was given `&file->error`: records a failure and releases it. */
bool hs_dwarf_ok(struct hs_dwarf_file *file, int status);

/* A debugging information entry. `handle` is NULL where there is none; any function takes that. */
struct hs_die {
	struct hs_dwarf_file *file;
	Dwarf_Die handle;
};

void hs_die_release(struct hs_die *die);
#define hs_auto_die __attribute__((cleanup(hs_die_release)))

/* The root of the file's next unit, and the id that ties a split unit to its skeleton, or 0. */
struct hs_die hs_dwarf_file_next_unit(struct hs_dwarf_file *file, uint64_t *split_id);

struct hs_die hs_die_at(struct hs_dwarf_file *file, uint64_t offset);
struct hs_die hs_die_first_child(struct hs_die parent);
/* Releases `*die` and puts its next sibling there. */
void hs_die_advance(struct hs_die *die);

#define hs_die_for_each_child(child, parent)                                               \
	for (hs_auto_die struct hs_die child = hs_die_first_child(parent); (child).handle; \
	     hs_die_advance(&(child)))

uint64_t hs_die_offset(struct hs_die die);
unsigned hs_die_tag(struct hs_die die);

/* An attribute's number, whether a constant, an address, an index or a section offset. */
struct hs_dwarf_number {
	unsigned form; /* 0: the attribute is absent or unreadable. */
	uint64_t value;
};

struct hs_dwarf_number hs_die_number(struct hs_die die, unsigned attribute);
/* NULL if absent. Lives as long as the ELF file. */
const char *hs_die_string(struct hs_die die, unsigned attribute);
struct hs_bytes hs_die_expression(struct hs_die die, unsigned attribute);
struct hs_die hs_die_follow(struct hs_die die, unsigned attribute);

/* The entry that `die` is an instance or the definition of. */
struct hs_die hs_die_origin(struct hs_die die);

bool hs_dwarf_form_is_address_index(unsigned form);
