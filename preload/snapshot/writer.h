/* preload/snapshot/writer.h: a snapshot's blocks. Call in a critical section. */
#pragma once

#include "common/snapshot.h"
#include "preload/record/trace.h"

/* Set `serial`, and leave the rest zero. */
struct hs_snapshot_writer {
	uint32_t serial;
	uint32_t block_count;

	size_t region_bytes;
	size_t pointer_bytes;
	uint64_t last_location;
	uint64_t last_value;
	uint8_t regions[64 * HS_KIB];
	uint8_t pointers[HS_COMPRESSED_PAYLOAD_BYTES];
};

void hs_write_region(struct hs_snapshot_writer *writer, struct hs_region region);

/* Locations must rise. */
void hs_write_pointer(struct hs_snapshot_writer *writer, uint64_t location, uint64_t value);

void hs_write_contents(struct hs_snapshot_writer *writer, struct hs_address_range range,
                       const void *bytes);

void hs_snapshot_writer_flush(struct hs_snapshot_writer *writer);
