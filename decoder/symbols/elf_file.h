/* decoder/symbols/elf_file.h: the sections of a 64-bit little-endian ELF file, through libelf. */
#pragma once

#include <gelf.h>

#include "common/identity.h"
#include "decoder/symbols/bytes.h"
#include "decoder/symbols/range_index.h"

struct hs_elf_section {
	const char *name;
	Elf_Scn *handle;
	GElf_Shdr header;
	uint8_t *inflated;
};

struct hs_elf_file {
	char *path;
	Elf *elf;
	void *image;                               /* Owned, if the file is in memory. */
	HS_VECTOR(struct hs_elf_section) sections; /* Those that have contents. */
	struct hs_range_index code;
	struct hs_build_id build_id;
	bool damaged; /* Some of its sections could not be listed. */
};

/* Maps the open file; the caller may then close `fd`. NULL if it is no such ELF file. */
struct hs_elf_file *hs_elf_file_open(int fd, const char *path);

/* The same for a path that may name anything. */
struct hs_elf_file *hs_elf_file_open_path(const char *path);

/* The small ELF file of symbols that some distributions compress into .gnu_debugdata, or NULL. */
struct hs_elf_file *hs_elf_file_open_mini_debug_info(struct hs_elf_file *file);

/* Takes NULL. */
void hs_elf_file_close(struct hs_elf_file *file);

/* NULL if there is none. ".debug_x" also finds ".zdebug_x". */
struct hs_elf_section *hs_elf_file_section(const struct hs_elf_file *file, const char *name);

/* Of its contents, without decompressing them. */
uint64_t hs_elf_section_size(const struct hs_elf_section *section);

/* Decompressed, and valid until the file is closed. `failed` if `section` is NULL or damaged. */
struct hs_bytes hs_elf_section_contents(struct hs_elf_section *section);

/* Tells real functions from those that the linker discarded, which keep a made-up address. */
bool hs_elf_file_has_code_at(struct hs_elf_file *file, uint64_t address);

/*
 * From .debug_sup: the path of the file's supplement, empty if it is one itself, and the checksum
 * that both share. NULL if there is no such section.
 */
const char *hs_elf_file_supplement_record(struct hs_elf_file *file, struct hs_bytes *checksum);

enum {
	HS_BUILD_ID_TEXT_BYTES = 2 * HS_BUILD_ID_MAX_BYTES + 1
};

/* Lower-case hex. Returns `text`. */
char *hs_build_id_format(const struct hs_build_id *id, char text[HS_BUILD_ID_TEXT_BYTES]);
