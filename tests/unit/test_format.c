/* common/'s encodings, against the bytes that docs/reference/trace-format.md gives. */
#include <zstd.h>

#include "common/block.h"
#include "common/note.h"
#include "common/record.h"
#include "tests/unit/unit.h"

static void expect_varint(uint64_t value, const char *expected, size_t size)
{
	uint8_t bytes[HS_VARINT_MAX_BYTES];
	struct hs_writer out = { .next = bytes };
	hs_put_varint(&out, value);
	assert_int_equal(out.next - bytes, size);
	if (expected)
		assert_memory_equal(bytes, expected, size);

	const uint8_t *next = bytes;
	assert_int_equal(hs_get_varint(&next), value);
	assert_ptr_equal(next, out.next);
}

UNIT_TEST(varints_have_the_specified_bytes_and_lengths)
{
	expect_varint(0, "\x01", 1);
	expect_varint(127, "\xff", 1);
	expect_varint(128, "\x02\x02", 2);
	expect_varint(UINT64_MAX, "\0\xff\xff\xff\xff\xff\xff\xff\xff", 9);
	for (unsigned bit = 0; bit < 64; bit++) {
		expect_varint((uint64_t)1 << bit, NULL, HS_MIN(bit / 7 + 1, 9));
		expect_varint(UINT64_MAX >> (63 - bit), NULL, HS_MIN(bit / 7 + 1, 9));
	}
}

UNIT_TEST(zigzag_alternates_signs)
{
	const int64_t values[] = { 0, -1, 1, -2 };
	for (uint64_t code = 0; code < HS_COUNT_OF(values); code++) {
		assert_int_equal(hs_zigzag(values[code]), code);
		assert_int_equal(hs_unzigzag(code), values[code]);
	}
	assert_int_equal(hs_unzigzag(hs_zigzag(INT64_MIN)), INT64_MIN);
}

UNIT_TEST(missing_fields_read_as_zero_and_cut_ones_fail)
{
	uint64_t number = 9;
	struct hs_text text;
	struct hs_fields fields = hs_fields_reading("", 0);
	hs_field_u64(&fields, &number);
	hs_field_text(&fields, &text);
	assert_false(fields.failed);
	assert_int_equal(number + text.size, 0);

	fields = hs_fields_reading("\x02", 1);
	hs_field_u64(&fields, &number);
	assert_true(fields.failed);

	fields = hs_fields_reading("\x07xy", 3);
	hs_field_text(&fields, &text);
	assert_true(fields.failed);
	assert_int_equal(text.size, 0);

	uint32_t count;
	fields = hs_fields_reading("\x07", 1);
	hs_field_count(&fields, &count, 2);
	assert_true(fields.failed);
	assert_int_equal(count, 0);
}

UNIT_TEST(a_note_reads_back_and_never_overruns_its_buffer)
{
	struct hs_note note = { HS_NOTE_MODULE_LOAD,
		                .module = { .path = hs_text_of("/lib/a.so"),
		                            .bias = UINT64_MAX,
		                            .identity = { true, 0xdeadbeef, 5, { 2, { 1, 2 } } },
		                            .segment_count = 2,
		                            .segments[1] = { 4096, 10, 5 } } };
	uint8_t bytes[256];
	struct hs_fields fields = hs_fields_writing(bytes, sizeof(bytes));
	hs_note_fields(&fields, &note);
	size_t size = (size_t)(fields.next - bytes);

	struct hs_note copy = { .type = HS_NOTE_MODULE_LOAD };
	fields = hs_fields_reading(bytes, size);
	hs_note_fields(&fields, &copy);
	assert_false(fields.failed);
	assert_memory_equal(copy.module.path.bytes, "/lib/a.so", 9);
	assert_int_equal(copy.module.bias, UINT64_MAX);
	assert_int_equal(copy.module.identity.crc32, 0xdeadbeef);
	assert_true(
		hs_build_id_equal(&copy.module.identity.build_id, &note.module.identity.build_id));
	assert_int_equal(copy.module.segments[1].flags, 5);

	for (size_t room = 0; room < size; room++) {
		bytes[room] = 0xaa;
		fields = hs_fields_writing(bytes, room);
		hs_note_fields(&fields, &note);
		assert_true(fields.failed);
		assert_int_equal(bytes[room], 0xaa);
	}
}

UNIT_TEST(any_sequence_of_addresses_reads_back)
{
	static struct hs_address_model writer, reader;
	uint64_t seed = 0;
	for (int i = 0; i < 100000; i++) {
		uint64_t choice = unit_random(&seed), size = choice >> 56, read_size;
		uint64_t address = unit_random(&seed) >> choice % 64 << (choice & 64 ? 4 : 0);
		uint8_t bytes[HS_RECORD_MAX_BYTES];
		struct hs_writer out = { .next = bytes };
		const uint8_t *next = bytes;
		if (choice & 128) {
			hs_put_allocated(&out, &writer, address, size);
			assert_int_equal(hs_get_allocated(&next, &reader, &read_size), address);
			assert_int_equal(read_size, size);
		} else {
			hs_put_freed(&out, HS_NO_PREFIX, &writer, address);
			assert_int_equal(hs_get_freed(&next, &reader), address);
		}
		assert_ptr_equal(next, out.next);
	}
}

UNIT_TEST(reused_and_nearby_addresses_take_one_byte)
{
	static struct hs_address_model model;
	uint8_t bytes[64];
	struct hs_writer out = { .next = bytes };
	hs_put_allocated(&out, &model, 0x7f0000001000, 24);

	out.next = bytes;
	hs_put_allocated(&out, &model, 0x7f0000001020, 24);
	hs_put_freed(&out, HS_NO_PREFIX, &model, 0x7f0000001000);
	hs_put_allocated(&out, &model, 0x7f0000001000, 24);
	assert_int_equal(out.next - bytes, 5);
	assert_memory_equal(bytes, "\x31\x23\x05\x31\x01", 5);
}

UNIT_TEST(a_block_is_compressed_only_where_that_pays)
{
	assert_int_equal(hs_crc32("123456789", 9), 0xcbf43926);

	uint8_t payload[1000] = { 0 }, output[1000];
	struct hs_compressor compressor = { ZSTD_createCCtx(), 1, output, sizeof(output) };
	const struct hs_block_header label = { .kind = HS_BLOCK_EVENTS };
	struct hs_block block = hs_block_make(label, payload, sizeof(payload), &compressor);
	assert_int_equal(block.header.coding, HS_CODING_ZSTD);
	assert_int_equal(block.header.payload_crc, hs_crc32(output, block.header.stored_bytes));
	assert_true(hs_block_header_is_intact(&block.header));

	block = hs_block_make(label, payload, 3, &compressor);
	assert_int_equal(block.header.coding, HS_CODING_PLAIN);
	assert_ptr_equal(block.stored, payload);
	ZSTD_freeCCtx(compressor.context);

	block.header.plain_bytes = HS_BLOCK_MAX_BYTES + 1;
	hs_block_header_seal(&block.header);
	assert_false(hs_block_header_is_intact(&block.header));
}

UNIT_TEST(a_live_buffers_check_covers_its_label_and_records)
{
	uint64_t words[16] = { 0 };
	struct hs_live_buffer *buffer = (struct hs_live_buffer *)words;
	uint32_t size;
	assert_true(hs_live_buffer_check(words, sizeof(words), &size));
	assert_int_equal(size, 0);

	buffer->lane = 3;
	buffer->position = 1000;
	struct hs_writer out = { buffer->records, hs_live_seed(3, 1000) };
	hs_put_varint(&out, 300);
	hs_put_bytes(&out, "eleven long", 11);
	hs_put_varint(&out, UINT64_MAX);
	buffer->published = hs_live_publication(22, out.parity);
	assert_true(hs_live_buffer_check(words, sizeof(words), &size));
	assert_int_equal(size, 22);

	for (size_t bit = 0; bit < sizeof(words) * 8; bit++) {
		size_t byte = bit / 8;
		bool matters = byte < offsetof(struct hs_live_buffer, reserved) ||
		               (byte >= sizeof(*buffer) && byte < sizeof(*buffer) + 22);
		words[bit / 64] ^= (uint64_t)1 << bit % 64;
		assert_int_equal(hs_live_buffer_check(words, sizeof(words), &size), !matters);
		words[bit / 64] ^= (uint64_t)1 << bit % 64;
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(varints_have_the_specified_bytes_and_lengths),
		cmocka_unit_test(zigzag_alternates_signs),
		cmocka_unit_test(missing_fields_read_as_zero_and_cut_ones_fail),
		cmocka_unit_test(a_note_reads_back_and_never_overruns_its_buffer),
		cmocka_unit_test(any_sequence_of_addresses_reads_back),
		cmocka_unit_test(reused_and_nearby_addresses_take_one_byte),
		cmocka_unit_test(a_block_is_compressed_only_where_that_pays),
		cmocka_unit_test(a_live_buffers_check_covers_its_label_and_records),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
