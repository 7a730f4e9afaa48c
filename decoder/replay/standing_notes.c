#include "decoder/replay/standing_notes.h"

enum {
	/* The notes of interpreters each describe what their first field names. */
	FIRST_INTERPRETER_TYPE = 40,
	LAST_INTERPRETER_TYPE = 47,
	CODE_TYPE = 40,
	ENTRIES_PER_NOTE_BYTES = HS_NOTE_MAX_BYTES - 2 * HS_AREA_ENTRY_MAX_BYTES,
};

static void put_note(struct hs_byte_buffer *out, uint32_t type, const void *fields, size_t size)
{
	hs_buffer_varint(out, type);
	hs_buffer_text(out, fields, size);
}

/* A long line table takes several notes. The eighth field is where this one's part begins. */
static bool continues_code(struct hs_fields fields)
{
	uint64_t number = 0;
	for (const char *shape = "nnttnnnn"; *shape; shape++) {
		if (*shape == 't')
			hs_field_text(&fields, &(struct hs_text){ 0 });
		else
			hs_field_u64(&fields, &number);
	}
	return number != 0;
}

static void add_to_subject(struct hs_standing_notes *notes, uint32_t type, struct hs_fields fields)
{
	uint64_t subject = 0;
	if (type >= FIRST_INTERPRETER_TYPE && type <= LAST_INTERPRETER_TYPE)
		hs_field_u64(&(struct hs_fields){ fields.next, fields.end, .writing = false },
		             &subject);
	/* The first sample of memory is what later ones are compared with, so it stays too. */
	if (type == HS_NOTE_MEMORY)
		subject = hs_hash_map_find(&notes->index_by_subject, hs_mix(type)) != NULL;

	bool added;
	uint64_t *index = hs_hash_map_put(&notes->index_by_subject, hs_mix(type) + subject, &added);
	if (added)
		*index = notes->subjects.count;
	struct hs_byte_buffer *latest = hs_vector_at_grown(&notes->subjects, *index);
	if (type != CODE_TYPE || !continues_code(fields))
		latest->count = 0;
	put_note(latest, type, fields.next, (size_t)(fields.end - fields.next));
}

static uint64_t end_of(const struct hs_kernel_area *area)
{
	return area->first_page + area->pages;
}

static size_t count_ending_by(const hs_kernel_areas *areas, uint64_t page)
{
	size_t low = 0, high = areas->count;
	while (low < high) {
		size_t middle = (low + high) / 2;
		if (end_of(&areas->items[middle]) <= page)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static void overlay(hs_kernel_areas *areas, struct hs_kernel_area area)
{
	size_t first = count_ending_by(areas, area.first_page), end = first, count = 0;
	while (end < areas->count && areas->items[end].first_page < end_of(&area))
		end++;

	struct hs_kernel_area pieces[3];
	if (first < end && areas->items[first].first_page < area.first_page) {
		pieces[count] = areas->items[first];
		pieces[count++].pages = area.first_page - areas->items[first].first_page;
	}
	if (area.kind != HS_KERNEL_AREA_GONE)
		pieces[count++] = area;
	if (first < end && end_of(&areas->items[end - 1]) > end_of(&area))
		pieces[count++] =
			(struct hs_kernel_area){ end_of(&area),
			                         end_of(&areas->items[end - 1]) - end_of(&area),
			                         areas->items[end - 1].kind };

	hs_vector_reserve(areas, areas->count + count);
	memmove(areas->items + first + count, areas->items + end,
	        (areas->count - end) * sizeof(area));
	memcpy(areas->items + first, pieces, count * sizeof(area));
	areas->count = areas->count + count - (end - first);
}

static void add_areas(struct hs_standing_notes *notes, struct hs_fields entries)
{
	for (uint64_t place = 0; entries.next < entries.end;) {
		struct hs_kernel_area area;
		hs_kernel_area_fields(&entries, &place, &area);
		if (entries.failed || end_of(&area) < area.first_page)
			return;
		if (area.kind == HS_KERNEL_AREA_TRACER_HEAP)
			hs_vector_push(&notes->tracer_areas, area);
		else if (area.pages)
			overlay(&notes->areas, area);
	}
}

static void add_windows(struct hs_standing_notes *notes, struct hs_fields entries)
{
	for (uint64_t place = 0; entries.next < entries.end;) {
		struct hs_page_window window;
		hs_page_window_fields(&entries, &place, &window);
		if (entries.failed)
			return;
		bool added;
		uint64_t *index = hs_hash_map_put(&notes->index_by_window, window.index, &added);
		if (added)
			*index = notes->windows.count;
		*hs_vector_at_grown(&notes->windows, *index) = window;
	}
}

void hs_standing_notes_add(struct hs_standing_notes *notes, uint32_t type, const void *bytes,
                           size_t size)
{
	struct hs_fields fields = hs_fields_reading(bytes, size);
	if (type == HS_NOTE_AREAS) {
		add_areas(notes, hs_fields_take_nested(&fields));
	} else if (type == HS_NOTE_RESIDENT) {
		add_windows(notes, hs_fields_take_nested(&fields));
	} else if (type == HS_NOTE_SURVEYED) {
		notes->survey_end.count = 0;
		put_note(&notes->survey_end, type, bytes, size);
	} else if (hs_note_may_stand(type)) {
		add_to_subject(notes, type, fields);
	}
}

/* Gathers entries, and writes them as notes of one type. */
struct entry_writer {
	struct hs_byte_buffer *out;
	uint32_t type;
	uint64_t place;
	struct hs_fields fields;
	uint8_t bytes[HS_NOTE_MAX_BYTES];
};

static void start_note(struct entry_writer *writer, uint32_t type)
{
	struct hs_byte_buffer text = { 0 };
	if (writer->type && writer->fields.next > writer->bytes) {
		hs_buffer_text(&text, writer->bytes, (size_t)(writer->fields.next - writer->bytes));
		put_note(writer->out, writer->type, text.items, text.count);
	}
	hs_vector_free(&text);
	writer->type = type;
	writer->place = 0;
	writer->fields = hs_fields_writing(writer->bytes, sizeof(writer->bytes));
}

static struct hs_fields *room_for_entry(struct entry_writer *writer, uint32_t type)
{
	if (type != writer->type || writer->fields.next - writer->bytes >= ENTRIES_PER_NOTE_BYTES)
		start_note(writer, type);
	return &writer->fields;
}

static void put_areas(struct entry_writer *writer, const hs_kernel_areas *areas)
{
	hs_vector_for_each(area, areas)
		hs_kernel_area_fields(room_for_entry(writer, HS_NOTE_AREAS), &writer->place, area);
}

/* What a window says outside the areas means nothing, and would pile up as they move. */
static bool is_in_use(const struct hs_standing_notes *notes, const struct hs_page_window *window)
{
	uint64_t first_page = window->index * HS_WINDOW_PAGES;
	size_t next = count_ending_by(&notes->areas, first_page);
	return next < notes->areas.count &&
	       notes->areas.items[next].first_page < first_page + HS_WINDOW_PAGES;
}

void hs_standing_notes_write(const struct hs_standing_notes *notes, struct hs_byte_buffer *others,
                             struct hs_byte_buffer *survey)
{
	hs_vector_for_each(subject, &notes->subjects)
		hs_buffer_bytes(others, subject->items, subject->count);

	hs_auto_free struct entry_writer *writer = hs_new(struct entry_writer);
	writer->out = survey;
	put_areas(writer, &notes->areas);
	put_areas(writer, &notes->tracer_areas);
	hs_vector_for_each(window, &notes->windows) {
		if (is_in_use(notes, window))
			hs_page_window_fields(room_for_entry(writer, HS_NOTE_RESIDENT),
			                      &writer->place, window);
	}
	start_note(writer, 0);
	hs_buffer_bytes(survey, notes->survey_end.items, notes->survey_end.count);
}

void hs_standing_notes_free(struct hs_standing_notes *notes)
{
	hs_vector_for_each(subject, &notes->subjects)
		hs_vector_free(subject);
	hs_vector_free(&notes->subjects);
	hs_hash_map_free(&notes->index_by_subject);
	hs_vector_free(&notes->areas);
	hs_vector_free(&notes->tracer_areas);
	hs_vector_free(&notes->windows);
	hs_hash_map_free(&notes->index_by_window);
	hs_vector_free(&notes->survey_end);
	*notes = (struct hs_standing_notes){ 0 };
}
