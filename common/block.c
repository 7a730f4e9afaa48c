#include "common/block.h"

#include <string.h>
#include <zstd.h>

struct hs_file_header hs_file_header_make(void)
{
	struct hs_file_header header = { .version = HS_FORMAT_VERSION };
	memcpy(header.magic, HS_TRACE_MAGIC, sizeof(header.magic));
	header.crc = hs_crc32(&header, offsetof(struct hs_file_header, crc));
	return header;
}

bool hs_file_header_is_intact(const struct hs_file_header *header)
{
	return header->crc == hs_crc32(header, offsetof(struct hs_file_header, crc));
}

void hs_block_header_seal(struct hs_block_header *header)
{
	header->crc = hs_crc32(header, offsetof(struct hs_block_header, crc));
}

bool hs_block_header_is_intact(const struct hs_block_header *header)
{
	return header->crc == hs_crc32(header, offsetof(struct hs_block_header, crc)) &&
	       header->stored_bytes <= HS_BLOCK_MAX_BYTES &&
	       header->plain_bytes <= HS_BLOCK_MAX_BYTES;
}

struct hs_block hs_block_make(struct hs_block_header label, const void *payload, size_t size,
                              const struct hs_compressor *compressor)
{
	struct hs_block block = { .header = label, .stored = payload };
	block.header.coding = HS_CODING_PLAIN;
	block.header.padding_bytes = 0;
	block.header.stored_bytes = block.header.plain_bytes = (uint32_t)size;

	if (compressor) {
		size_t packed = ZSTD_compressCCtx(compressor->context, compressor->output,
		                                  compressor->output_bytes, payload, size,
		                                  compressor->level);
		if (!ZSTD_isError(packed) && packed < size) {
			block.header.coding = HS_CODING_ZSTD;
			block.header.stored_bytes = (uint32_t)packed;
			block.stored = compressor->output;
		}
	}
	block.header.payload_crc = hs_crc32(block.stored, block.header.stored_bytes);
	hs_block_header_seal(&block.header);
	return block;
}

bool hs_block_write(struct hs_sink *sink, const struct hs_block *block)
{
	const struct iovec parts[] = {
		{ (void *)&block->header, sizeof(block->header) },
		{ (void *)block->stored, block->header.stored_bytes },
	};
	return sink->write(sink, parts, HS_COUNT_OF(parts));
}

bool hs_live_buffer_check(const void *payload, size_t payload_bytes, uint32_t *size)
{
	struct hs_live_buffer head;
	if (payload_bytes < sizeof(head))
		return false;
	memcpy(&head, payload, sizeof(head));

	uint64_t published = head.published;
	*size = (uint32_t)published;
	if (published == 0)
		return true;
	if (*size > payload_bytes - sizeof(head))
		return false;

	const uint8_t *records = (const uint8_t *)payload + sizeof(head);
	uint64_t parity = hs_live_seed(head.lane, head.position);
	for (size_t at = 0; at < *size; at += sizeof(uint64_t)) {
		uint64_t word = 0;
		memcpy(&word, records + at, HS_MIN(*size - at, sizeof(word)));
		parity ^= word;
	}
	return published == hs_live_publication(*size, parity);
}
