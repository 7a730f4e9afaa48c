#include "decoder/symbols/dwarf/names.h"

#include "decoder/symbols/demangle.h"

enum {
	/* References followed and scopes entered for one name. Damage can make them a loop. */
	MAX_STEPS = 64
};

/* libdwarf cannot go from an entry to its parent, so each scope's children are listed once. */
static const struct hs_dwarf_offsets *children_of(struct hs_die parent)
{
	uint64_t *cached = hs_hash_map_put(&parent.file->children, hs_die_offset(parent), NULL);
	if (!*cached) {
		HS_VECTOR(uint64_t) found = { 0 };
		hs_die_for_each_child(child, parent)
			hs_vector_push(&found, hs_die_offset(child));

		struct hs_dwarf_offsets *offsets =
			hs_alloc(1, sizeof(*offsets) + found.count * sizeof(uint64_t));
		hs_vector_for_each(offset, &found)
			offsets->items[offsets->count++] = *offset;
		hs_vector_free(&found);
		*cached = (uintptr_t)offsets;
	}
	return (const struct hs_dwarf_offsets *)(uintptr_t)*cached;
}

/* The child that is, or contains, the entry at `offset`; 0 if there is none. */
static uint64_t child_towards(struct hs_die parent, uint64_t offset)
{
	const struct hs_dwarf_offsets *children = children_of(parent);
	uint64_t found = 0;
	for (size_t low = 0, high = children->count; low < high;) {
		size_t middle = low + (high - low) / 2;
		if (children->items[middle] <= offset) {
			found = children->items[middle];
			low = middle + 1;
		} else {
			high = middle;
		}
	}
	return found;
}

static struct hs_die root_of(struct hs_die die)
{
	Dwarf_Off offset = 0;
	if (!hs_dwarf_ok(die.file,
	                 dwarf_CU_dieoffset_given_die(die.handle, &offset, &die.file->error)))
		return (struct hs_die){ .file = die.file };
	return hs_die_at(die.file, offset);
}

static bool is_type(unsigned tag)
{
	return tag == DW_TAG_class_type || tag == DW_TAG_structure_type ||
	       tag == DW_TAG_union_type || tag == DW_TAG_enumeration_type;
}

static bool is_c(struct hs_die root)
{
	uint64_t language = hs_die_number(root, DW_AT_language).value;
	return language == DW_LANG_C || language == DW_LANG_C89 || language == DW_LANG_C99 ||
	       language == DW_LANG_C11;
}

/* The innermost namespace, type or function around `die`. */
static struct hs_die scope_of(struct hs_die die)
{
	const uint64_t offset = hs_die_offset(die);
	uint64_t scope = 0;
	hs_auto_die struct hs_die outer = root_of(die);
	if (is_c(outer))
		return (struct hs_die){ .file = die.file };

	for (unsigned depth = 0; outer.handle && depth < HS_DWARF_MAX_DEPTH; depth++) {
		uint64_t next = child_towards(outer, offset);
		if (next == 0 || next == offset)
			break;
		hs_die_release(&outer);
		outer = hs_die_at(die.file, next);
		unsigned tag = hs_die_tag(outer);
		if (tag == DW_TAG_namespace || tag == DW_TAG_subprogram || is_type(tag))
			scope = next;
	}
	return scope ? hs_die_at(die.file, scope) : (struct hs_die){ .file = die.file };
}

static const char *name_of(struct hs_die die, unsigned steps);

/* For what has no linkage name: gcc gives none to static functions and to lambdas. */
static const char *qualify(struct hs_die die, const char *name, unsigned steps)
{
	struct hs_string_pool *strings = die.file->context->strings;
	hs_auto_die struct hs_die scope = scope_of(die);
	const char *prefix = name_of(scope, steps + 1);
	if (!prefix)
		return hs_string_pool_add(strings, name);
	hs_auto_free char *qualified = hs_format("%s::%s", prefix, name);
	return hs_string_pool_add(strings, qualified);
}

static bool is_lambda(struct hs_die type)
{
	hs_die_for_each_child(member, type) {
		const char *name = hs_die_string(member, DW_AT_name);
		if (name && strncmp(name, "operator()", strlen("operator()")) == 0)
			return true;
	}
	return false;
}

static const char *work_out_name(struct hs_die die, unsigned steps)
{
	const char *linkage_name = hs_die_string(die, DW_AT_linkage_name);
	if (!linkage_name)
		linkage_name = hs_die_string(die, DW_AT_MIPS_linkage_name);
	/* Any other linkage name is an assembler label, such as glibc's "__GI_strdup". */
	if (linkage_name && linkage_name[0] == '_' &&
	    (linkage_name[1] == 'Z' || linkage_name[1] == 'R'))
		return hs_demangle(die.file->context->strings, linkage_name);

	hs_auto_die struct hs_die origin = hs_die_origin(die);
	if (origin.handle)
		return name_of(origin, steps + 1);

	const char *name = hs_die_string(die, DW_AT_name);
	unsigned tag = hs_die_tag(die);
	if (!name && tag == DW_TAG_namespace)
		name = "(anonymous namespace)";
	else if (!name && is_type(tag))
		name = is_lambda(die) ? "{lambda}" : "{unnamed}";
	return name ? qualify(die, name, steps) : NULL;
}

static const char *name_of(struct hs_die die, unsigned steps)
{
	if (!die.handle || steps > MAX_STEPS)
		return NULL;
	const uint64_t offset = hs_die_offset(die);
	const uint64_t *cached = hs_hash_map_find(&die.file->names, offset);
	if (cached)
		return (const char *)(uintptr_t)*cached;

	const char *name = work_out_name(die, steps);
	*hs_hash_map_put(&die.file->names, offset, NULL) = (uintptr_t)name;
	return name;
}

const char *hs_die_function_name(struct hs_die die)
{
	return name_of(die, 0);
}
