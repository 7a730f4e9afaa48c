#include "preload/record/trace.h"

#include <string.h>

#include "preload/base/descriptor.h"
#include "preload/base/libc.h"
#include "preload/base/lock.h"
#include "preload/base/log.h"
#include "preload/base/pages.h"
#include "preload/base/wiped_on_fork.h"
#include "preload/record/clock.h"
#include "preload/record/output.h"
#include "preload/record/ring_sink.h"

enum {
	END_MAX_BYTES = 512, /* Of an END block's payload. */
	MAPPED_ALIGNMENT = 64,
	PROCESS_FIXED_BYTES = 1024,
};

static struct hs_sink *sink;
static _Atomic bool is_open;
static uint64_t max_file_bytes;

/* The CONTROL block, whole: its place can take an END block when nothing can be appended. */
static struct hs_block_header *control_block;
static size_t control_block_bytes;
static struct hs_control *control;

static struct hs_ring *ring; /* NULL unless the trace is bounded. */

bool hs_trace_is_open(void)
{
	return is_open;
}

bool hs_trace_is_mapped(void)
{
	return sink && sink->map_last;
}

uint64_t hs_trace_keep_bytes(void)
{
	return ring ? ring->keep_bytes : 0;
}

bool hs_trace_is_limited(void)
{
	return ring || max_file_bytes;
}

struct hs_control *hs_trace_control(void)
{
	return is_open ? control : NULL;
}

static struct hs_block make_end_block(struct hs_end_record end, uint8_t payload[END_MAX_BYTES])
{
	end.time_us = hs_clock_now_us();
	end.detail.size = HS_MIN(end.detail.size, END_MAX_BYTES - 64);
	struct hs_fields fields = hs_fields_writing(payload, END_MAX_BYTES);
	hs_end_record_fields(&fields, &end);
	return hs_block_make((struct hs_block_header){ .kind = HS_BLOCK_END }, payload,
	                     (size_t)(fields.next - payload), NULL);
}

/* The last resort for an END block, as it needs no descriptor and no free space. */
static void overwrite_control_block(struct hs_block block)
{
	size_t payload_at = control_block_bytes - block.header.stored_bytes;
	block.header.padding_bytes = (uint16_t)(payload_at - sizeof(block.header));
	hs_block_header_seal(&block.header);
	memcpy((char *)control_block + payload_at, block.stored, block.header.stored_bytes);
	memcpy(control_block, &block.header, sizeof(block.header));
}

void hs_trace_stop_locked(const char *cause, int error)
{
	HS_ASSERT(hs_holds_lock(HS_LOCK_TRACE));
	if (!is_open)
		return;
	if (error == HS_EFORBIDDEN) {
		cause = "the program's seccomp filter forbids a system call that recording needs";
		error = 0;
	}
	is_open = false;
	hs_epoch_raise();
	if (control)
		control->state = HS_CONTROL_STOPPED;

	uint8_t payload[END_MAX_BYTES];
	const struct hs_block end = make_end_block(
		(struct hs_end_record){ HS_END_STOPPED, (uint32_t)error, 0, hs_text_of(cause) },
		payload);
	if (!hs_block_write(sink, &end) && control)
		overwrite_control_block(end);

	hs_log_warn("the trace '%s' stopped because %s%s%s. The program runs on untraced.",
	            hs_output_name(), cause, error ? ": " : "", error ? hs_errno_text(error) : "");
}

void hs_trace_close_locked(void)
{
	is_open = false;
}

void hs_trace_stop(const char *cause, int error)
{
	hs_lock(HS_LOCK_TRACE);
	hs_trace_stop_locked(cause, error);
	hs_unlock(HS_LOCK_TRACE);
}

/* The file's size after so many bytes, and the END block that must always fit after them. */
static uint64_t size_after(size_t size)
{
	return sink->written_bytes + size + sizeof(struct hs_block_header) + END_MAX_BYTES;
}

static bool is_within_max_size(size_t size)
{
	return !max_file_bytes || size_after(size) <= max_file_bytes;
}

bool hs_trace_has_room_locked(size_t size)
{
	return is_within_max_size(size) &&
	       (!sink->map_last || size_after(size) <= hs_sys_get_limit(RLIMIT_FSIZE).rlim_cur);
}

static bool write_parts(const struct iovec *parts, size_t count)
{
	HS_ASSERT(hs_holds_lock(HS_LOCK_TRACE));
	size_t size = 0;
	for (size_t i = 0; i < count; i++)
		size += parts[i].iov_len;

	if (!is_open)
		return false;
	if (!is_within_max_size(size))
		hs_trace_stop_locked("it reached HEAPSCRIBE_MAX_SIZE", 0);
	else if (!hs_trace_has_room_locked(size))
		hs_trace_stop_locked("it reached the limit on file size (ulimit -f)", EFBIG);
	else if (!sink->write(sink, parts, count))
		hs_trace_stop_locked("it could not be written", errno);
	return is_open;
}

bool hs_trace_write_locked(const struct hs_block *block)
{
	const struct iovec parts[] = {
		{ (void *)&block->header, sizeof(block->header) },
		{ (void *)block->stored, block->header.stored_bytes },
	};
	return write_parts(parts, HS_COUNT_OF(parts));
}

bool hs_trace_append(struct hs_block_header label, const void *payload, size_t size)
{
	struct hs_compressor *compressor = hs_compressor_take();
	const struct hs_block block = hs_block_make(label, payload, size, compressor);

	hs_lock(HS_LOCK_TRACE);
	bool written = hs_trace_write_locked(&block);
	hs_unlock(HS_LOCK_TRACE);
	hs_compressor_give_back(compressor);
	return written;
}

void hs_trace_write_end_locked(struct hs_end_record end)
{
	uint8_t payload[END_MAX_BYTES];
	const struct hs_block block = make_end_block(end, payload);
	if (hs_trace_control())
		control->has_ended = end.reason != HS_END_NONE;
	hs_trace_write_locked(&block);
}

/*
 * Appends a block of zeroes if `payload` is NULL. Writing them, and not leaving a hole, makes a
 * full disk an error now and not a SIGBUS later. Returns the length of the whole block, or 0.
 */
static size_t append_mapped_block(enum hs_block_kind kind, void *payload, size_t size)
{
	static uint8_t zeroes[HS_COMPRESSED_PAYLOAD_BYTES];

	struct hs_block_header header = {
		.kind = kind,
		.coding = HS_CODING_MAPPED,
		.padding_bytes = -(sink->written_bytes + sizeof(header)) % MAPPED_ALIGNMENT,
		.stored_bytes = (uint32_t)size,
		.plain_bytes = (uint32_t)size,
	};
	hs_block_header_seal(&header);
	const struct iovec parts[] = {
		{ &header, sizeof(header) },
		{ zeroes, header.padding_bytes },
		{ payload ? payload : zeroes, size },
	};
	return write_parts(parts, HS_COUNT_OF(parts)) ? sizeof(header) + header.padding_bytes + size
	                                              : 0;
}

/* File systems that map nothing fail in many ways. Whatever the error, go on as for a pipe. */
static void *map_last(size_t size)
{
	void *memory = sink->map_last(sink, size);
	if (!memory)
		sink->map_last = NULL;
	return memory;
}

struct hs_live_buffer *hs_trace_add_buffer_locked(size_t size)
{
	struct hs_live_buffer *buffer;
	size += sizeof(*buffer);

	if (!hs_pages_can_spare(size))
		hs_trace_stop_locked("the program is near its limit on address space (ulimit -v)",
		                     ENOMEM);
	if (!is_open || (sink->map_last && !append_mapped_block(HS_BLOCK_LIVE, NULL, size)))
		return NULL;
	buffer = sink->map_last ? map_last(size) : NULL;
	if (!buffer) {
		buffer = hs_sys_mmap(NULL, size, PROT_READ | PROT_WRITE,
		                     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		buffer = buffer == MAP_FAILED ? NULL : buffer;
	}

	if (buffer)
		hs_pages_count((int64_t)size);
	else
		hs_trace_stop_locked("a buffer could not be mapped", errno);
	return buffer;
}

static void drop_mapping(void *memory, size_t size, bool keep_writable)
{
	size_t lead = (uintptr_t)memory % HS_PAGE_BYTES;
	if (keep_writable)
		hs_sys_mmap((char *)memory - lead, lead + size, PROT_READ | PROT_WRITE,
		            MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
	else
		hs_sys_munmap((char *)memory - lead, lead + size);
}

void hs_trace_drop_buffer(struct hs_live_buffer *buffer, size_t size, bool keep_writable)
{
	drop_mapping(buffer, sizeof(*buffer) + size, keep_writable);
	hs_pages_count(-(int64_t)(sizeof(*buffer) + size));
}

static void add_control_block(void)
{
	control_block_bytes = append_mapped_block(HS_BLOCK_CONTROL, NULL, sizeof(*control));
	control_block = control_block_bytes ? map_last(control_block_bytes) : NULL;
	if (control_block)
		control = (void *)((char *)control_block + control_block_bytes - sizeof(*control));
}

static void start_ring(uint64_t keep_bytes)
{
	static struct hs_ring initial;
	if (!control) {
		hs_log_warn(
			"HEAPSCRIBE_KEEP does not bound '%s', which is no file that can be mapped.",
			hs_output_name());
		return;
	}
	hs_ring_init(&initial, keep_bytes,
	             sink->written_bytes + sizeof(struct hs_block_header) + MAPPED_ALIGNMENT +
	                     sizeof(initial));
	if (!append_mapped_block(HS_BLOCK_RING, &initial, sizeof(initial)))
		return;
	ring = sink->map_last(sink, sizeof(*ring));
	if (ring) {
		sink = hs_ring_sink(ring);
		return;
	}
	/* Readers look for no block after that one, so the END block goes before it. */
	static const char cause[] = "its header could not be mapped";
	const struct hs_end_record end = { HS_END_STOPPED, (uint32_t)errno, 0, hs_text_of(cause) };
	uint8_t payload[END_MAX_BYTES];
	hs_trace_stop_locked(cause, errno);
	overwrite_control_block(make_end_block(end, payload));
}

/* Returns false with errno set. */
static bool write_first_blocks(struct hs_process_record *process)
{
	size_t capacity = PROCESS_FIXED_BYTES + process->executable.size + process->arguments.size +
	                  process->directory.size + process->allocator.size +
	                  process->parent_trace.size;
	uint8_t *payload = hs_sys_mmap(NULL, capacity, PROT_READ | PROT_WRITE,
	                               MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (payload == MAP_FAILED)
		return false;

	struct hs_fields fields = hs_fields_writing(payload, capacity);
	hs_process_record_fields(&fields, process);
	struct hs_file_header file_header = hs_file_header_make();
	struct hs_block block = hs_block_make((struct hs_block_header){ .kind = HS_BLOCK_PROCESS },
	                                      payload, (size_t)(fields.next - payload), NULL);
	const struct iovec parts[] = {
		{ &file_header, sizeof(file_header) },
		{ &block.header, sizeof(block.header) },
		{ payload, block.header.stored_bytes },
	};
	bool is_written = sink->write(sink, parts, HS_COUNT_OF(parts));
	HS_KEEP_ERRNO;
	hs_sys_munmap(payload, capacity);
	return is_written;
}

bool hs_trace_create(struct hs_sink *new_sink, struct hs_process_record *process,
                     const struct hs_settings *settings)
{
	sink = new_sink;
	max_file_bytes = settings->max_size_bytes;
	hs_lock(HS_LOCK_TRACE);
	is_open = write_first_blocks(process);

	if (!is_open)
		hs_log_warn("cannot write the trace to '%s': %s. The program runs untraced.",
		            hs_output_name(), hs_errno_text(errno));
	else if (sink->map_last)
		add_control_block();
	if (is_open && settings->keep_bytes)
		start_ring(settings->keep_bytes);
	hs_unlock(HS_LOCK_TRACE);
	return is_open;
}

void hs_trace_forget(void)
{
	is_open = false;
	if (control)
		drop_mapping(control_block, control_block_bytes, false);
	if (ring)
		drop_mapping(ring, sizeof(*ring), false);
	control = NULL;
	ring = NULL;
	sink = NULL;
	hs_lock(HS_LOCK_TRACE);
	hs_kept_close_all();
	hs_unlock(HS_LOCK_TRACE);
}
