#include "common/snapshot.h"

void hs_region_fields(struct hs_fields *fields, struct hs_region *region)
{
	hs_field_u32(fields, &region->kind);
	hs_field_u64(fields, &region->start);
	hs_field_u64(fields, &region->size);
	hs_field_u32(fields, &region->tid);
	hs_field_text(fields, &region->name);
	hs_field_u64(fields, &region->handle);
	hs_field_u64(fields, &region->function);
	hs_field_u64(fields, &region->resident_bytes);
}

void hs_snapshot_note_fields(struct hs_fields *fields, struct hs_snapshot_note *note)
{
	hs_field_u32(fields, &note->serial);
	hs_field_u32(fields, &note->block_count);
	hs_field_text(fields, &note->name);
	hs_field_bool(fields, &note->is_at_exit);
	hs_field_bool(fields, &note->has_contents);
	hs_field_u32(fields, &note->threads);
	hs_field_u32(fields, &note->running_threads);
	hs_field_u64(fields, &note->pause_us);
	hs_field_u32(fields, &note->error);
	hs_field_bool(fields, &note->has_unknown_threads);
	hs_field_bool(fields, &note->has_unread_memory);
	hs_field_bool(fields, &note->uses_spare_bytes);
}
