#include "decoder/trace/block_reader.h"

#include <errno.h>
#include <zstd.h>

#include "decoder/base/vector.h"

struct hs_block_reader {
	struct hs_byte_reader *input;
	uint64_t offset; /* Of the next block. */
	HS_VECTOR(uint8_t) stored;
	ZSTD_DCtx *zstd;
};

/* The program that undoes the compression with which `start` begins, or NULL. */
static const char *decompressor_for(const void *start)
{
	static const struct {
		const char *magic;
		const char *program;
	} formats[] = {
		{ "\x1f\x8b", "gzip" },
		{ "\3757zXZ", "xz" },
		{ "BZh", "bzip2" },
		{ "\x04\x22\x4d\x18", "lz4" },
	};
	for (size_t i = 0; i < HS_COUNT_OF(formats); i++) {
		if (memcmp(start, formats[i].magic, strlen(formats[i].magic)) == 0)
			return formats[i].program;
	}
	return NULL;
}

static enum hs_refusal refuse_foreign(const struct hs_file_header *header, const char *path,
                                      struct hs_error *err)
{
	const char *program = decompressor_for(header);
	if (program) {
		hs_fail(err,
		        "'%s' is compressed with %s\n"
		        "Only zstd is read as it is. Use a pipe: %s -dc FILE | heapscribe report -",
		        path, program, program);
		return HS_REFUSAL_COMPRESSED;
	}
	hs_fail(err,
	        "'%s' is not a heapscribe trace\n"
	        "To record one: heapscribe run -- PROGRAM",
	        path);
	return HS_REFUSAL_NOT_A_TRACE;
}

static enum hs_refusal check_file_header(struct hs_byte_reader *input, const char *path,
                                         struct hs_error *err)
{
	struct hs_file_header header = { 0 };
	enum hs_block_status status = hs_byte_reader_read(input, 0, &header, sizeof(header));
	if (status == HS_BLOCK_READ_ERROR) {
		hs_fail(err, "cannot read '%s': %s", path, strerror(errno));
		return HS_REFUSAL_UNREADABLE;
	}
	if (status == HS_BLOCK_NO_MORE) {
		hs_fail(err,
		        "'%s' is empty\n"
		        "The tracer wrote nothing to it: it was not loaded, or the disk was full.",
		        path);
		return HS_REFUSAL_EMPTY;
	}

	/* The rest of the magic is there to be damaged by a transfer in text mode. */
	if (status != HS_BLOCK_DAMAGED && memcmp(header.magic, HS_TRACE_MAGIC, 4) != 0)
		return refuse_foreign(&header, path, err);
	if (status != HS_BLOCK_READ || !hs_file_header_is_intact(&header) || header.version == 0) {
		hs_fail(err,
		        "'%s' has a damaged header\n"
		        "%s. If it is a copy, copy it again, as binary data.",
		        path, status == HS_BLOCK_CUT ? "It is cut short" : "A checksum is wrong");
		return HS_REFUSAL_DAMAGED_HEADER;
	}
	if (header.version > HS_FORMAT_VERSION) {
		hs_fail(err,
		        "'%s' was written by a newer heapscribe\n"
		        "Its format is version %u, and this one reads version %d. Upgrade to read "
		        "it.",
		        path, header.version, HS_FORMAT_VERSION);
		return HS_REFUSAL_NEWER_VERSION;
	}
	return HS_REFUSAL_NONE;
}

struct hs_block_reader *hs_block_reader_open(const char *path, struct hs_open_options options,
                                             struct hs_error *err)
{
	struct hs_byte_reader *input = hs_byte_reader_open(path, options, err);
	enum hs_refusal refusal =
		input ? check_file_header(input, path, err) : HS_REFUSAL_UNREADABLE;
	if (options.refusal)
		*options.refusal = refusal;
	if (refusal != HS_REFUSAL_NONE) {
		if (input)
			hs_byte_reader_close(input);
		return NULL;
	}

	struct hs_block_reader *reader = hs_new(struct hs_block_reader);
	reader->input = input;
	reader->offset = sizeof(struct hs_file_header);
	return reader;
}

void hs_block_reader_close(struct hs_block_reader *reader)
{
	if (!reader)
		return;
	hs_byte_reader_close(reader->input);
	hs_vector_free(&reader->stored);
	ZSTD_freeDCtx(reader->zstd);
	free(reader);
}

enum hs_block_status hs_block_reader_next(struct hs_block_reader *reader,
                                          struct hs_stored_block *block)
{
	*block = (struct hs_stored_block){ .offset = reader->offset };
	struct hs_block_header *header = &block->header;

	enum hs_block_status status =
		hs_byte_reader_read(reader->input, reader->offset, header, sizeof(*header));
	if (status != HS_BLOCK_READ)
		return status;
	if (!hs_block_header_is_intact(header))
		return HS_BLOCK_DAMAGED;

	size_t size = (size_t)header->padding_bytes + header->stored_bytes;
	hs_vector_reserve(&reader->stored, size);
	status = hs_byte_reader_read(reader->input, reader->offset + sizeof(*header),
	                             reader->stored.items, size);
	if (status != HS_BLOCK_READ)
		return status == HS_BLOCK_NO_MORE ? HS_BLOCK_CUT : status;

	block->stored = reader->stored.items + header->padding_bytes;
	if (header->coding != HS_CODING_MAPPED &&
	    header->payload_crc != hs_crc32(block->stored, header->stored_bytes))
		return HS_BLOCK_DAMAGED;
	reader->offset += sizeof(*header) + size;
	return HS_BLOCK_READ;
}

bool hs_block_reader_unpack(struct hs_block_reader *reader, const struct hs_block_header *header,
                            const void *stored, void *plain)
{
	if (header->coding == HS_CODING_ZSTD) {
		if (!reader->zstd)
			reader->zstd = ZSTD_createDCtx();
		if (!reader->zstd)
			hs_out_of_memory();
		return ZSTD_decompressDCtx(reader->zstd, plain, header->plain_bytes, stored,
		                           header->stored_bytes) == header->plain_bytes;
	}
	if (header->coding > HS_CODING_MAPPED || header->stored_bytes != header->plain_bytes)
		return false;
	memcpy(plain, stored, header->plain_bytes);
	return true;
}

bool hs_block_reader_rewind(struct hs_block_reader *reader, struct hs_error *err)
{
	reader->offset = sizeof(struct hs_file_header);
	return hs_byte_reader_rewind(reader->input, err);
}

struct hs_byte_reader *hs_block_reader_input(struct hs_block_reader *reader)
{
	return reader->input;
}
