#include "decoder/symbols/dwarf/lines.h"

#include "decoder/symbols/dwarf/line_program.h"
#include "decoder/symbols/paths.h"

struct reader {
	struct hs_dwarf_file *file;
	Dwarf_Line_Context handle;
	Dwarf_Unsigned version;
	const char *unit_directory;
};

/* libdwarf can join these itself, but the old one doubles a relative directory. */
static const char *read_file_name(const struct reader *reader, Dwarf_Signed number)
{
	struct hs_dwarf_file *file = reader->file;
	const char *name = NULL;
	const char *directory = NULL;
	Dwarf_Unsigned directory_number = 0;
	Dwarf_Unsigned time, size;
	Dwarf_Form_Data16 *md5;
	if (!hs_dwarf_ok(file, dwarf_srclines_files_data_b(reader->handle, number, &name,
	                                                   &directory_number, &time, &size, &md5,
	                                                   &file->error)) ||
	    !name)
		return NULL;
	if ((directory_number > 0 || reader->version >= 5) &&
	    !hs_dwarf_ok(file, dwarf_srclines_include_dir_data(reader->handle,
	                                                       (Dwarf_Signed)directory_number,
	                                                       &directory, &file->error)))
		return NULL;

	/* Directory 0 is the unit's own. */
	bool is_complete = directory_number == 0 && directory && *directory;
	hs_auto_free char *in_directory = hs_path_join(directory, name);
	hs_auto_free char *path =
		hs_path_join(is_complete ? NULL : reader->unit_directory, in_directory);
	return hs_string_pool_add(file->context->strings, path);
}

static void read_files(const struct reader *reader, struct hs_line_table *table)
{
	Dwarf_Signed first, count, end;
	if (!hs_dwarf_ok(reader->file, dwarf_srclines_files_indexes(reader->handle, &first, &count,
	                                                            &end, &reader->file->error)))
		return;
	for (Dwarf_Signed number = HS_MAX(first, 0); number < end; number++)
		*hs_vector_at_grown(&table->files, (size_t)number) = read_file_name(reader, number);
}

static void end_sequence(const struct reader *reader, struct hs_line_table *table, size_t first)
{
	size_t last = table->rows.count - 1;
	uint64_t start = table->rows.items[first].address;
	if (hs_elf_file_has_code_at(reader->file->context->elf, start))
		hs_range_index_add(&table->sequences, start, table->rows.items[last].address,
		                   hs_pair_key((uint32_t)first, (uint32_t)last));
	else
		table->rows.count = first;
}

static void read_rows(const struct reader *reader, struct hs_die root, struct hs_line_table *table)
{
	struct hs_dwarf_file *file = reader->file;
	Dwarf_Line *lines;
	Dwarf_Signed count;
	if (!hs_dwarf_ok(file, dwarf_srclines_from_linecontext(reader->handle, &lines, &count,
	                                                       &file->error)) ||
	    count <= 0 || count > UINT32_MAX)
		return;

	struct hs_line_program program =
		hs_line_program_at(hs_bytes_from(hs_dwarf_file_section(file, ".debug_line"),
	                                         hs_die_number(root, DW_AT_stmt_list).value));
	for (size_t i = 0, first = 0; i < (size_t)count; i++) {
		Dwarf_Addr address;
		Dwarf_Unsigned line, number;
		if (!hs_line_program_next_row(&program)) {
			hs_dwarf_fail(file->context, "a line table is damaged");
			return;
		}
		if (!hs_dwarf_ok(file, dwarf_lineaddr(lines[i], &address, &file->error)) ||
		    !hs_dwarf_ok(file, dwarf_lineno(lines[i], &line, &file->error)) ||
		    !hs_dwarf_ok(file, dwarf_line_srcfileno(lines[i], &number, &file->error)))
			return;
		hs_vector_push(&table->rows, { .address = address,
		                               .file = program.has_set_file ? (uint32_t)number : 1,
		                               .line = (uint32_t)line });
		if (program.ends_sequence) {
			end_sequence(reader, table, first);
			first = table->rows.count;
		}
	}
}

struct hs_line_table hs_line_table_read(struct hs_die root)
{
	struct hs_line_table table = { 0 };
	struct reader reader = { .file = root.file,
		                 .unit_directory = hs_die_string(root, DW_AT_comp_dir) };
	Dwarf_Small table_count;
	if (!root.handle ||
	    !hs_dwarf_ok(root.file, dwarf_srclines_b(root.handle, &reader.version, &table_count,
	                                             &reader.handle, &root.file->error)))
		return table;
	read_files(&reader, &table);
	if (table_count == 1)
		read_rows(&reader, root, &table);
	dwarf_srclines_dealloc_b(reader.handle);
	return table;
}

void hs_line_table_free(struct hs_line_table *table)
{
	hs_vector_free(&table->files);
	hs_vector_free(&table->rows);
	hs_range_index_free(&table->sequences);
}

const struct hs_line_row *hs_line_table_find(struct hs_line_table *table, uint64_t address)
{
	const struct hs_range *sequence = hs_range_index_find(&table->sequences, address, NULL);
	if (!sequence)
		return NULL;

	/* Of several rows at one address, the last one describes the instruction. */
	const struct hs_line_row *row = &table->rows.items[sequence->value >> 32];
	const struct hs_line_row *end = &table->rows.items[(uint32_t)sequence->value];
	while (end - row > 1) {
		const struct hs_line_row *middle = row + (end - row) / 2;
		if (middle->address <= address)
			row = middle;
		else
			end = middle;
	}
	return row;
}

const char *hs_line_table_file(const struct hs_line_table *table, uint64_t number)
{
	return number < table->files.count ? table->files.items[number] : NULL;
}
