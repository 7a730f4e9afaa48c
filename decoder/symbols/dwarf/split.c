#include "decoder/symbols/dwarf/split.h"

/* A package's table of contents (DWARF 5, section 7.3.5.3). */
struct package_index {
	uint64_t version;
	uint64_t column_count;
	uint64_t slot_count;
	struct hs_bytes ids;
	struct hs_bytes rows;
	struct hs_bytes columns;
	struct hs_bytes offsets;
	struct hs_bytes sizes;
};

static bool read_index(struct package_index *index, struct hs_bytes bytes)
{
	index->version = hs_bytes_fixed(&bytes, 4);
	index->column_count = hs_bytes_fixed(&bytes, 4);
	uint64_t cell_count = index->column_count * hs_bytes_fixed(&bytes, 4);
	index->slot_count = hs_bytes_fixed(&bytes, 4);
	index->ids = hs_bytes_take(&bytes, index->slot_count * 8);
	index->rows = hs_bytes_take(&bytes, index->slot_count * 4);
	index->columns = hs_bytes_take(&bytes, index->column_count * 4);
	index->offsets = hs_bytes_take(&bytes, cell_count * 4);
	index->sizes = hs_bytes_take(&bytes, cell_count * 4);
	return !bytes.failed;
}

/* From 1; 0 if the package does not have the unit. */
static uint64_t find_row(struct package_index *index, uint64_t id)
{
	for (uint64_t slot = 0; slot < index->slot_count; slot++) {
		if (hs_bytes_item(&index->ids, slot, 8) == id)
			return hs_bytes_item(&index->rows, slot, 4);
	}
	return 0;
}

static const char *column_section(const struct package_index *index, uint64_t kind)
{
	switch (kind) {
	case DW_SECT_INFO:
		return ".debug_info.dwo";
	case DW_SECT_ABBREV:
		return ".debug_abbrev.dwo";
	case DW_SECT_STR_OFFSETS:
		return ".debug_str_offsets.dwo";
	case DW_SECT_RNGLISTS:
		return index->version >= 5 ? ".debug_rnglists.dwo" : "";
	default:
		return "";
	}
}

/*
 * Narrows a package's sections to one unit's share, so that libdwarf sees a plain .dwo file.
 * Given the whole of a DWARF 5 package, the old libdwarf fails and the new one prints to stdout.
 */
static bool narrow_to_unit(struct hs_dwarf_sections *sections, struct hs_bytes contents,
                           uint64_t id)
{
	struct package_index index;
	uint64_t row = read_index(&index, contents) ? find_row(&index, id) : 0;
	for (uint64_t column = 0; row > 0 && column < index.column_count; column++) {
		const char *name = column_section(&index, hs_bytes_item(&index.columns, column, 4));
		uint64_t cell = (row - 1) * index.column_count + column;
		for (size_t i = 0; i < sections->count; i++) {
			if (strcmp(sections->items[i].name, name) != 0)
				continue;
			sections->items[i].offset = hs_bytes_item(&index.offsets, cell, 4);
			sections->items[i].size = hs_bytes_item(&index.sizes, cell, 4);
		}
	}
	return row > 0;
}

struct hs_die hs_dwarf_open_split_unit(struct hs_dwarf_context *context, struct hs_elf_file *elf,
                                       uint64_t id)
{
	struct hs_dwarf_sections sections = hs_dwarf_sections_of(elf, true);
	struct hs_elf_section *index = hs_elf_file_section(elf, ".debug_cu_index");
	if (sections.count == 0 ||
	    (index && !narrow_to_unit(&sections, hs_elf_section_contents(index), id)))
		return (struct hs_die){ 0 };

	struct hs_dwarf_file *file = hs_dwarf_file_open(context, &sections);
	while (file) {
		uint64_t found_id = 0;
		struct hs_die root = hs_dwarf_file_next_unit(file, &found_id);
		if (!root.handle)
			break;
		if (found_id == id)
			return root;
		hs_die_release(&root);
	}
	hs_dwarf_file_close(file);
	return (struct hs_die){ 0 };
}
