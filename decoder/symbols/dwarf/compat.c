#include "decoder/symbols/dwarf/compat.h"

#ifdef DW_LIBDWARF_VERSION_MAJOR
typedef Dwarf_Unsigned section_number;
typedef Dwarf_Small byte_order;
typedef Dwarf_Obj_Access_Section_a section_info;
typedef Dwarf_Obj_Access_Methods_a object_methods;
typedef Dwarf_Obj_Access_Interface_a object_interface;
#define LITTLE_ENDIAN_ORDER DW_END_little
#define SECTION(member) as_##member
#define METHOD(member) om_##member
#define FINISH(debug) dwarf_object_finish(debug)
#else
typedef Dwarf_Half section_number;
typedef Dwarf_Endianness byte_order;
typedef Dwarf_Obj_Access_Section section_info;
typedef Dwarf_Obj_Access_Methods object_methods;
typedef Dwarf_Obj_Access_Interface object_interface;
#define LITTLE_ENDIAN_ORDER DW_OBJECT_LSB
#define SECTION(member) member
#define METHOD(member) member
#define FINISH(debug) dwarf_object_finish(debug, &(Dwarf_Error){ NULL })
#endif

struct hs_bytes hs_dwarf_section_contents(const struct hs_dwarf_section *section)
{
	struct hs_bytes rest =
		hs_bytes_from(hs_elf_section_contents(section->source), section->offset);
	return hs_bytes_take(&rest, section->size);
}

/* We decode these lists, and the old libdwarf frees memory twice if it finds them damaged. */
static bool is_hidden(const struct hs_dwarf_section *section)
{
	return strstr(section->name, "rnglists") != NULL;
}

/* As in ELF, section 0 is empty. */
static int get_section_info(void *object, section_number number, section_info *info, int *error)
{
	const struct hs_dwarf_sections *sections = object;
	*error = 0;
	if (number > sections->count)
		return DW_DLV_NO_ENTRY;
	*info = (section_info){ .SECTION(name) = "" };
	if (number > 0 && !is_hidden(&sections->items[number - 1])) {
		info->SECTION(name) = sections->items[number - 1].name;
		info->SECTION(size) = sections->items[number - 1].size;
		info->SECTION(type) = SHT_PROGBITS;
	}
	return DW_DLV_OK;
}

static int load_section(void *object, section_number number, Dwarf_Small **data, int *error)
{
	const struct hs_dwarf_sections *sections = object;
	if (number == 0 || number > sections->count)
		return DW_DLV_NO_ENTRY;
	struct hs_bytes contents = hs_dwarf_section_contents(&sections->items[number - 1]);
	*data = (Dwarf_Small *)contents.data;
	*error = DW_DLE_ELF_SECT_ERR;
	return contents.failed ? DW_DLV_ERROR : DW_DLV_OK;
}

static Dwarf_Unsigned get_section_count(void *object)
{
	return ((const struct hs_dwarf_sections *)object)->count + 1;
}

static byte_order get_byte_order(void *object)
{
	(void)object;
	return LITTLE_ENDIAN_ORDER;
}

static Dwarf_Small get_word_size(void *object)
{
	(void)object;
	return sizeof(uint64_t);
}

#ifdef DW_LIBDWARF_VERSION_MAJOR
/* libdwarf checks sizes against this one, so it counts the sections as decompressed. */
static Dwarf_Unsigned get_file_size(void *object)
{
	const struct hs_dwarf_sections *sections = object;
	Dwarf_Unsigned size = HS_KIB;
	for (size_t i = 0; i < sections->count; i++)
		size += sections->items[i].size;
	return size;
}
#endif

static const object_methods methods = {
	.METHOD(get_section_info) = get_section_info,
	.METHOD(get_byte_order) = get_byte_order,
	.METHOD(get_length_size) = get_word_size,
	.METHOD(get_pointer_size) = get_word_size,
	.METHOD(get_section_count) = get_section_count,
	.METHOD(load_section) = load_section,
#ifdef DW_LIBDWARF_VERSION_MAJOR
	.om_get_filesize = get_file_size,
#endif
};

Dwarf_Debug hs_libdwarf_open(struct hs_dwarf_sections *sections)
{
	object_interface *interface = hs_new(object_interface);
	*interface = (object_interface){ sections, &methods };
	sections->interface = interface;

	/* Turning its table of allocations off is faster, but then a damaged entry leaks. */
	Dwarf_Debug debug = NULL;
	Dwarf_Error error = NULL;
	int status = dwarf_object_init_b(interface, NULL, NULL, DW_GROUPNUMBER_ANY, &debug, &error);
	if (status == DW_DLV_ERROR)
		dwarf_dealloc_error(NULL, error);
	return status == DW_DLV_OK ? debug : NULL;
}

void hs_libdwarf_close(struct hs_dwarf_sections *sections, Dwarf_Debug debug)
{
	if (debug)
		FINISH(debug);
	free(sections->interface);
}
