/*
 * decoder/replay/standing_notes.h: the notes whose word still holds, for a checkpoint to say again.
 *
 * The replay keeps no state of its own for these: a listener or the resolver does. So they are kept
 * as notes, without those that later ones have overruled.
 */
#pragma once

#include "common/area_notes.h"
#include "common/note.h"
#include "decoder/base/byte_buffer.h"
#include "decoder/base/hash_map.h"

typedef HS_VECTOR(struct hs_kernel_area) hs_kernel_areas;

/* All zeroes is empty. */
struct hs_standing_notes {
	HS_VECTOR(struct hs_byte_buffer) subjects; /* The latest notes about each. */
	struct hs_hash_map index_by_subject;

	hs_kernel_areas areas; /* By rising address. No two overlap. */
	hs_kernel_areas tracer_areas;
	HS_VECTOR(struct hs_page_window) windows;
	struct hs_hash_map index_by_window;
	struct hs_byte_buffer survey_end;
};

/* The types from 32 on all describe the process, and the latest word on a subject counts. */
static inline bool hs_note_may_stand(uint64_t type)
{
	return type == HS_NOTE_MEMORY || (type >= HS_NOTE_BREAK && type <= HS_NOTE_SURVEYED) ||
	       type >= 32;
}

void hs_standing_notes_add(struct hs_standing_notes *notes, uint32_t type, const void *bytes,
                           size_t size);

/* Each note is its type, and its fields as a text. Those of the survey go to `survey`. */
void hs_standing_notes_write(const struct hs_standing_notes *notes, struct hs_byte_buffer *others,
                             struct hs_byte_buffer *survey);

void hs_standing_notes_free(struct hs_standing_notes *notes);
