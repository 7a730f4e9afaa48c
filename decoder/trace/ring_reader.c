#include "decoder/trace/ring_reader.h"

#include <errno.h>
#include <string.h>

#include "common/block.h"
#include "decoder/base/memory.h"

enum {
	COPY_STEP_BYTES = 256 << 10,
	/* Each fails only if the keeper drops the chosen start during that attempt. */
	OPEN_ATTEMPTS = 20,
	MOST_EXTENT_BYTES = 16 << 20,
};

#define MOST_OFFSET ((uint64_t)1 << 60)

struct place {
	uint64_t extent;
	uint64_t id;
	uint64_t index; /* In its chain. */
};

struct cursor {
	struct place first;
	struct place present;
};

struct start {
	struct hs_checkpoint_label label;
	struct place checkpoint; /* All zeroes for the log's own start. */
};

struct hs_ring_reader {
	struct hs_ring_source source;
	uint64_t extent_bytes;
	struct hs_checkpoint_label label;
	struct hs_checkpoint_label oldest;
	struct cursor checkpoint;
	struct cursor log;
	uint64_t copied_bytes;
	bool is_frozen;
};

enum hs_block_status hs_read_at(int fd, uint64_t offset, void *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t got = TEMP_FAILURE_RETRY(
			pread(fd, (char *)bytes + done, size - done, (off_t)(offset + done)));
		if (got <= 0)
			return got ? HS_BLOCK_READ_ERROR : done ? HS_BLOCK_CUT : HS_BLOCK_NO_MORE;
		done += (size_t)got;
	}
	return HS_BLOCK_READ;
}

bool hs_write_at(int fd, uint64_t offset, const void *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		errno = ENOSPC;
		ssize_t written = TEMP_FAILURE_RETRY(pwrite(fd, (const char *)bytes + done,
		                                            size - done, (off_t)(offset + done)));
		if (written <= 0)
			return false;
		done += (size_t)written;
	}
	return true;
}

static enum hs_block_status read_file(const struct hs_ring_reader *reader, uint64_t offset,
                                      void *bytes, size_t size)
{
	if (offset >= MOST_OFFSET)
		return HS_BLOCK_DAMAGED;
	enum hs_block_status status =
		hs_read_at(reader->source.fd, reader->source.base + offset, bytes, size);
	return status == HS_BLOCK_NO_MORE ? HS_BLOCK_CUT : status;
}

/* A read is not atomic, so a word that another process changes is read until it stays the same. */
static uint64_t read_word(const struct hs_ring_reader *reader, size_t offset_in_ring)
{
	uint64_t word = 0, before;
	do {
		before = word;
		if (read_file(reader, reader->source.ring_offset + offset_in_ring, &word,
		              sizeof(word)) != HS_BLOCK_READ)
			return 0;
	} while (word != before);
	return word;
}

#define RING_WORD(reader, member) read_word(reader, offsetof(struct hs_ring, member))

static enum hs_block_status check_extent(const struct hs_ring_reader *reader, struct place place,
                                         uint64_t *next)
{
	struct hs_extent_header header = { 0 };
	enum hs_block_status status = read_file(reader, place.extent, &header, sizeof(header));
	*next = header.next;
	return status == HS_BLOCK_READ && header.id != place.id ? HS_BLOCK_OVERWRITTEN : status;
}

static enum hs_block_status move_to(const struct hs_ring_reader *reader, struct cursor *cursor,
                                    uint64_t index)
{
	struct place *place = &cursor->present;
	if (index < place->index)
		*place = cursor->first;
	while (place->index < index) {
		uint64_t next;
		enum hs_block_status status = check_extent(reader, *place, &next);
		if (status != HS_BLOCK_READ)
			return status;
		*place = (struct place){ next, place->id + 1, place->index + 1 };
	}
	return HS_BLOCK_READ;
}

/* An extent loses its id before it is used again, so one that has it after a read was intact. */
static enum hs_block_status read_chain(const struct hs_ring_reader *reader, struct cursor *cursor,
                                       uint64_t position, char *bytes, size_t size)
{
	const uint64_t room = reader->extent_bytes - sizeof(struct hs_extent_header);
	while (size > 0) {
		size_t part = HS_MIN(size, room - position % room);
		uint64_t unused;
		enum hs_block_status status = move_to(reader, cursor, position / room);
		if (status == HS_BLOCK_READ)
			status =
				read_file(reader,
			                  cursor->present.extent + sizeof(struct hs_extent_header) +
			                          position % room,
			                  bytes, part);
		if (status == HS_BLOCK_READ)
			status = check_extent(reader, cursor->present, &unused);
		if (status != HS_BLOCK_READ)
			return status;
		position += part;
		bytes += part;
		size -= part;
	}
	return HS_BLOCK_READ;
}

uint64_t hs_ring_reader_log_position(const struct hs_ring_reader *reader, uint64_t offset)
{
	return reader->label.log_position + offset - HS_MIN(offset, reader->label.block_bytes);
}

uint64_t hs_ring_reader_size(const struct hs_ring_reader *reader)
{
	if (reader->is_frozen)
		return reader->copied_bytes;
	uint64_t log_bytes = HS_MIN(RING_WORD(reader, log_bytes), MOST_OFFSET);
	return reader->label.block_bytes + log_bytes -
	       HS_MIN(log_bytes, reader->label.log_position);
}

static enum hs_block_status read_in_place(struct hs_ring_reader *reader, uint64_t offset,
                                          char *bytes, size_t size)
{
	const uint64_t block_bytes = reader->label.block_bytes;
	size_t first_part = HS_MIN(size, block_bytes - HS_MIN(offset, block_bytes));
	enum hs_block_status status = read_chain(reader, &reader->checkpoint,
	                                         sizeof(reader->label) + offset, bytes, first_part);
	return status != HS_BLOCK_READ ? status
	                               : read_chain(reader, &reader->log,
	                                            hs_ring_reader_log_position(reader, offset),
	                                            bytes + first_part, size - first_part);
}

void hs_ring_reader_drop_copy(struct hs_ring_reader *reader)
{
	hs_cleanup_close(&reader->source.copy_fd);
	reader->source.copy_fd = -1;
	reader->copied_bytes = 0;
	reader->is_frozen = false;
}

void hs_ring_reader_freeze(struct hs_ring_reader *reader)
{
	reader->is_frozen = reader->source.copy_fd >= 0;
}

enum hs_block_status hs_ring_reader_read(struct hs_ring_reader *reader, uint64_t offset,
                                         void *bytes, size_t size)
{
	size_t copied = HS_MIN(size, reader->copied_bytes - HS_MIN(offset, reader->copied_bytes));
	enum hs_block_status status = hs_read_at(reader->source.copy_fd, offset, bytes, copied);
	if (status != HS_BLOCK_READ || copied == size)
		return status;
	uint64_t end = hs_ring_reader_size(reader);
	if (offset + size > end)
		return offset >= end ? HS_BLOCK_NO_MORE : HS_BLOCK_CUT;

	char *rest = (char *)bytes + copied;
	status = read_in_place(reader, offset + copied, rest, size - copied);
	if (status != HS_BLOCK_READ || reader->source.copy_fd < 0 ||
	    offset + copied != reader->copied_bytes)
		return status;
	/* Without room for a copy, reading in place may still be fast enough. */
	if (hs_write_at(reader->source.copy_fd, reader->copied_bytes, rest, size - copied))
		reader->copied_bytes = offset + size;
	else
		hs_ring_reader_drop_copy(reader);
	return status;
}

static struct place log_place(const struct hs_ring_reader *reader,
                              const struct hs_checkpoint_label *label)
{
	uint64_t index = hs_extent_index(reader->extent_bytes, label->log_position);
	return (struct place){ label->log_extent, HS_FIRST_LOG_ID + index, index };
}

static bool is_in_log(const struct hs_ring_reader *reader, const struct hs_checkpoint_label *label)
{
	uint64_t unused;
	return check_extent(reader, log_place(reader, label), &unused) == HS_BLOCK_READ;
}

static bool read_checkpoint(const struct hs_ring_reader *reader, size_t slot, struct start *start)
{
	const size_t slot_offset = offsetof(struct hs_ring, checkpoints) + slot * sizeof(uint64_t);
	const uint64_t extent = read_word(reader, slot_offset);
	struct {
		struct hs_extent_header header;
		struct hs_checkpoint_label label;
	} first;
	if (!extent || read_file(reader, extent, &first, sizeof(first)) != HS_BLOCK_READ)
		return false;
	*start = (struct start){ first.label, { extent, first.header.id, 0 } };
	/* Had the slot been emptied meanwhile, the extent might start one that is not yet whole. */
	return first.header.id >= HS_FIRST_CHECKPOINT_ID &&
	       first.label.crc ==
	               hs_crc32(&first.label, offsetof(struct hs_checkpoint_label, crc)) &&
	       first.label.block_bytes < MOST_OFFSET && read_word(reader, slot_offset) == extent &&
	       is_in_log(reader, &first.label);
}

static bool choose_start(struct hs_ring_reader *reader)
{
	struct start oldest = { .label.log_extent = RING_WORD(reader, first_extent) }, start;
	bool has_oldest = !RING_WORD(reader, log_bytes) || is_in_log(reader, &oldest.label);
	struct start newest = { 0 };

	for (size_t slot = 0; slot < HS_RING_CHECKPOINTS; slot++) {
		if (!read_checkpoint(reader, slot, &start))
			continue;
		/* One before the first event is better than none: it has what a child inherited. */
		if (!has_oldest || !start.label.event ||
		    (oldest.label.event && start.label.log_position < oldest.label.log_position))
			oldest = start;
		has_oldest = true;
		if (start.label.stamp < reader->source.skip_below_stamp &&
		    start.label.log_position >= newest.label.log_position)
			newest = start;
	}

	start = newest.checkpoint.extent ? newest : oldest;
	reader->oldest = oldest.label;
	reader->label = start.label;
	reader->checkpoint = (struct cursor){ start.checkpoint, start.checkpoint };
	reader->log.first = reader->log.present = log_place(reader, &start.label);
	return has_oldest;
}

/* False if the start was overwritten meanwhile. Other trouble is met again in due course. */
static bool copy_all(struct hs_ring_reader *reader)
{
	hs_auto_free void *bytes = hs_resize(NULL, COPY_STEP_BYTES, 1);
	const uint64_t end = hs_ring_reader_size(reader);
	enum hs_block_status status = HS_BLOCK_READ;
	reader->copied_bytes = 0;
	while (status == HS_BLOCK_READ && reader->source.copy_fd >= 0 && reader->copied_bytes < end)
		status = hs_ring_reader_read(reader, reader->copied_bytes, bytes,
		                             HS_MIN(end - reader->copied_bytes, COPY_STEP_BYTES));
	return status != HS_BLOCK_OVERWRITTEN;
}

struct hs_ring_reader *hs_ring_reader_open(struct hs_ring_source source)
{
	struct hs_ring_reader *reader = hs_new(struct hs_ring_reader);
	reader->source = source;
	reader->extent_bytes = RING_WORD(reader, extent_bytes);
	bool is_sound = reader->extent_bytes >= HS_RING_ALIGNMENT &&
	                reader->extent_bytes <= MOST_EXTENT_BYTES;

	for (int attempt = 1; is_sound && attempt <= OPEN_ATTEMPTS; attempt++) {
		if (choose_start(reader) && (copy_all(reader) || attempt == OPEN_ATTEMPTS))
			return reader;
	}
	hs_ring_reader_close(reader);
	return NULL;
}

void hs_ring_reader_close(struct hs_ring_reader *reader)
{
	if (reader)
		hs_cleanup_close(&reader->source.copy_fd);
	free(reader);
}

const struct hs_checkpoint_label *hs_ring_reader_oldest(const struct hs_ring_reader *reader)
{
	return &reader->oldest;
}

bool hs_ring_reader_find_end(struct hs_ring_reader *reader, struct hs_chain *chain)
{
	const uint64_t log_bytes = RING_WORD(reader, log_bytes);
	const uint64_t index = hs_extent_index(reader->extent_bytes, log_bytes);
	if (!log_bytes || move_to(reader, &reader->log, index) != HS_BLOCK_READ)
		return false;
	chain->extent = reader->log.present.extent;
	chain->id = reader->log.present.id;
	chain->used_bytes = sizeof(struct hs_extent_header) + log_bytes -
	                    index * (reader->extent_bytes - sizeof(struct hs_extent_header));
	return true;
}
