#include "decoder/symbols/dwarf/file.h"

#include <stdarg.h>

bool hs_dwarf_fail(struct hs_dwarf_context *context, const char *format, ...)
{
	if (context->problem)
		return false;
	va_list arguments;
	va_start(arguments, format);
	if (vasprintf(&context->problem, format, arguments) < 0)
		hs_out_of_memory();
	va_end(arguments);
	return false;
}

struct hs_dwarf_sections hs_dwarf_sections_of(struct hs_elf_file *elf, bool split)
{
	static const char *const names[][2] = {
		{ ".debug_info", ".debug_info.dwo" },
		{ ".debug_abbrev", ".debug_abbrev.dwo" },
		{ ".debug_str", ".debug_str.dwo" },
		{ ".debug_str_offsets", ".debug_str_offsets.dwo" },
		{ ".debug_rnglists", ".debug_rnglists.dwo" },
		{ ".debug_ranges", NULL },
		{ ".debug_addr", NULL },
		{ ".debug_line", NULL },
		{ ".debug_line_str", NULL },
	};
	_Static_assert(HS_COUNT_OF(names) <= HS_DWARF_MAX_SECTIONS, "there is room for all");

	struct hs_dwarf_sections sections = { 0 };
	for (size_t i = 0; i < HS_COUNT_OF(names); i++) {
		const char *name = names[i][split];
		struct hs_elf_section *source = name ? hs_elf_file_section(elf, name) : NULL;
		if (source)
			sections.items[sections.count++] = (struct hs_dwarf_section){
				.name = name, .source = source, .size = hs_elf_section_size(source)
			};
	}
	return sections;
}

struct hs_dwarf_file *hs_dwarf_file_open(struct hs_dwarf_context *context,
                                         const struct hs_dwarf_sections *sections)
{
	struct hs_dwarf_file *file = hs_new(struct hs_dwarf_file);
	file->context = context;
	file->sections = *sections;
	file->debug = hs_libdwarf_open(&file->sections);
	if (file->debug)
		return file;
	hs_dwarf_fail(context, "libdwarf cannot open its sections");
	hs_dwarf_file_close(file);
	return NULL;
}

void hs_dwarf_file_close(struct hs_dwarf_file *file)
{
	if (!file)
		return;
	hs_hash_map_free_with_values(&file->children);
	hs_hash_map_free(&file->names);
	hs_libdwarf_close(&file->sections, file->debug);
	free(file);
}

struct hs_bytes hs_dwarf_file_section(const struct hs_dwarf_file *file, const char *name)
{
	for (size_t i = 0; i < file->sections.count; i++) {
		if (strcmp(file->sections.items[i].name, name) == 0)
			return hs_dwarf_section_contents(&file->sections.items[i]);
	}
	return (struct hs_bytes){ .failed = true };
}

bool hs_dwarf_ok(struct hs_dwarf_file *file, int status)
{
	if (status == DW_DLV_ERROR) {
		hs_dwarf_fail(file->context, "libdwarf says %s",
		              file->error ? dwarf_errmsg(file->error) : "that it is damaged");
		if (file->error)
			dwarf_dealloc_error(file->debug, file->error);
		file->error = NULL;
	}
	return status == DW_DLV_OK;
}

/* For the many calls of the form function(inputs, outputs, error). */
#define CALL(file, function, ...) hs_dwarf_ok(file, function(__VA_ARGS__, &(file)->error))

void hs_die_release(struct hs_die *die)
{
	if (die->handle)
		dwarf_dealloc_die(die->handle);
	die->handle = NULL;
}

struct hs_die hs_dwarf_file_next_unit(struct hs_dwarf_file *file, uint64_t *split_id)
{
	Dwarf_Unsigned length, type_offset, next_offset;
	Dwarf_Half version, address_size, offset_size, extension_size, type;
	Dwarf_Off abbreviations;
	Dwarf_Sig8 signature = { { 0 } };
	struct hs_die root = { .file = file };

	if (!CALL(file, dwarf_next_cu_header_d, file->debug, true, &length, &version,
	          &abbreviations, &address_size, &offset_size, &extension_size, &signature,
	          &type_offset, &next_offset, &type) ||
	    !CALL(file, dwarf_siblingof_b, file->debug, NULL, true, &root.handle))
		return (struct hs_die){ .file = file };

	if (version >= 5)
		memcpy(split_id, &signature, sizeof(*split_id));
	else
		*split_id = hs_die_number(root, DW_AT_GNU_dwo_id).value;
	return root;
}

struct hs_die hs_die_at(struct hs_dwarf_file *file, uint64_t offset)
{
	struct hs_die die = { .file = file };
	if (!CALL(file, dwarf_offdie_b, file->debug, offset, true, &die.handle))
		die.handle = NULL;
	return die;
}

struct hs_die hs_die_first_child(struct hs_die parent)
{
	struct hs_die child = { .file = parent.file };
	if (parent.handle && !CALL(parent.file, dwarf_child, parent.handle, &child.handle))
		child.handle = NULL;
	return child;
}

void hs_die_advance(struct hs_die *die)
{
	struct hs_die next = { .file = die->file };
	if (!CALL(die->file, dwarf_siblingof_b, die->file->debug, die->handle, true,
	          &next.handle)) {
		next.handle = NULL;
	} else if (hs_die_offset(next) <= hs_die_offset(*die)) {
		hs_dwarf_fail(die->file->context, "its entries form a loop");
		hs_die_release(&next);
	}
	hs_die_release(die);
	*die = next;
}

uint64_t hs_die_offset(struct hs_die die)
{
	Dwarf_Off offset = 0;
	return die.handle && CALL(die.file, dwarf_dieoffset, die.handle, &offset) ? offset : 0;
}

unsigned hs_die_tag(struct hs_die die)
{
	Dwarf_Half tag = 0;
	return die.handle && CALL(die.file, dwarf_tag, die.handle, &tag) ? tag : 0;
}

struct attribute {
	Dwarf_Attribute handle;
	Dwarf_Half form; /* 0 if there is none. */
};

static void release_attribute(struct attribute *attribute)
{
	if (attribute->handle)
		dwarf_dealloc_attribute(attribute->handle);
}

#define auto_attribute __attribute__((cleanup(release_attribute)))

static struct attribute find_attribute(struct hs_die die, unsigned name)
{
	struct attribute found = { 0 };
	if (!die.handle || !CALL(die.file, dwarf_attr, die.handle, (Dwarf_Half)name, &found.handle))
		return (struct attribute){ 0 };
	if (!CALL(die.file, dwarf_whatform, found.handle, &found.form))
		found.form = 0;
	return found;
}

bool hs_dwarf_form_is_address_index(unsigned form)
{
	return form == DW_FORM_addrx || form == DW_FORM_GNU_addr_index ||
	       (form >= DW_FORM_addrx1 && form <= DW_FORM_addrx4);
}

static bool read_number(struct hs_dwarf_file *file, struct attribute found, Dwarf_Unsigned *value)
{
	if (hs_dwarf_form_is_address_index(found.form))
		return CALL(file, dwarf_get_debug_addr_index, found.handle, value);
	switch (found.form) {
	case 0:
		return false;
	case DW_FORM_addr:
		return CALL(file, dwarf_formaddr, found.handle, value);
	case DW_FORM_sec_offset:
		return CALL(file, dwarf_global_formref, found.handle, value);
	case DW_FORM_sdata:
	case DW_FORM_implicit_const:
		return CALL(file, dwarf_formsdata, found.handle, (Dwarf_Signed *)value);
	default:
		return CALL(file, dwarf_formudata, found.handle, value);
	}
}

struct hs_dwarf_number hs_die_number(struct hs_die die, unsigned attribute)
{
	auto_attribute struct attribute found = find_attribute(die, attribute);
	Dwarf_Unsigned value = 0;
	if (!read_number(die.file, found, &value))
		return (struct hs_dwarf_number){ 0 };
	return (struct hs_dwarf_number){ .form = found.form, .value = value };
}

const char *hs_die_string(struct hs_die die, unsigned attribute)
{
	auto_attribute struct attribute found = find_attribute(die, attribute);
	/* Without the supplement, libdwarf would give a placeholder as if it were the string. */
	bool is_elsewhere = found.form == DW_FORM_GNU_strp_alt || found.form == DW_FORM_strp_sup;
	if (!found.form || (is_elsewhere && !die.file->supplement))
		return NULL;
	char *text = NULL;
	return CALL(die.file, dwarf_formstring, found.handle, &text) ? text : NULL;
}

struct hs_bytes hs_die_expression(struct hs_die die, unsigned attribute)
{
	auto_attribute struct attribute found = find_attribute(die, attribute);
	Dwarf_Unsigned size = 0;
	Dwarf_Ptr data = NULL;
	if (found.form != DW_FORM_exprloc ||
	    !CALL(die.file, dwarf_formexprloc, found.handle, &size, &data))
		return (struct hs_bytes){ .failed = true };
	return (struct hs_bytes){ .data = data, .size = size };
}

static bool read_reference(struct hs_die die, struct attribute found, Dwarf_Off *offset)
{
	if (found.form != DW_FORM_ref_sup4 && found.form != DW_FORM_ref_sup8)
		return CALL(die.file, dwarf_global_formref, found.handle, offset);

	/* libdwarf knows the size of these forms, which `dwz -5` writes, but not their value. */
	Dwarf_Off place = 0;
	if (!CALL(die.file, dwarf_attr_offset, die.handle, found.handle, &place))
		return false;
	struct hs_bytes value =
		hs_bytes_from(hs_dwarf_file_section(die.file, ".debug_info"), place);
	*offset = hs_bytes_fixed(&value, found.form == DW_FORM_ref_sup4 ? 4 : 8);
	return !value.failed;
}

struct hs_die hs_die_follow(struct hs_die die, unsigned attribute)
{
	auto_attribute struct attribute found = find_attribute(die, attribute);
	bool is_elsewhere = found.form == DW_FORM_GNU_ref_alt || found.form == DW_FORM_ref_sup4 ||
	                    found.form == DW_FORM_ref_sup8;
	struct hs_dwarf_file *target = is_elsewhere ? die.file->supplement : die.file;
	Dwarf_Off offset = 0;
	/* A signature refers to a type unit, which says nothing about code. */
	if (!found.form || found.form == DW_FORM_ref_sig8 || !target ||
	    !read_reference(die, found, &offset))
		return (struct hs_die){ .file = die.file };
	return hs_die_at(target, offset);
}

struct hs_die hs_die_origin(struct hs_die die)
{
	struct hs_die origin = hs_die_follow(die, DW_AT_abstract_origin);
	return origin.handle ? origin : hs_die_follow(die, DW_AT_specification);
}
