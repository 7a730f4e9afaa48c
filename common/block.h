/* common/block.h: how a trace is framed. See docs/reference/trace-format.md. */
#pragma once

#include <stdatomic.h>

#include "common/crc.h"
#include "common/sink.h"

#define HS_TRACE_MAGIC "\x89HST\r\n\x1a\n"

enum {
	HS_FORMAT_VERSION = 1,
	HS_BLOCK_MAX_BYTES = 16 << 20, /* Of a payload, stored or decompressed. */
};

struct hs_file_header {
	char magic[8];
	uint32_t version;
	uint32_t crc; /* Of the bytes before it. */
};

enum hs_block_kind {
	HS_BLOCK_PROCESS = 1,   /* struct hs_process_record. Always the first block. */
	HS_BLOCK_EVENTS = 2,    /* Records of lane `stream`, from its byte `position` on. */
	HS_BLOCK_LIVE = 3,      /* struct hs_live_buffer. */
	HS_BLOCK_WATERMARK = 4, /* Earlier EVENTS blocks hold every stamp below `position`. */
	HS_BLOCK_END = 5,       /* struct hs_end_record. The last one counts. */
	HS_BLOCK_CONTROL = 6,   /* struct hs_control. */
	/* Only `heapscribe pack` writes kinds 16 to 23. */
	HS_BLOCK_SYMBOLS = 16,
	HS_BLOCK_INHERITED = 17,
	HS_BLOCK_SLIM = 18,
	/* The parts of snapshot `stream`: see common/snapshot.h. */
	HS_BLOCK_REGIONS = 24,
	HS_BLOCK_POINTERS = 25,
	HS_BLOCK_CONTENTS = 26, /* The memory at address `position`. */
	/* Of bounded traces: see common/ring.h. */
	HS_BLOCK_RING = 32,   /* struct hs_ring. The blocks after it are in chains of extents. */
	HS_BLOCK_BUFFER = 33, /* A LIVE block's payload: `stream` bytes at offset `position`. */
	HS_BLOCK_CHECKPOINT = 34, /* A piece of part `stream`, which has `position` bytes. */
};

enum hs_block_coding {
	HS_CODING_PLAIN = 0,
	HS_CODING_ZSTD = 1,
	HS_CODING_MAPPED = 2, /* Changes while the process runs, so `payload_crc` is unused. */
};

struct hs_block_header {
	uint8_t kind;
	uint8_t coding;
	uint16_t padding_bytes; /* Between this header and the payload. */
	uint32_t stream;        /* The kind gives this field and the next their meaning. */
	uint64_t position;
	uint32_t stored_bytes;
	uint32_t plain_bytes;
	uint32_t payload_crc; /* Of the stored bytes. */
	uint32_t crc;         /* Of the bytes before it. */
};

_Static_assert(sizeof(struct hs_file_header) == 16 && sizeof(struct hs_block_header) == 32,
               "these are written as they lie in memory");

struct hs_file_header hs_file_header_make(void);
bool hs_file_header_is_intact(const struct hs_file_header *header);

/* Sets the header's own checksum, last of all. */
void hs_block_header_seal(struct hs_block_header *header);
/* Checks the checksum and the limits. */
bool hs_block_header_is_intact(const struct hs_block_header *header);

/* A zstd context and room for its output. A payload that would not fit there stays plain. */
struct hs_compressor {
	struct ZSTD_CCtx_s *context;
	int level;
	void *output;
	size_t output_bytes;
};

/* A block ready for a sink. It points to the payload, or into the compressor's output. */
struct hs_block {
	struct hs_block_header header;
	const void *stored;
};

/* Takes `kind`, `stream` and `position` from `label`. `compressor` may be NULL. */
struct hs_block hs_block_make(struct hs_block_header label, const void *payload, size_t size,
                              const struct hs_compressor *compressor);

bool hs_block_write(struct hs_sink *sink, const struct hs_block *block);

/*
 * The newest records of one lane, written in place through a shared mapping of the file.
 * The same bytes may also be in EVENTS blocks; their position tells.
 */
struct hs_live_buffer {
	/* hs_live_publication(), stored after each event; 0 while the buffer is in no use. */
	_Atomic uint64_t published;
	uint64_t position; /* Of `records[0]` in the lane's stream. */
	uint32_t lane;
	uint8_t reserved[44];
	uint8_t records[]; /* Aligned to 8 in the writer's memory. */
};

/* What a writer's parity starts from, so that the check covers the buffer's label too. */
static inline uint64_t hs_live_seed(uint32_t lane, uint64_t position)
{
	return hs_mix(hs_mix(lane) ^ position);
}

/* Length and check in one word, so that no kill can come between them. */
HS_INLINE uint64_t hs_live_publication(uint32_t size, uint64_t parity)
{
	return ((parity ^ parity >> 32 ^ size) << 32) | size;
}

/*
 * Checks a copy of a LIVE block's payload, which need not be aligned. On success `*size` is the
 * length of its records, 0 if it is in no use.
 */
bool hs_live_buffer_check(const void *payload, size_t payload_bytes, uint32_t *size);
