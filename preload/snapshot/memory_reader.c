#include "preload/snapshot/memory_reader.h"

#include <string.h>
#include <sys/prctl.h>
#include <sys/sysinfo.h>

#include "preload/base/libc.h"

#define PAGE_PRESENT ((uint64_t)1 << 63)
#define PAGE_SWAPPED ((uint64_t)1 << 62)
#define PAGE_IS_FILES ((uint64_t)1 << 61)
#define PAGE_IS_GUARD ((uint64_t)1 << 58)

void hs_memory_reader_open(struct hs_memory_reader *reader)
{
	struct sysinfo system;
	reader->has_swapped =
		hs_syscall(SYS_sysinfo, &system) < 0 || system.freeswap != system.totalswap;
	reader->is_filtered = hs_syscall(SYS_prctl, PR_GET_SECCOMP) > 0;
	reader->copies_directly = false;
	reader->pagemap_fd = hs_sys_open("/proc/thread-self/pagemap", O_RDONLY, 0);
	reader->memory_fd = hs_sys_open("/proc/thread-self/mem", O_RDONLY, 0);
}

void hs_memory_reader_close(struct hs_memory_reader *reader)
{
	if (reader->pagemap_fd >= 0)
		hs_sys_close(reader->pagemap_fd);
	if (reader->memory_fd >= 0)
		hs_sys_close(reader->memory_fd);
}

static bool ask_pagemap(struct hs_memory_reader *reader, uint64_t start, size_t page_count,
                        bool is_shared, uint8_t *used)
{
	const size_t size = page_count * sizeof(uint64_t);
	if (hs_syscall(SYS_pread64, reader->pagemap_fd, reader->entries, size,
	               start / HS_PAGE_BYTES * sizeof(uint64_t)) != (long)size)
		return false;
	for (size_t i = 0; i < page_count; i++)
		used[i] = reader->entries[i] & (PAGE_PRESENT | PAGE_SWAPPED) &&
		          !(reader->entries[i] & PAGE_IS_GUARD) &&
		          (is_shared || !(reader->entries[i] & PAGE_IS_FILES));
	return true;
}

/* systemd's usual filter for services kills a process that makes this call. */
static bool ask_mincore(const struct hs_memory_reader *reader, uint64_t start, size_t page_count,
                        uint8_t *used)
{
	if (reader->is_filtered ||
	    hs_syscall(SYS_mincore, start, page_count * HS_PAGE_BYTES, used) < 0)
		return false;
	for (size_t i = 0; i < page_count; i++)
		used[i] &= 1;
	return true;
}

/*
 * Reading an untouched page takes no memory, unless it is a shared one. What has no access is
 * nearly always a guard or a reservation, which every process with threads has.
 */
static void guess_used(struct hs_memory_reader *reader, size_t page_count,
                       const struct hs_searched_area *area, uint8_t *used)
{
	memset(used, !area->is_shared && !area->is_protected, page_count);
	reader->has_missed |= area->is_shared && !area->is_protected;
}

/*
 * A shared page need not be in our tables, and a process that has changed its user may not open its
 * pagemap. mincore() cannot tell a swapped page from an untouched one.
 */
void hs_memory_find_used(struct hs_memory_reader *reader, uint64_t start, size_t page_count,
                         const struct hs_searched_area *area, uint8_t *used)
{
	const bool is_shared = area->is_shared;
	if ((is_shared && ask_mincore(reader, start, page_count, used)) ||
	    ask_pagemap(reader, start, page_count, is_shared, used))
		return;
	/* Without pagemap, a file's own pages cannot be told from those that were written to. */
	if (!area->may_hold_blocks)
		memset(used, 0, page_count);
	else if (is_shared || (reader->has_swapped && !area->is_protected) ||
	         !ask_mincore(reader, start, page_count, used))
		guess_used(reader, page_count, area, used);
}

static size_t copy_directly(uint8_t *copy, struct hs_address_range range)
{
	size_t done = 0;
	while (done < range.size && hs_sys_is_readable(range.start + done)) {
		size_t part = HS_MIN(range.size - done,
		                     HS_PAGE_BYTES - (range.start + done) % HS_PAGE_BYTES);
		memcpy(copy + done, (const void *)(range.start + done), part);
		done += part;
	}
	return done;
}

size_t hs_memory_copy(struct hs_memory_reader *reader, void *copy, struct hs_address_range range)
{
	if (!reader->copies_directly) {
		long size = hs_sys_read_memory(copy, range);
		if (size >= 0 || errno == EFAULT)
			return (size_t)HS_MAX(size, 0);
		reader->copies_directly = true;
	}
	return copy_directly(copy, range);
}

size_t hs_memory_copy_protected(struct hs_memory_reader *reader, void *copy,
                                struct hs_address_range range)
{
	const long size = hs_syscall(SYS_pread64, reader->memory_fd, copy, range.size, range.start);
	reader->has_missed |= size <= 0;
	return (size_t)HS_MAX(size, 0);
}
