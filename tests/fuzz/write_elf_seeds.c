/*
 * write_elf_seeds FOLDER: the small library that is built beside this program, as a seed, and
 * copies of it that each have an endless number at another place in their entries.
 *
 * libdwarf returns from such a number without freeing the entry that it was reading, so these
 * copies leak unless closing the file frees all that libdwarf has allocated.
 */
#include "decoder/base/memory.h"
#include "decoder/symbols/elf_file.h"

enum {
	/* In LEB128 a byte with its top bit set is not the last, and 64 bits take ten at most. */
	ENDLESS_NUMBER_BYTES = 32
};

static bool write_seed(const char *folder, const char *name, struct hs_bytes contents)
{
	hs_auto_free char *path = hs_format("%s/%s", folder, name);
	hs_auto_fclose FILE *file = fopen(path, "we");
	return file && fwrite(contents.data, contents.size, 1, file) == 1 && fflush(file) == 0;
}

static bool write_damaged_seeds(const char *folder, struct hs_bytes library,
                                const GElf_Shdr *entries)
{
	hs_auto_free uint8_t *copy = hs_alloc(library.size, 1);
	const struct hs_bytes damaged = { .data = copy, .size = library.size };
	for (size_t at = 0; at < entries->sh_size; at++) {
		memcpy(copy, library.data, library.size);
		memset(copy + entries->sh_offset + at, 0xff,
		       HS_MIN((size_t)ENDLESS_NUMBER_BYTES, entries->sh_size - at));
		hs_auto_free char *name = hs_format("endless-number-at-%zu", at);
		if (!write_seed(folder, name, damaged))
			return false;
	}
	return true;
}

int main(int argc, char **argv)
{
	struct hs_elf_file *file = argc == 2 ? hs_elf_file_open_path(HS_SEED_LIBRARY) : NULL;
	if (!file)
		return 2;

	struct hs_bytes library = { 0 };
	library.data = (const uint8_t *)elf_rawfile(file->elf, &library.size);
	const struct hs_elf_section *entries = hs_elf_file_section(file, ".debug_info");
	const bool written = entries && write_seed(argv[1], "library", library) &&
	                     write_damaged_seeds(argv[1], library, &entries->header);
	hs_elf_file_close(file);
	return written ? 0 : 1;
}
