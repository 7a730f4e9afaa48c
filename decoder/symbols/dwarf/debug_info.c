#include "decoder/symbols/dwarf/debug_info.h"

#include "decoder/symbols/dwarf/split.h"
#include "decoder/symbols/dwarf/unit.h"
#include "decoder/symbols/paths.h"

struct unit_slot {
	uint64_t root_offset;
	uint64_t split_id;
	struct hs_dwarf_unit *unit; /* NULL until it is needed. */
	struct hs_elf_file *dwo;    /* Owned, or NULL. */
	bool has_listed_variables;
	struct hs_hash_map variables; /* Addresses to offsets. */
};

struct hs_debug_info {
	struct hs_dwarf_context context;
	struct hs_search *search;
	const char *module_path;
	struct hs_dwarf_file *file;
	struct hs_elf_file *supplement_elf;
	struct hs_dwarf_file *supplement;
	HS_VECTOR(struct hs_elf_file *) packages;
	bool has_sought_packages;
	HS_VECTOR(struct unit_slot) slots;
	struct hs_range_index slots_by_address;
};

/* dwz names its file in .gnu_debugaltlink, or with -5 in .debug_sup; both give an id for it. */
static const char *read_supplement_link(struct hs_elf_file *elf, struct hs_build_id *id)
{
	struct hs_bytes link =
		hs_elf_section_contents(hs_elf_file_section(elf, ".gnu_debugaltlink"));
	const char *path = hs_bytes_string(&link);
	if (!path)
		path = hs_elf_file_supplement_record(elf, &link);
	if (!path || !*path || link.size == 0 || link.size > sizeof(id->bytes))
		return NULL;
	id->size = (uint8_t)link.size;
	memcpy(id->bytes, link.data, link.size);
	return path;
}

static void open_supplement(struct hs_debug_info *info)
{
	struct hs_build_id id;
	const char *path = read_supplement_link(info->context.elf, &id);
	if (!path)
		return;
	info->supplement_elf =
		hs_search_supplement(info->search, info->context.elf->path, path, &id);
	if (!info->supplement_elf) {
		hs_dwarf_fail(&info->context,
		              "a part of it is in '%s', which is missing or of another build",
		              path);
		return;
	}
	struct hs_dwarf_sections sections = hs_dwarf_sections_of(info->supplement_elf, false);
	info->supplement = hs_dwarf_file_open(&info->context, &sections);
	if (info->supplement &&
	    hs_dwarf_ok(info->file, dwarf_set_tied_dbg(info->file->debug, info->supplement->debug,
	                                               &info->file->error)))
		info->file->supplement = info->supplement;
}

/* .debug_aranges would be quicker, but clang writes none, so a mixed program's is incomplete. */
static void index_units(struct hs_debug_info *info)
{
	for (;;) {
		uint64_t split_id = 0;
		hs_auto_die struct hs_die root = hs_dwarf_file_next_unit(info->file, &split_id);
		if (!root.handle)
			break;
		unsigned tag = hs_die_tag(root);
		if (tag != DW_TAG_compile_unit && tag != DW_TAG_skeleton_unit)
			continue;
		struct hs_dwarf_bases bases = hs_dwarf_bases_of_unit(root);
		hs_die_add_ranges(root, &bases, &info->slots_by_address, info->slots.count);
		hs_vector_push(&info->slots,
		               { .root_offset = hs_die_offset(root), .split_id = split_id });
	}
	if (info->slots.count == 0)
		hs_dwarf_fail(&info->context, "it has no readable compilation unit");
}

struct hs_debug_info *hs_debug_info_open(struct hs_elf_file *elf, const char *module_path,
                                         struct hs_search *search, struct hs_string_pool *strings)
{
	struct hs_debug_info *info = hs_new(struct hs_debug_info);
	info->context = (struct hs_dwarf_context){ .strings = strings, .elf = elf };
	info->search = search;
	info->module_path = module_path;

	struct hs_dwarf_sections sections = hs_dwarf_sections_of(elf, false);
	info->file = hs_dwarf_file_open(&info->context, &sections);
	if (info->file) {
		open_supplement(info);
		index_units(info);
	}
	return info;
}

void hs_debug_info_move(struct hs_debug_info *info, struct hs_search *search,
                        struct hs_string_pool *strings)
{
	info->search = search;
	info->context.strings = strings;
}

void hs_debug_info_close(struct hs_debug_info *info)
{
	if (!info)
		return;
	hs_vector_for_each(slot, &info->slots) {
		if (slot->unit && slot->unit->body_file != info->file)
			hs_dwarf_file_close(slot->unit->body_file);
		hs_dwarf_unit_free(slot->unit);
		hs_elf_file_close(slot->dwo);
		hs_hash_map_free(&slot->variables);
	}
	hs_vector_free(&info->slots);
	hs_range_index_free(&info->slots_by_address);
	hs_dwarf_file_close(info->file);
	hs_dwarf_file_close(info->supplement);
	hs_elf_file_close(info->supplement_elf);
	hs_vector_for_each(package, &info->packages)
		hs_elf_file_close(*package);
	hs_vector_free(&info->packages);
	free(info->context.problem);
	free(info);
}

static void open_packages(struct hs_debug_info *info)
{
	hs_auto_free char *name = hs_format("%s.dwp", info->module_path);
	struct hs_candidates paths = hs_search_places(info->search, info->context.elf->path, name);
	hs_vector_for_each(path, &paths) {
		struct hs_elf_file *package = hs_elf_file_open_path(*path);
		if (package)
			hs_vector_push(&info->packages, package);
	}
	hs_candidates_free(&paths);
	info->has_sought_packages = true;
}

/* The id, a hash of the unit's contents, is what proves that a file found here is the right one. */
static struct hs_die find_split_unit(struct hs_debug_info *info, struct unit_slot *slot,
                                     const char *dwo_path)
{
	struct hs_die body = { 0 };
	if (!info->has_sought_packages)
		open_packages(info);
	for (size_t i = 0; i < info->packages.count && !body.handle; i++)
		body = hs_dwarf_open_split_unit(&info->context, info->packages.items[i],
		                                slot->split_id);

	struct hs_candidates paths =
		hs_search_places(info->search, info->context.elf->path, dwo_path);
	for (size_t i = 0; i < paths.count && !body.handle; i++) {
		hs_elf_file_close(slot->dwo);
		slot->dwo = hs_elf_file_open_path(paths.items[i]);
		if (slot->dwo)
			body = hs_dwarf_open_split_unit(&info->context, slot->dwo, slot->split_id);
	}
	hs_candidates_free(&paths);
	if (!body.handle)
		hs_dwarf_fail(&info->context,
		              "a part of it is in '%s', which is missing or of another build",
		              dwo_path);
	return body;
}

static struct hs_dwarf_unit *unit_of(struct hs_debug_info *info, struct unit_slot *slot)
{
	if (slot->unit)
		return slot->unit;

	hs_auto_die struct hs_die root = hs_die_at(info->file, slot->root_offset);
	hs_auto_die struct hs_die body = { 0 };
	const char *dwo_name = hs_die_string(root, DW_AT_dwo_name);
	if (!dwo_name)
		dwo_name = hs_die_string(root, DW_AT_GNU_dwo_name);
	if (dwo_name) {
		hs_auto_free char *path =
			hs_path_join(hs_die_string(root, DW_AT_comp_dir), dwo_name);
		body = find_split_unit(info, slot, path);
	}
	slot->unit = hs_dwarf_unit_new(root, body.handle ? body : root);
	return slot->unit;
}

void hs_debug_info_resolve(struct hs_debug_info *info, uint64_t address, bool name_outermost,
                           struct hs_frame_list *frames)
{
	for (const struct hs_range *range = NULL;
	     frames->count == 0 &&
	     (range = hs_range_index_find(&info->slots_by_address, address, range));)
		hs_dwarf_unit_resolve(unit_of(info, &info->slots.items[range->value]), address,
		                      name_outermost, frames);
}

void hs_debug_info_locate_variable(struct hs_debug_info *info, struct hs_variable *variable)
{
	hs_vector_for_each(slot, &info->slots) {
		if (!slot->has_listed_variables)
			hs_dwarf_unit_list_variables(unit_of(info, slot), &slot->variables);
		slot->has_listed_variables = true;
		const uint64_t *offset = hs_hash_map_find(&slot->variables, variable->offset);
		if (offset) {
			hs_dwarf_unit_locate_variable(slot->unit, *offset, variable);
			return;
		}
	}
}

const char *hs_debug_info_problem(const struct hs_debug_info *info)
{
	return info->context.problem;
}
