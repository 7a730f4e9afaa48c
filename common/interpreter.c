#include "common/interpreter.h"

void hs_interpreter_note_fields(struct hs_fields *fields, struct hs_interpreter_note *note)
{
	hs_field_u32(fields, &note->language);
	hs_field_u32(fields, &note->status);
	hs_field_u32(fields, &note->major_version);
	hs_field_u32(fields, &note->minor_version);
	hs_field_bool(fields, &note->pools_objects);
}

void hs_code_note_fields(struct hs_fields *fields, struct hs_code_note *note)
{
	hs_field_u64(fields, &note->address);
	hs_field_u32(fields, &note->language);
	hs_field_text(fields, &note->name);
	hs_field_text(fields, &note->file);
	hs_field_u32(fields, &note->first_line);
	hs_field_u32(fields, &note->line_format);
	hs_field_u32(fields, &note->table_bytes);
	hs_field_u32(fields, &note->part_offset);
	hs_field_text(fields, &note->part);
}
