#include "decoder/trace/ring_writer.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "decoder/trace/ring_reader.h"

/* Reads the header of the block at `*offset`, and moves on to the next. Returns its kind, or 0. */
static unsigned pass_block(int fd, uint64_t *offset, uint64_t *payload_offset)
{
	struct hs_block_header header;
	if (hs_read_at(fd, *offset, &header, sizeof(header)) != HS_BLOCK_READ ||
	    !hs_block_header_is_intact(&header))
		return 0;
	*payload_offset = *offset + sizeof(header) + header.padding_bytes;
	*offset = *payload_offset + header.stored_bytes;
	return header.kind;
}

static bool find_ring(struct hs_ring_writer *writer)
{
	uint64_t offset = sizeof(struct hs_file_header), unused;
	struct stat status;
	if (pass_block(writer->fd, &offset, &unused) != HS_BLOCK_PROCESS)
		return false;
	writer->control_offset = offset;
	return pass_block(writer->fd, &offset, &writer->control_payload_offset) &&
	       pass_block(writer->fd, &offset, &writer->ring_offset) == HS_BLOCK_RING &&
	       offset - writer->ring_offset >= sizeof(struct hs_ring) &&
	       writer->ring_offset % _Alignof(struct hs_ring) == 0 &&
	       fstat(writer->fd, &status) == 0 && (uint64_t)status.st_size >= offset;
}

static size_t front_bytes(const struct hs_ring_writer *writer)
{
	return writer->ring_offset + sizeof(struct hs_ring);
}

static bool map_front(struct hs_ring_writer *writer)
{
	void *front =
		mmap(NULL, front_bytes(writer), PROT_READ | PROT_WRITE, MAP_SHARED, writer->fd, 0);
	if (front == MAP_FAILED)
		return false;
	writer->front = front;
	writer->ring = (struct hs_ring *)(writer->front + writer->ring_offset);
	writer->size = writer->keep_bytes = writer->ring->keep_bytes;
	writer->extent_bytes = HS_MAX(writer->ring->extent_bytes, HS_RING_ALIGNMENT);
	writer->last_id = HS_FIRST_CHECKPOINT_ID;
	hs_vector_push(&writer->starts, { .label.log_extent = writer->ring->first_extent });
	return true;
}

struct hs_ring_writer *hs_ring_writer_open(const char *path, bool *is_bounded, struct hs_error *err)
{
	struct hs_ring_writer *writer = hs_new(struct hs_ring_writer);
	writer->fd = open(path, O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	*is_bounded = writer->fd < 0 || find_ring(writer);
	if (writer->fd >= 0 && *is_bounded && map_front(writer))
		return writer;
	hs_fail(err, "cannot write to '%s': %s", path, strerror(errno));
	hs_ring_writer_close(writer);
	return NULL;
}

void hs_ring_writer_close(struct hs_ring_writer *writer)
{
	if (!writer)
		return;
	if (writer->front)
		munmap(writer->front, front_bytes(writer));
	hs_cleanup_close(&writer->fd);
	hs_vector_free(&writer->starts);
	hs_vector_free(&writer->unused);
	free(writer);
}

bool hs_ring_writer_has_ended(const struct hs_ring_writer *writer)
{
	/* A tracer that cannot append its END block writes it over this one. */
	if (writer->front[writer->control_offset] != HS_BLOCK_CONTROL)
		return true;
	const struct hs_control *control = (void *)(writer->front + writer->control_payload_offset);
	return control->has_ended || control->state == HS_CONTROL_STOPPED;
}

static uint64_t spare_count(const struct hs_ring *ring)
{
	return HS_MIN(ring->spares_given - ring->spares_taken, HS_RING_SPARES);
}

uint64_t hs_ring_writer_used_bytes(const struct hs_ring_writer *writer)
{
	uint64_t free_bytes =
		(spare_count(writer->ring) + writer->unused.count) * writer->extent_bytes;
	uint64_t end = writer->ring->end;
	return end - HS_MIN(end, free_bytes);
}

static uint64_t next_extent(const struct hs_ring_writer *writer, uint64_t extent)
{
	struct hs_extent_header header = { 0 };
	hs_read_at(writer->fd, extent, &header, sizeof(header));
	return header.next;
}

/* From the first on, so that a reader who finds an extent intact can count on those after it. */
static void give_up_chain(struct hs_ring_writer *writer, uint64_t extent, uint64_t stop)
{
	while (extent && extent != stop) {
		uint64_t next = next_extent(writer, extent);
		const struct hs_extent_header none = { 0 };
		if (!hs_write_at(writer->fd, extent, &none, sizeof(none)))
			return;
		if (extent >= writer->size)
			(void)!fallocate(writer->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
			                 (off_t)extent, (off_t)writer->extent_bytes);
		hs_vector_push(&writer->unused, extent);
		extent = next;
	}
}

static bool write_at(void *context, uint64_t offset, const void *bytes, size_t size)
{
	return hs_write_at(((struct hs_ring_writer *)context)->fd, offset, bytes, size);
}

static uint64_t find_log_extent(const struct hs_ring_writer *writer, uint64_t position)
{
	const struct hs_checkpoint_label *last =
		&writer->starts.items[writer->starts.count - 1].label;
	uint64_t extent = last->log_extent;
	for (uint64_t index = hs_extent_index(writer->extent_bytes, last->log_position);
	     extent && index < hs_extent_index(writer->extent_bytes, position); index++)
		extent = next_extent(writer, extent);
	return extent;
}

/* A checkpoint may need more extents than the queue holds, so it is filled as they are taken. */
static bool append_blocks(struct hs_ring_writer *writer, struct hs_chain *chain,
                          const struct hs_byte_buffer *blocks)
{
	for (size_t done = 0; done < blocks->count; done += writer->extent_bytes) {
		hs_ring_writer_hand_over(writer, 2 * writer->extent_bytes);
		if (!hs_chain_append(chain, blocks->items + done,
		                     HS_MIN(blocks->count - done, writer->extent_bytes)))
			return false;
	}
	return true;
}

bool hs_ring_writer_add(struct hs_ring_writer *writer, struct hs_checkpoint_label label,
                        const struct hs_byte_buffer *blocks)
{
	struct hs_ring_start start = { .label = label };
	start.label.block_bytes = blocks->count;
	start.label.log_extent = find_log_extent(writer, label.log_position);
	start.label.crc = hs_crc32(&start.label, offsetof(struct hs_checkpoint_label, crc));
	while (start.slot < HS_RING_CHECKPOINTS && writer->ring->checkpoints[start.slot])
		start.slot++;
	errno = EIO;
	if (!start.label.log_extent || start.slot == HS_RING_CHECKPOINTS)
		return false;

	struct hs_chain chain = { writer->ring, writer->extent_bytes, write_at, writer,
		                  .id = writer->last_id };
	bool is_written = hs_chain_append(&chain, &start.label, sizeof(start.label));
	start.extent = chain.extent;
	is_written = is_written && append_blocks(writer, &chain, blocks);
	writer->last_id = chain.id + 1;
	if (!is_written) {
		int error = errno;
		give_up_chain(writer, start.extent, 0);
		errno = error;
		return false;
	}
	writer->ring->checkpoints[start.slot] = start.extent;
	hs_vector_push(&writer->starts, start);
	return true;
}

void hs_ring_writer_remove(struct hs_ring_writer *writer, size_t index)
{
	struct hs_ring_start *start = &writer->starts.items[index];
	if (start->extent)
		writer->ring->checkpoints[start->slot] = 0;
	give_up_chain(writer, start->extent, 0);
	if (index == 0)
		give_up_chain(writer, start->label.log_extent, start[1].label.log_extent);
	memmove(start, start + 1, (--writer->starts.count - index) * sizeof(*start));
}

static int compare_falling(const void *left, const void *right)
{
	return hs_compare_u64(*(const uint64_t *)right, *(const uint64_t *)left);
}

void hs_ring_writer_hand_over(struct hs_ring_writer *writer, uint64_t least_bytes)
{
	struct hs_ring *ring = writer->ring;
	hs_vector_sort(&writer->unused, compare_falling);
	while (writer->unused.count && spare_count(ring) < HS_RING_SPARES) {
		uint64_t extent = writer->unused.items[writer->unused.count - 1];
		if (extent >= writer->size &&
		    spare_count(ring) * writer->extent_bytes >= least_bytes)
			break;
		ring->spares[ring->spares_given % HS_RING_SPARES] = extent;
		ring->spares_given++;
		writer->unused.count--;
	}
}

uint64_t hs_ring_writer_reserve(struct hs_ring_writer *writer, uint64_t size)
{
	struct statvfs disk;
	struct stat file;
	if (fstatvfs(writer->fd, &disk) != 0 || fstat(writer->fd, &file) != 0 || !disk.f_blocks)
		return size;
	size = HS_MIN(size,
	              (uint64_t)file.st_blocks * S_BLKSIZE + disk.f_bavail * disk.f_frsize / 2);
	/* Where the file system sets nothing aside, a full disk stops the trace as it does any. */
	(void)!fallocate(writer->fd, FALLOC_FL_KEEP_SIZE, 0, (off_t)size);
	return size;
}

void hs_ring_writer_trim(struct hs_ring_writer *writer)
{
	struct stat file;
	if (fstat(writer->fd, &file) == 0)
		(void)!ftruncate(writer->fd, file.st_size);
}

bool hs_ring_writer_append(struct hs_ring_writer *writer, const struct hs_block *block)
{
	struct hs_chain chain = { writer->ring, writer->extent_bytes, write_at, writer,
		                  .extent = 0 };
	struct hs_ring_reader *reader = hs_ring_reader_open(
		(struct hs_ring_source){ writer->fd, 0, writer->ring_offset,
	                                 .skip_below_stamp = UINT64_MAX, .copy_fd = -1 });
	bool has_end = reader && hs_ring_reader_find_end(reader, &chain);
	hs_ring_reader_close(reader);
	errno = EIO;
	if (!has_end || !hs_chain_append(&chain, &block->header, sizeof(block->header)) ||
	    !hs_chain_append(&chain, block->stored, block->header.stored_bytes))
		return false;
	writer->ring->log_bytes += sizeof(block->header) + block->header.stored_bytes;
	return true;
}
