#include "decoder/cli/run/end_record.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/uio.h>

#include "common/process_record.h"
#include "decoder/base/memory.h"
#include "decoder/trace/block_reader.h"
#include "decoder/trace/ring_writer.h"

/* A signal may still end a process that has begun to exit, but not the image that an exec has
 * replaced. */
static bool is_final_end(const struct hs_stored_block *block, enum hs_end_reason seen)
{
	struct hs_end_record end = { 0 };
	struct hs_fields fields = hs_fields_reading(block->stored, block->header.stored_bytes);
	hs_end_record_fields(&fields, &end);
	return seen == HS_END_SIGNAL
	               ? block->header.coding == HS_CODING_PLAIN && end.reason == HS_END_EXEC
	               : end.reason != HS_END_NONE;
}

/* Where the last whole block ends; 0 if nothing should be appended. */
static uint64_t place_for_end(struct hs_block_reader *reader, enum hs_end_reason reason)
{
	struct hs_stored_block block;
	enum hs_block_status status;
	bool is_final = false;

	while ((status = hs_block_reader_next(reader, &block)) == HS_BLOCK_READ) {
		if (block.header.kind == HS_BLOCK_END)
			is_final = is_final_end(&block, reason);
		uint64_t end = hs_stored_block_end(&block);
		if (block.header.kind == HS_BLOCK_RING &&
		    hs_byte_reader_enter_ring(hs_block_reader_input(reader),
		                              end - block.header.stored_bytes, end, false))
			return 0;
	}
	return (status == HS_BLOCK_NO_MORE || status == HS_BLOCK_CUT) && !is_final ? block.offset
	                                                                           : 0;
}

static bool write_end(const char *path, int fd, off_t offset, struct hs_end_record *end)
{
	uint8_t payload[64];
	struct hs_fields fields = hs_fields_writing(payload, sizeof(payload));
	hs_end_record_fields(&fields, end);
	size_t size = (size_t)(fields.next - payload);
	struct hs_block block = hs_block_make((struct hs_block_header){ .kind = HS_BLOCK_END },
	                                      payload, size, NULL);

	bool is_bounded;
	hs_auto_ring_writer struct hs_ring_writer *ring =
		hs_ring_writer_open(path, &is_bounded, &(struct hs_error){ 0 });
	if (is_bounded)
		return ring && hs_ring_writer_append(ring, &block);

	const struct iovec parts[] = { { &block.header, sizeof(block.header) }, { payload, size } };
	errno = ENOSPC; /* For a short write. */
	if (ftruncate(fd, offset) != 0)
		return false;
	if (pwritev(fd, parts, HS_COUNT_OF(parts), offset) ==
	    (ssize_t)(sizeof(block.header) + size))
		return true;

	/* Half an END would make the trace read as cut short. */
	int error = errno;
	if (ftruncate(fd, offset) == 0)
		errno = error;
	return false;
}

bool hs_trace_append_end(const char *path, struct hs_end_record end, struct hs_error *err)
{
	struct hs_block_reader *reader =
		hs_block_reader_open(path, (struct hs_open_options){ .regular_only = true }, err);
	if (!reader)
		return false;
	uint64_t offset = place_for_end(reader, end.reason);
	hs_block_reader_close(reader);
	if (!offset)
		return true;

	hs_auto_close int fd = open(path, O_WRONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	return (fd >= 0 && write_end(path, fd, (off_t)offset, &end)) ||
	       hs_fail(err, "cannot note the ending in '%s': %s", path, strerror(errno));
}
