#include "decoder/trace/byte_reader.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>
#include <zstd.h>

#include "decoder/base/byte_buffer.h"

enum {
	BUFFER_BYTES = 128 << 10,
	MAGIC_BYTES = 4,
	MOST_FRONT_BYTES = 2 << 20, /* Before a RING block's end. */
};

struct hs_byte_reader {
	int fd;
	bool is_regular;
	uint64_t start;      /* Standard input may stand anywhere in a regular file. */
	uint64_t read_bytes; /* Of the stored bytes. */

	/* What has come through a pipe, if it is to be read again. */
	int spool_fd;
	int spool_errno;
	uint64_t spooled_bytes;

	/* For input that is read in order. */
	uint64_t offset;
	ZSTD_inBuffer buffered;
	uint8_t *buffer;
	ZSTD_DStream *zstd;
	bool inside_frame;
	struct hs_byte_buffer front; /* Its first bytes, in case it proves to be a bounded trace. */

	struct hs_ring_reader *ring;
	uint64_t ring_start; /* The offset from which that is read. */
	uint64_t skip_below_stamp;
};

static const char *temporary_folder(void)
{
	const char *folder = getenv("TMPDIR");
	/* /tmp is often held in memory. */
	return folder && *folder ? folder : access("/var/tmp", W_OK) == 0 ? "/var/tmp" : "/tmp";
}

/* An unlinked file, or -1 with errno set. */
static int temporary_file(void)
{
	hs_auto_free char *path = hs_format("%s/heapscribe.XXXXXX", temporary_folder());
	int fd = mkostemp(path, O_CLOEXEC);
	if (fd >= 0)
		unlink(path);
	return fd;
}

static void start_spool(struct hs_byte_reader *input)
{
	input->spool_fd = temporary_file();
	input->spool_errno = input->spool_fd < 0 ? errno : 0;
}

/* A failure matters only to a rewind, which reports it. */
static void spool(struct hs_byte_reader *input, const uint8_t *bytes, size_t size)
{
	while (size && input->spool_fd >= 0 && !input->spool_errno) {
		ssize_t written = TEMP_FAILURE_RETRY(write(input->spool_fd, bytes, size));
		if (written <= 0) {
			input->spool_errno = written ? errno : ENOSPC;
			return;
		}
		input->spooled_bytes += (size_t)written;
		bytes += written;
		size -= (size_t)written;
	}
}

static ssize_t read_pipe(struct hs_byte_reader *input, uint8_t *bytes, size_t size)
{
	ssize_t got;
	while ((got = TEMP_FAILURE_RETRY(read(input->fd, bytes, size))) < 0 && errno == EAGAIN)
		poll(&(struct pollfd){ .fd = input->fd, .events = POLLIN }, 1, -1);
	if (got > 0)
		spool(input, bytes, (size_t)got);
	return got;
}

/* Like read(), of the stored bytes. */
static ssize_t read_stored(struct hs_byte_reader *input, uint8_t *bytes, size_t size)
{
	off_t offset = (off_t)(input->start + input->read_bytes);
	ssize_t got;
	if (input->is_regular)
		got = TEMP_FAILURE_RETRY(pread(input->fd, bytes, size, offset));
	else if (input->read_bytes < input->spooled_bytes)
		got = TEMP_FAILURE_RETRY(pread(input->spool_fd, bytes, size, offset));
	else
		got = read_pipe(input, bytes, size);
	if (got > 0)
		input->read_bytes += (size_t)got;
	return got;
}

static enum hs_block_status read_file(struct hs_byte_reader *input, uint64_t offset, uint8_t *bytes,
                                      size_t size)
{
	if (input->ring && offset >= HS_IN_FILE)
		return hs_read_at(input->fd, input->start + offset - HS_IN_FILE, bytes, size);

	enum hs_block_status status =
		input->ring && offset >= input->ring_start
			? hs_ring_reader_read(input->ring, offset - input->ring_start, bytes, size)
			: hs_read_at(input->fd, input->start + offset, bytes, size);
	if (status == HS_BLOCK_READ)
		input->read_bytes = HS_MAX(input->read_bytes, offset + size);
	return status;
}

/* Moves what it can from the buffer to `out`. False if zstd finds damage. */
static bool drain_buffer(struct hs_byte_reader *input, ZSTD_outBuffer *out)
{
	ZSTD_inBuffer *in = &input->buffered;
	if (!input->zstd) {
		size_t size = HS_MIN(in->size - in->pos, out->size - out->pos);
		memcpy((uint8_t *)out->dst + out->pos, input->buffer + in->pos, size);
		in->pos += size;
		out->pos += size;
	} else if (input->inside_frame || in->pos < in->size) {
		size_t wanted = ZSTD_decompressStream(input->zstd, out, in);
		input->inside_frame = wanted != 0;
		return !ZSTD_isError(wanted);
	}
	return true;
}

static enum hs_block_status fill(struct hs_byte_reader *input, ZSTD_outBuffer *out)
{
	while (out->pos < out->size) {
		if (!drain_buffer(input, out))
			return HS_BLOCK_DAMAGED;
		if (out->pos == out->size || input->buffered.pos < input->buffered.size)
			continue;

		ssize_t got = read_stored(input, input->buffer, BUFFER_BYTES);
		if (got < 0)
			return HS_BLOCK_READ_ERROR;
		if (got == 0)
			return out->pos || input->inside_frame ? HS_BLOCK_CUT : HS_BLOCK_NO_MORE;
		input->buffered = (ZSTD_inBuffer){ .src = input->buffer, .size = (size_t)got };
	}
	return HS_BLOCK_READ;
}

static enum hs_block_status read_in_order(struct hs_byte_reader *input, void *bytes, size_t size)
{
	enum hs_block_status status = fill(input, &(ZSTD_outBuffer){ .dst = bytes, .size = size });
	if (status != HS_BLOCK_READ)
		return status;
	if (input->offset == input->front.count && input->offset + size <= MOST_FRONT_BYTES)
		hs_buffer_bytes(&input->front, bytes, size);
	input->offset += size;
	return status;
}

/* Makes a plain file of input that is read in order. False with errno set. */
static bool turn_into_file(struct hs_byte_reader *input)
{
	hs_auto_close int fd = temporary_file();
	hs_auto_free void *bytes = hs_resize(NULL, BUFFER_BYTES, 1);
	if (fd < 0 || !hs_write_at(fd, 0, input->front.items, input->front.count))
		return false;
	/* Damage ends the copy, and shows as a file that is cut short. */
	for (enum hs_block_status status = HS_BLOCK_READ; status == HS_BLOCK_READ;) {
		ZSTD_outBuffer out = { .dst = bytes, .size = BUFFER_BYTES };
		status = fill(input, &out);
		if (!hs_write_at(fd, input->offset, bytes, out.pos))
			return false;
		input->offset += out.pos;
	}

	close(input->fd);
	input->fd = fd;
	fd = -1;
	ZSTD_freeDStream(input->zstd);
	input->zstd = NULL;
	input->is_regular = true;
	input->start = input->read_bytes = 0;
	input->spool_errno = 0;
	return true;
}

const char *hs_byte_reader_enter_ring(struct hs_byte_reader *input, uint64_t ring_offset,
                                      uint64_t end, bool may_change)
{
	if (input->ring)
		return end == input->ring_start ? NULL : "a second ring begins";
	if (end - ring_offset < sizeof(struct hs_ring) || end > MOST_FRONT_BYTES)
		return "the ring's header is malformed";
	if (!hs_byte_reader_is_file(input)) {
		if (!turn_into_file(input))
			return "a bounded trace from a pipe needs room for a copy in TMPDIR";
		may_change = false;
	}
	input->ring_start = end;
	input->ring = hs_ring_reader_open((struct hs_ring_source){
		input->fd, input->start, ring_offset, input->skip_below_stamp,
		may_change ? temporary_file() : -1 });
	return input->ring ? NULL : "it has neither its first events nor a checkpoint";
}

struct hs_ring_reader *hs_byte_reader_ring(const struct hs_byte_reader *input)
{
	return input->ring;
}

uint64_t hs_byte_reader_log_position(const struct hs_byte_reader *input, uint64_t offset)
{
	return input->ring ? hs_ring_reader_log_position(input->ring, offset - input->ring_start)
	                   : 0;
}

enum hs_block_status hs_byte_reader_read(struct hs_byte_reader *input, uint64_t offset, void *bytes,
                                         size_t size)
{
	if (hs_byte_reader_is_file(input))
		return read_file(input, offset, bytes, size);

	while (input->offset < offset) {
		uint8_t skipped[4096];
		enum hs_block_status status = read_in_order(
			input, skipped, HS_MIN(offset - input->offset, sizeof(skipped)));
		if (status != HS_BLOCK_READ)
			return status;
	}
	return read_in_order(input, bytes, size);
}

/* Leaves the first bytes in the buffer. False with errno set. */
static bool detect_zstd(struct hs_byte_reader *input)
{
	size_t size = 0;
	for (ssize_t got = 1; got && size < MAGIC_BYTES; size += (size_t)got) {
		got = read_stored(input, input->buffer + size, MAGIC_BYTES - size);
		if (got < 0)
			return false;
	}
	input->buffered = (ZSTD_inBuffer){ .src = input->buffer, .size = size };

	uint32_t magic = 0;
	memcpy(&magic, input->buffer, size);
	if (magic == ZSTD_MAGICNUMBER ||
	    (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START) {
		input->zstd = ZSTD_createDStream();
		if (!input->zstd)
			hs_out_of_memory();
	}
	return true;
}

/* Returns what is wrong, or NULL. */
static const char *attach(struct hs_byte_reader *input, const char *path,
                          struct hs_open_options options)
{
	struct stat status;
	if (options.regular_only && stat(path, &status) == 0 && !S_ISREG(status.st_mode))
		return "it is not a regular file";

	int flags = O_RDONLY | O_CLOEXEC | O_NOCTTY | (options.regular_only ? O_NONBLOCK : 0);
	bool is_stdin = strcmp(path, "-") == 0 && !options.regular_only;
	input->fd = is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, flags);
	if (input->fd < 0 || fstat(input->fd, &status) != 0)
		return strerror(errno);
	if (isatty(input->fd))
		return "it is a terminal";

	input->is_regular = S_ISREG(status.st_mode);
	if (input->is_regular) {
		off_t start = lseek(input->fd, 0, SEEK_CUR);
		input->start = (uint64_t)HS_MAX(start, 0);
	} else if (options.rewindable) {
		start_spool(input);
	}
	return detect_zstd(input) ? NULL : strerror(errno);
}

struct hs_byte_reader *hs_byte_reader_open(const char *path, struct hs_open_options options,
                                           struct hs_error *err)
{
	struct hs_byte_reader *input = hs_new(struct hs_byte_reader);
	input->fd = input->spool_fd = -1;
	input->skip_below_stamp = options.skip_below_stamp;
	input->buffer = hs_resize(NULL, BUFFER_BYTES, 1);

	const char *problem = attach(input, path, options);
	if (!problem)
		return input;
	hs_fail(err, "cannot read '%s': %s", path, problem);
	hs_byte_reader_close(input);
	return NULL;
}

void hs_byte_reader_close(struct hs_byte_reader *input)
{
	hs_cleanup_close(&input->fd);
	hs_cleanup_close(&input->spool_fd);
	hs_ring_reader_close(input->ring);
	hs_vector_free(&input->front);
	ZSTD_freeDStream(input->zstd);
	free(input->buffer);
	free(input);
}

bool hs_byte_reader_is_file(const struct hs_byte_reader *input)
{
	return input->is_regular && !input->zstd;
}

bool hs_byte_reader_rewind(struct hs_byte_reader *input, struct hs_error *err)
{
	if (input->spool_errno)
		return hs_fail(err,
		               "cannot keep a copy of the piped trace in '%s': %s\n"
		               "This question reads the trace twice.\n"
		               "Name a file instead, or set TMPDIR to a folder with room.",
		               temporary_folder(), strerror(input->spool_errno));
	if (!input->is_regular && input->spool_fd < 0)
		return hs_fail(err, "cannot read a piped trace twice\nName a file instead.");

	if (input->ring)
		hs_ring_reader_freeze(input->ring);
	input->read_bytes = input->offset = 0;
	input->buffered.pos = input->buffered.size = 0;
	input->inside_frame = false;
	if (input->zstd)
		ZSTD_DCtx_reset(input->zstd, ZSTD_reset_session_only);
	return true;
}

uint64_t hs_byte_reader_size(const struct hs_byte_reader *input)
{
	struct stat status;
	if (input->ring)
		return input->ring_start + hs_ring_reader_size(input->ring);
	if (!input->is_regular || fstat(input->fd, &status) != 0)
		return 0;
	return HS_MAX((uint64_t)status.st_size, input->start) - input->start;
}

uint64_t hs_byte_reader_progress(const struct hs_byte_reader *input)
{
	return input->read_bytes;
}
