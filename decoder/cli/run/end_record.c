#include "decoder/cli/run/end_record.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/uio.h>

#include "common/process_record.h"
#include "decoder/base/memory.h"
#include "decoder/trace/block_reader.h"

static bool announces_exec(const struct hs_stored_block *block)
{
	struct hs_end_record end = { 0 };
	struct hs_fields fields = hs_fields_reading(block->stored, block->header.stored_bytes);
	hs_end_record_fields(&fields, &end);
	return block->header.coding == HS_CODING_PLAIN && end.reason == HS_END_EXEC;
}

/* Where the last whole block ends; 0 if nothing should be appended. */
static uint64_t place_for_end(struct hs_block_reader *reader)
{
	struct hs_stored_block block;
	enum hs_block_status status;
	bool was_replaced = false;

	while ((status = hs_block_reader_next(reader, &block)) == HS_BLOCK_READ) {
		if (block.header.kind == HS_BLOCK_END)
			was_replaced = announces_exec(&block);
	}
	return (status == HS_BLOCK_NO_MORE || status == HS_BLOCK_CUT) && !was_replaced
	               ? block.offset
	               : 0;
}

static bool write_end(int fd, off_t offset, struct hs_end_record *end)
{
	uint8_t payload[64];
	struct hs_fields fields = hs_fields_writing(payload, sizeof(payload));
	hs_end_record_fields(&fields, end);
	size_t size = (size_t)(fields.next - payload);
	struct hs_block block = hs_block_make((struct hs_block_header){ .kind = HS_BLOCK_END },
	                                      payload, size, NULL);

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

bool hs_trace_append_signal(const char *path, int signal, uint64_t time_us, struct hs_error *err)
{
	struct hs_block_reader *reader =
		hs_block_reader_open(path, (struct hs_open_options){ .regular_only = true }, err);
	if (!reader)
		return false;
	uint64_t offset = place_for_end(reader);
	hs_block_reader_close(reader);
	if (!offset)
		return true;

	struct hs_end_record end = { HS_END_SIGNAL, (uint32_t)signal, time_us, hs_text_of(NULL) };
	hs_auto_close int fd = open(path, O_WRONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	return (fd >= 0 && write_end(fd, (off_t)offset, &end)) ||
	       hs_fail(err, "cannot note the signal in '%s': %s", path, strerror(errno));
}
