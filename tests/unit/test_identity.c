#include <elf.h>
#include <errno.h>

#include "common/crc.h"
#include "common/identity.h"
#include "tests/unit/scratch.h"
#include "tests/unit/unit.h"

struct notes {
	Elf64_Nhdr other;
	char other_name[4];
	uint8_t other_value[4];
	Elf64_Nhdr id;
	char id_name[4];
	uint8_t id_value[4];
};

static const struct notes notes = {
	{ 4, 3, NT_GNU_BUILD_ID }, "Go\0", { 9, 9, 9 },
	{ 4, 4, NT_GNU_BUILD_ID }, "GNU",  { 1, 2, 3, 4 },
};
static const struct hs_build_id expected_id = { 4, { 1, 2, 3, 4 } };

UNIT_TEST(the_crc_is_zlibs_whatever_the_size_of_the_reads)
{
	hs_auto_close int fd = scratch_file("123456789", 9);
	char scratch[16];
	for (size_t size = 1; size <= sizeof(scratch); size++) {
		struct hs_identity identity = { 0 };
		assert_true(hs_identity_checksum_file(&identity, fd, scratch, size));
		assert_true(identity.has_crc);
		assert_int_equal(identity.crc32, 0xcbf43926);
		assert_int_equal(identity.file_bytes, 9);
	}

	struct hs_identity identity = { 0 };
	assert_false(hs_identity_checksum_file(&identity, -1, scratch, sizeof(scratch)));
	assert_int_equal(errno, EBADF);
	assert_false(identity.has_crc);
}

static uint32_t crc_by_bits(uint32_t crc, const uint8_t *bytes, size_t size)
{
	crc = ~crc;
	for (size_t bit = 0; bit < size * 8; bit++)
		crc = crc >> 1 ^ ((crc ^ bytes[bit / 8] >> bit % 8) & 1 ? 0xedb88320 : 0);
	return ~crc;
}

UNIT_TEST(long_runs_have_the_same_crc_at_any_length_and_alignment)
{
	static uint8_t bytes[80 * HS_KIB];
	uint64_t seed = 1;
	for (size_t i = 0; i < sizeof(bytes); i++)
		bytes[i] = (uint8_t)unit_random(&seed);

	for (int round = 0; round < 40; round++) {
		uint32_t before = round ? (uint32_t)unit_random(&seed) : 0;
		const uint8_t *start = bytes + unit_random(&seed) % 64;
		size_t size =
			64 * HS_KIB + (round < 3 ? (size_t)round - 1 : unit_random(&seed) % 999);
		assert_int_equal(hs_crc32_continue(before, start, size),
		                 crc_by_bits(before, start, size));
	}
}

UNIT_TEST(only_a_whole_gnu_note_is_a_build_id)
{
	struct hs_build_id id = { 0 };
	for (size_t size = 0; size < sizeof(notes); size++)
		assert_false(hs_build_id_from_notes(&id, &notes, size, 4));
	assert_false(hs_build_id_equal(&id, &expected_id));
	assert_true(hs_build_id_from_notes(&id, &notes, sizeof(notes), 4));
	assert_true(hs_build_id_equal(&id, &expected_id));

	struct notes huge = notes;
	huge.other.n_namesz = UINT32_MAX;
	assert_false(hs_build_id_from_notes(&id, &huge, sizeof(huge), 4));
}

UNIT_TEST(a_files_build_id_is_found_through_its_segments)
{
	struct image {
		Elf64_Ehdr header;
		Elf64_Phdr segments[2];
		struct notes notes;
	} image = {
		.header = { .e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64 },
		            .e_phoff = offsetof(struct image, segments),
		            .e_phentsize = sizeof(Elf64_Phdr),
		            .e_phnum = 2 },
		.segments[1] = { .p_type = PT_NOTE,
		                 .p_offset = offsetof(struct image, notes),
		                 .p_filesz = sizeof(notes) },
		.notes = notes,
	};
	for (size_t size = 0; size <= sizeof(image); size++) {
		hs_auto_close int fd = scratch_file(&image, size);
		struct hs_build_id id = { 0 };
		assert_int_equal(hs_build_id_from_file(&id, fd), size == sizeof(image));
		assert_int_equal(hs_build_id_equal(&id, &expected_id), size == sizeof(image));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_crc_is_zlibs_whatever_the_size_of_the_reads),
		cmocka_unit_test(long_runs_have_the_same_crc_at_any_length_and_alignment),
		cmocka_unit_test(only_a_whole_gnu_note_is_a_build_id),
		cmocka_unit_test(a_files_build_id_is_found_through_its_segments),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
