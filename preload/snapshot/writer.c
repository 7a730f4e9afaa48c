#include "preload/snapshot/writer.h"

#include "common/varint.h"

enum {
	MAX_NAME_BYTES = 1024,
	MAX_REGION_BYTES = MAX_NAME_BYTES + 8 * HS_VARINT_MAX_BYTES,
};

static void append(struct hs_snapshot_writer *writer, enum hs_block_kind kind, uint64_t position,
                   const void *payload, size_t size)
{
	if (!size)
		return;
	const struct hs_block_header label = { .kind = kind,
		                               .stream = writer->serial,
		                               .position = position };
	hs_trace_append(label, payload, size);
	writer->block_count++;
}

static void flush_regions(struct hs_snapshot_writer *writer)
{
	append(writer, HS_BLOCK_REGIONS, 0, writer->regions, writer->region_bytes);
	writer->region_bytes = 0;
}

static void flush_pointers(struct hs_snapshot_writer *writer)
{
	append(writer, HS_BLOCK_POINTERS, 0, writer->pointers, writer->pointer_bytes);
	writer->pointer_bytes = writer->last_location = writer->last_value = 0;
}

void hs_write_region(struct hs_snapshot_writer *writer, struct hs_region region)
{
	if (sizeof(writer->regions) - writer->region_bytes < MAX_REGION_BYTES)
		flush_regions(writer);

	uint8_t entry[MAX_REGION_BYTES];
	struct hs_fields inner = hs_fields_writing(entry, sizeof(entry));
	region.name.size = HS_MIN(region.name.size, MAX_NAME_BYTES);
	hs_region_fields(&inner, &region);

	uint8_t *start = writer->regions + writer->region_bytes;
	struct hs_fields fields = hs_fields_writing(start, MAX_REGION_BYTES);
	hs_field_text(&fields,
	              &(struct hs_text){ (const char *)entry, (size_t)(inner.next - entry) });
	writer->region_bytes += (size_t)(fields.next - start);
}

void hs_write_pointer(struct hs_snapshot_writer *writer, uint64_t location, uint64_t value)
{
	if (hs_unlikely(sizeof(writer->pointers) - writer->pointer_bytes < 2 * HS_VARINT_MAX_BYTES))
		flush_pointers(writer);

	struct hs_writer out = { .next = writer->pointers + writer->pointer_bytes };
	hs_put_varint(&out, (location - writer->last_location) / sizeof(uint64_t));
	hs_put_varint(&out, hs_zigzag((int64_t)(value - writer->last_value)));
	writer->pointer_bytes = (size_t)(out.next - writer->pointers);
	writer->last_location = location;
	writer->last_value = value;
}

void hs_write_contents(struct hs_snapshot_writer *writer, struct hs_address_range range,
                       const void *bytes)
{
	append(writer, HS_BLOCK_CONTENTS, range.start, bytes, range.size);
}

void hs_snapshot_writer_flush(struct hs_snapshot_writer *writer)
{
	flush_regions(writer);
	flush_pointers(writer);
}
