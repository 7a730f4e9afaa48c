/* Which notes a checkpoint says again, also of types that this decoder does not know. */
#include "decoder/replay/standing_notes.h"
#include "tests/unit/unit.h"

enum {
	UNKNOWN_TYPE = 100,
	INTERPRETER_TYPE = 47,
};

/* A note of two small numbers. */
static void add(struct hs_standing_notes *notes, uint32_t type, uint8_t first, uint8_t second)
{
	const uint8_t fields[] = { (uint8_t)(2 * first + 1), (uint8_t)(2 * second + 1) };
	hs_standing_notes_add(notes, type, fields, sizeof(fields));
}

/* Frees the notes. Each is expected as its type and its two numbers. */
static void assert_standing(struct hs_standing_notes *notes, const uint64_t (*expected)[3],
                            size_t count)
{
	struct hs_byte_buffer others = { 0 }, survey = { 0 };
	hs_standing_notes_write(notes, &others, &survey);
	struct hs_fields in = hs_fields_reading(others.items, others.count);
	for (size_t i = 0; i < count; i++) {
		assert_int_equal(hs_fields_take(&in), expected[i][0]);
		struct hs_fields fields = hs_fields_take_nested(&in);
		assert_int_equal(hs_fields_take(&fields), expected[i][1]);
		assert_int_equal(hs_fields_take(&fields), expected[i][2]);
	}
	assert_true(in.next == in.end && !survey.count);
	hs_vector_free(&others);
	hs_vector_free(&survey);
	hs_standing_notes_free(notes);
}

static void the_latest_note_of_an_unknown_type_stands(void **state)
{
	(void)state;
	struct hs_standing_notes notes = { 0 };
	add(&notes, UNKNOWN_TYPE, 1, 2);
	add(&notes, HS_NOTE_MARK, 0, 0);
	add(&notes, UNKNOWN_TYPE + 1, 3, 4);
	add(&notes, UNKNOWN_TYPE, 5, 6);
	assert_standing(&notes,
	                (const uint64_t[][3]){ { UNKNOWN_TYPE, 5, 6 }, { UNKNOWN_TYPE + 1, 3, 4 } },
	                2);
}

static void an_interpreters_notes_stand_for_each_subject(void **state)
{
	(void)state;
	struct hs_standing_notes notes = { 0 };
	add(&notes, INTERPRETER_TYPE, 1, 10);
	add(&notes, INTERPRETER_TYPE, 2, 20);
	add(&notes, INTERPRETER_TYPE, 1, 30);
	assert_standing(
		&notes,
		(const uint64_t[][3]){ { INTERPRETER_TYPE, 1, 30 }, { INTERPRETER_TYPE, 2, 20 } },
		2);
}

static void the_first_and_the_latest_sample_of_memory_stand(void **state)
{
	(void)state;
	struct hs_standing_notes notes = { 0 };
	for (uint8_t i = 1; i <= 5; i++)
		add(&notes, HS_NOTE_MEMORY, i, 0);
	assert_standing(&notes,
	                (const uint64_t[][3]){ { HS_NOTE_MEMORY, 1, 0 }, { HS_NOTE_MEMORY, 5, 0 } },
	                2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_latest_note_of_an_unknown_type_stands),
		cmocka_unit_test(an_interpreters_notes_stand_for_each_subject),
		cmocka_unit_test(the_first_and_the_latest_sample_of_memory_stand),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
