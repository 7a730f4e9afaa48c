#include "decoder/symbols/dwarf/ranges.h"

enum {
	ADDRESS_BYTES = 8
};

/* 0, where no code lies, if the index is out of range. */
static uint64_t indexed_address(const struct hs_dwarf_bases *bases, uint64_t index)
{
	struct hs_bytes addresses = bases->addresses;
	return hs_bytes_item(&addresses, index, ADDRESS_BYTES);
}

static uint64_t address_of(const struct hs_dwarf_bases *bases, struct hs_dwarf_number number)
{
	return hs_dwarf_form_is_address_index(number.form) ? indexed_address(bases, number.value)
	                                                   : number.value;
}

struct hs_dwarf_bases hs_dwarf_bases_of_unit(struct hs_die root)
{
	Dwarf_Half version = 0;
	Dwarf_Half offset_bytes = 0;
	if (root.handle)
		dwarf_get_version_of_die(root.handle, &version, &offset_bytes);

	struct hs_dwarf_bases bases = { .version = version, .offset_bytes = offset_bytes };
	struct hs_dwarf_number start =
		hs_die_number(root, version >= 5 ? DW_AT_addr_base : DW_AT_GNU_addr_base);
	if (start.form)
		bases.addresses =
			hs_bytes_from(hs_dwarf_file_section(root.file, ".debug_addr"), start.value);
	bases.address = address_of(&bases, hs_die_number(root, DW_AT_low_pc));
	bases.lists = hs_dwarf_file_section(root.file,
	                                    version >= 5 ? ".debug_rnglists" : ".debug_ranges");
	if (version >= 5)
		bases.list_table =
			hs_bytes_from(bases.lists, hs_die_number(root, DW_AT_rnglists_base).value);
	return bases;
}

struct hs_dwarf_bases hs_dwarf_bases_of_split_unit(struct hs_die skeleton,
                                                   const struct hs_dwarf_file *split)
{
	struct hs_dwarf_bases bases = hs_dwarf_bases_of_unit(skeleton);
	if (bases.version < 5) {
		bases.lists = hs_bytes_from(bases.lists,
		                            hs_die_number(skeleton, DW_AT_GNU_ranges_base).value);
		return bases;
	}
	size_t header_bytes = bases.offset_bytes == 8 ? 20 : 12;
	bases.lists = hs_dwarf_file_section(split, ".debug_rnglists.dwo");
	bases.list_table = hs_bytes_from(bases.lists, header_bytes);
	return bases;
}

struct collector {
	struct hs_elf_file *elf;
	struct hs_range_index *index;
	uint64_t value;
	uint64_t base;
	bool base_is_discarded;
};

static void add_range(const struct collector *collector, uint64_t start, uint64_t end)
{
	if (hs_elf_file_has_code_at(collector->elf, start))
		hs_range_index_add(collector->index, start, end, collector->value);
}

static void add_relative_range(const struct collector *collector, uint64_t start, uint64_t end)
{
	/* Offsets from a discarded function's address, 0, would land in real code. */
	if (!collector->base_is_discarded)
		add_range(collector, collector->base + start, collector->base + end);
}

static void set_base(struct collector *collector, uint64_t base)
{
	collector->base = base;
	collector->base_is_discarded = !hs_elf_file_has_code_at(collector->elf, base);
}

static bool read_dwarf4_list(struct collector *collector, struct hs_bytes list)
{
	for (;;) {
		uint64_t start = hs_bytes_fixed(&list, ADDRESS_BYTES);
		uint64_t end = hs_bytes_fixed(&list, ADDRESS_BYTES);
		if (start == 0 && end == 0)
			return !list.failed;
		if (start != UINT64_MAX)
			add_relative_range(collector, start, end);
		else if (end != 0)
			set_base(collector, end);
		else /* Back to absolute addresses: here a discarded base is 1 or -2, never 0. */
			collector->base = collector->base_is_discarded = 0;
	}
}

static uint64_t read_address(struct hs_bytes *list, const struct hs_dwarf_bases *bases,
                             bool indexed)
{
	return indexed ? indexed_address(bases, hs_bytes_uleb128(list))
	               : hs_bytes_fixed(list, ADDRESS_BYTES);
}

static bool read_dwarf5_list(struct collector *collector, const struct hs_dwarf_bases *bases,
                             struct hs_bytes list)
{
	for (;;) {
		uint64_t kind = hs_bytes_fixed(&list, 1);
		bool indexed = kind < DW_RLE_offset_pair;
		uint64_t start;
		switch (kind) {
		case DW_RLE_base_address:
		case DW_RLE_base_addressx:
			set_base(collector, read_address(&list, bases, indexed));
			break;
		case DW_RLE_start_end:
		case DW_RLE_startx_endx:
			start = read_address(&list, bases, indexed);
			add_range(collector, start, read_address(&list, bases, indexed));
			break;
		case DW_RLE_start_length:
		case DW_RLE_startx_length:
			start = read_address(&list, bases, indexed);
			add_range(collector, start, start + hs_bytes_uleb128(&list));
			break;
		case DW_RLE_offset_pair:
			start = hs_bytes_uleb128(&list);
			add_relative_range(collector, start, hs_bytes_uleb128(&list));
			break;
		default:
			return kind == DW_RLE_end_of_list && !list.failed;
		}
	}
}

static bool read_list(struct collector *collector, const struct hs_dwarf_bases *bases,
                      struct hs_dwarf_number where)
{
	struct hs_bytes list = hs_bytes_from(bases->lists, where.value);
	if (where.form == DW_FORM_rnglistx) {
		struct hs_bytes table = bases->list_table;
		uint64_t offset = hs_bytes_item(&table, where.value, bases->offset_bytes);
		list = hs_bytes_from(table, offset);
	}
	return bases->version >= 5 ? read_dwarf5_list(collector, bases, list)
	                           : read_dwarf4_list(collector, list);
}

void hs_die_add_ranges(struct hs_die die, const struct hs_dwarf_bases *bases,
                       struct hs_range_index *index, uint64_t value)
{
	struct collector collector = { .elf = die.file->context->elf,
		                       .index = index,
		                       .value = value,
		                       .base = bases->address };

	struct hs_dwarf_number high = hs_die_number(die, DW_AT_high_pc);
	if (high.form) {
		uint64_t start = address_of(bases, hs_die_number(die, DW_AT_low_pc));
		bool is_length =
			high.form != DW_FORM_addr && !hs_dwarf_form_is_address_index(high.form);
		add_range(&collector, start,
		          is_length ? start + high.value : address_of(bases, high));
		return;
	}
	struct hs_dwarf_number list = hs_die_number(die, DW_AT_ranges);
	if (list.form && !read_list(&collector, bases, list))
		hs_dwarf_fail(die.file->context, "a list of address ranges is damaged");
}

uint64_t hs_die_variable_address(struct hs_die die, const struct hs_dwarf_bases *bases)
{
	struct hs_bytes location = hs_die_expression(die, DW_AT_location);
	uint64_t operation = hs_bytes_fixed(&location, 1);
	if (operation != DW_OP_addr && operation != DW_OP_addrx &&
	    operation != DW_OP_GNU_addr_index)
		return 0;
	uint64_t address = read_address(&location, bases, operation != DW_OP_addr);
	return location.size == 0 ? address : 0;
}
