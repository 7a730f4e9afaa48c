/* common/identity.h: what proves that a file is the module that was loaded. */
#pragma once

#include "common/base.h"

enum {
	HS_BUILD_ID_MAX_BYTES = 64
};

struct hs_build_id {
	uint8_t size; /* 0: the module has none. */
	uint8_t bytes[HS_BUILD_ID_MAX_BYTES];
};

struct hs_identity {
	bool has_crc; /* False if the file could not be read; the next two are then 0. */
	uint32_t crc32;
	uint64_t file_bytes;
	struct hs_build_id build_id;
};

/* None of these calls malloc, so the tracer can use them in a hook. */

/*
 * Fills in the CRC and the size from the whole of the open file, read through `scratch`.
 * On a read error, returns false with errno set and leaves `identity` as it was.
 */
bool hs_identity_checksum_file(struct hs_identity *identity, int fd, void *scratch,
                               size_t scratch_bytes);

/* Looks through the contents of one PT_NOTE segment or SHT_NOTE section. */
bool hs_build_id_from_notes(struct hs_build_id *id, const void *notes, size_t notes_bytes,
                            size_t alignment);

/* Looks through the PT_NOTE segments of an open 64-bit ELF file. */
bool hs_build_id_from_file(struct hs_build_id *id, int fd);

/* Two absent ids are equal. */
bool hs_build_id_equal(const struct hs_build_id *a, const struct hs_build_id *b);
