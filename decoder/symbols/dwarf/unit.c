#include "decoder/symbols/dwarf/unit.h"

#include "decoder/symbols/dwarf/names.h"

struct inlined_call {
	uint64_t offset;
	size_t caller; /* Its number, from 1; 0 is the function itself. */
	bool is_read;
	const char *callee;
	const char *file;
	uint32_t line;
};

/* Those within one function, callers before their callees. */
struct inlined_calls {
	HS_VECTOR(struct inlined_call) calls;
	struct hs_range_index by_address; /* To their numbers. */
};

struct hs_dwarf_unit *hs_dwarf_unit_new(struct hs_die root, struct hs_die body)
{
	struct hs_dwarf_unit *unit = hs_new(struct hs_dwarf_unit);
	unit->file = root.file;
	unit->root_offset = hs_die_offset(root);
	unit->body_file = body.file;
	unit->body_offset = hs_die_offset(body);
	unit->bases = body.file == root.file ? hs_dwarf_bases_of_unit(root)
	                                     : hs_dwarf_bases_of_split_unit(root, body.file);
	return unit;
}

void hs_dwarf_unit_free(struct hs_dwarf_unit *unit)
{
	if (!unit)
		return;
	const struct hs_hash_entry *entry;
	for (size_t at = 0; (entry = hs_hash_map_next(&unit->inlined_calls, &at));) {
		struct inlined_calls *inlined = (struct inlined_calls *)(uintptr_t)entry->value;
		hs_vector_free(&inlined->calls);
		hs_range_index_free(&inlined->by_address);
		free(inlined);
	}
	hs_hash_map_free(&unit->inlined_calls);
	hs_range_index_free(&unit->functions);
	hs_line_table_free(&unit->lines);
	free(unit);
}

static struct hs_line_table *lines_of(struct hs_dwarf_unit *unit)
{
	if (!unit->has_lines) {
		hs_auto_die struct hs_die root = hs_die_at(unit->file, unit->root_offset);
		unit->lines = hs_line_table_read(root);
		unit->has_lines = true;
	}
	return &unit->lines;
}

/* A walk over the entries that can hold functions and static variables. */
struct walk {
	struct hs_dwarf_unit *unit;
	bool enters_everything;        /* Otherwise only namespaces. */
	struct hs_hash_map *variables; /* NULL: look for functions. */
	/* Offsets only rise; damage that says otherwise could cost exponential time. */
	uint64_t reached;
};

/* What an inlined call has of these belongs to the function that it calls. */
static bool can_hold_code(unsigned tag)
{
	return tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block ||
	       tag == DW_TAG_class_type || tag == DW_TAG_structure_type ||
	       tag == DW_TAG_union_type || tag == DW_TAG_enumeration_type;
}

static bool moves_on(uint64_t *reached, struct hs_die die)
{
	uint64_t before = *reached;
	*reached = HS_MAX(before, hs_die_offset(die));
	return *reached > before || hs_dwarf_fail(die.file->context, "its entries overlap");
}

static void walk_children(struct walk *walk, struct hs_die parent, unsigned depth)
{
	hs_die_for_each_child(child, parent) {
		if (!moves_on(&walk->reached, child))
			return;
		const uint64_t offset = walk->reached;
		unsigned tag = hs_die_tag(child);
		if (tag == DW_TAG_subprogram && !walk->variables)
			hs_die_add_ranges(child, &walk->unit->bases, &walk->unit->functions,
			                  offset);
		if (tag == DW_TAG_variable && walk->variables) {
			uint64_t address = hs_die_variable_address(child, &walk->unit->bases);
			if (address)
				*hs_hash_map_put(walk->variables, address, NULL) = offset;
		}
		if (depth < HS_DWARF_MAX_DEPTH &&
		    (tag == DW_TAG_namespace || tag == DW_TAG_module ||
		     (walk->enters_everything && can_hold_code(tag))))
			walk_children(walk, child, depth + 1);
	}
}

static void walk_unit(struct walk walk)
{
	hs_auto_die struct hs_die body = hs_die_at(walk.unit->body_file, walk.unit->body_offset);
	walk_children(&walk, body, 0);
}

/*
 * Most entries are within types and functions, and few functions are, so those are searched last.
 */
static const struct hs_range *find_function(struct hs_dwarf_unit *unit, uint64_t address)
{
	const struct hs_range *function;
	while (!(function = hs_range_index_find(&unit->functions, address, NULL)) &&
	       unit->searches < 2) {
		hs_range_index_free(&unit->functions);
		walk_unit((struct walk){ .unit = unit, .enters_everything = unit->searches++ > 0 });
	}
	return function;
}

struct call_walk {
	const struct hs_dwarf_bases *bases;
	struct inlined_calls *inlined;
	uint64_t reached;
};

static void list_calls(struct call_walk *walk, struct hs_die parent, size_t caller, unsigned depth)
{
	struct inlined_calls *inlined = walk->inlined;
	hs_die_for_each_child(child, parent) {
		if (depth >= HS_DWARF_MAX_DEPTH || !moves_on(&walk->reached, child))
			return;
		unsigned tag = hs_die_tag(child);
		if (tag == DW_TAG_inlined_subroutine) {
			hs_vector_push(&inlined->calls,
			               { .offset = walk->reached, .caller = caller });
			hs_die_add_ranges(child, walk->bases, &inlined->by_address,
			                  inlined->calls.count);
			list_calls(walk, child, inlined->calls.count, depth + 1);
		} else if (tag == DW_TAG_lexical_block || tag == DW_TAG_try_block ||
		           tag == DW_TAG_catch_block) {
			list_calls(walk, child, caller, depth + 1);
		}
	}
}

static struct inlined_calls *calls_within(struct hs_dwarf_unit *unit, uint64_t function_offset)
{
	uint64_t *cached = hs_hash_map_put(&unit->inlined_calls, function_offset, NULL);
	if (!*cached) {
		struct call_walk walk = { .bases = &unit->bases,
			                  .inlined = hs_new(struct inlined_calls) };
		hs_auto_die struct hs_die function = hs_die_at(unit->body_file, function_offset);
		list_calls(&walk, function, 0, 0);
		*cached = (uintptr_t)walk.inlined;
	}
	return (struct inlined_calls *)(uintptr_t)*cached;
}

static size_t innermost_call(struct inlined_calls *inlined, uint64_t address)
{
	size_t number = 0;
	for (const struct hs_range *range = NULL;
	     (range = hs_range_index_find(&inlined->by_address, address, range));)
		number = HS_MAX(number, range->value);
	return number;
}

static void read_call(struct hs_dwarf_unit *unit, struct inlined_call *call)
{
	hs_auto_die struct hs_die die = hs_die_at(unit->body_file, call->offset);
	struct hs_dwarf_number file = hs_die_number(die, DW_AT_call_file);
	call->callee = hs_die_function_name(die);
	call->file = file.form ? hs_line_table_file(lines_of(unit), file.value) : NULL;
	call->line = call->file ? (uint32_t)hs_die_number(die, DW_AT_call_line).value : 0;
	call->is_read = true;
}

/* Adds a frame for each inlined call, and leaves in `frame` the place of the outermost call. */
static void add_inlined_frames(struct hs_dwarf_unit *unit, struct inlined_calls *inlined,
                               uint64_t address, struct hs_source_frame *frame,
                               struct hs_frame_list *frames)
{
	for (size_t number = innermost_call(inlined, address); number > 0;) {
		struct inlined_call *call = &inlined->calls.items[number - 1];
		if (!call->is_read)
			read_call(unit, call);
		frame->function = call->callee;
		frame->inlined = true;
		hs_vector_push(frames, *frame);
		*frame = (struct hs_source_frame){ .file = call->file, .line = call->line };
		number = call->caller;
	}
}

void hs_dwarf_unit_resolve(struct hs_dwarf_unit *unit, uint64_t address, bool name_outermost,
                           struct hs_frame_list *frames)
{
	struct hs_source_frame frame = { 0 };
	const struct hs_line_row *row = hs_line_table_find(lines_of(unit), address);
	if (row && (frame.file = hs_line_table_file(&unit->lines, row->file)))
		frame.line = row->line;

	const struct hs_range *function = find_function(unit, address);
	if (function)
		add_inlined_frames(unit, calls_within(unit, function->value), address, &frame,
		                   frames);
	if (function && name_outermost) {
		hs_auto_die struct hs_die die = hs_die_at(unit->body_file, function->value);
		frame.function = hs_die_function_name(die);
	}
	if (function || row)
		hs_vector_push(frames, frame);
}

void hs_dwarf_unit_list_variables(struct hs_dwarf_unit *unit, struct hs_hash_map *offsets)
{
	walk_unit((struct walk){ .unit = unit, .enters_everything = true, .variables = offsets });
}

/* A file number means something only in the line table of the unit that its entry is in. */
static const char *declaring_file(struct hs_dwarf_unit *unit, struct hs_die die, uint64_t number)
{
	Dwarf_Off root_offset = 0;
	if (!hs_dwarf_ok(die.file,
	                 dwarf_CU_dieoffset_given_die(die.handle, &root_offset, &die.file->error)))
		return NULL;
	if (die.file == unit->body_file && root_offset == unit->body_offset)
		return hs_line_table_file(lines_of(unit), number);

	hs_auto_die struct hs_die root = hs_die_at(die.file, root_offset);
	struct hs_line_table lines = hs_line_table_read(root);
	const char *file = hs_line_table_file(&lines, number);
	hs_line_table_free(&lines);
	return file;
}

void hs_dwarf_unit_locate_variable(struct hs_dwarf_unit *unit, uint64_t offset,
                                   struct hs_variable *variable)
{
	/* A definition states only what differs from its declaration, which LTO puts one step
	 * further. */
	hs_auto_die struct hs_die die = hs_die_at(unit->body_file, offset);
	uint32_t line = 0;
	for (unsigned step = 0; die.handle && step < 4 && !(variable->file && line); step++) {
		struct hs_dwarf_number file = hs_die_number(die, DW_AT_decl_file);
		if (!variable->file && file.form)
			variable->file = declaring_file(unit, die, file.value);
		if (!line)
			line = (uint32_t)hs_die_number(die, DW_AT_decl_line).value;
		struct hs_die origin = hs_die_origin(die);
		hs_die_release(&die);
		die = origin;
	}
	variable->line = variable->file ? line : 0;
}
