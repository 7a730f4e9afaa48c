/* preload/process/entry_batch.h: gathers entries (common/area_notes.h) into notes. */
#pragma once

#include "common/area_notes.h"
#include "preload/record/lane.h"

/* Set the first two members. */
struct hs_entry_batch {
	struct hs_lane_writer *lane;
	enum hs_note_type type;
	uint64_t place;
	struct hs_fields fields;
	uint8_t bytes[4 * HS_AREA_ENTRY_MAX_BYTES];
};

static inline void hs_entry_batch_flush(struct hs_entry_batch *batch)
{
	if (batch->fields.next) {
		const struct hs_text entries = { (const char *)batch->bytes,
			                         (size_t)(batch->fields.next - batch->bytes) };
		hs_lane_note(batch->lane,
		             &(struct hs_note){ .type = batch->type, .entries = entries });
	}
	batch->fields = (struct hs_fields){ 0 };
	batch->place = 0;
}

/* Fields with room for the entry that the caller is about to write. */
static inline struct hs_fields *hs_entry_batch_room(struct hs_entry_batch *batch)
{
	if (!batch->fields.next ||
	    batch->fields.end - batch->fields.next < HS_AREA_ENTRY_MAX_BYTES) {
		hs_entry_batch_flush(batch);
		batch->fields = hs_fields_writing(batch->bytes, sizeof(batch->bytes));
	}
	return &batch->fields;
}
