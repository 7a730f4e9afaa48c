#include "preload/process/residency.h"

#include <string.h>
#include <sys/ioctl.h>

#include "preload/base/lock.h"
#include "preload/base/pages.h"
#include "preload/process/proc_files.h"

enum {
	PAGES_PER_READ = 4096,
	/* Windows that share a slot are written again each time, which costs only bytes. */
	WRITTEN_SLOTS = 32768,
};

#define NO_WINDOW UINT64_MAX

#define PAGE_PRESENT ((uint64_t)1 << 63)
#define PAGE_OF_FILE ((uint64_t)1 << 61)
#define PAGE_EXCLUSIVE ((uint64_t)1 << 56)

/* Linux 6.7 added this request, which older headers lack: pm_scan_arg and page_region. */
struct scan_request {
	uint64_t size, flags, start, end, walk_end, runs, max_runs, max_pages;
	uint64_t inverted_categories, required_categories, any_categories, returned_categories;
};

struct page_run {
	uint64_t start, end, categories;
};

#define SCAN_PAGES _IOWR('f', 16, struct scan_request)

enum {
	CATEGORY_PRESENT = 1 << 3,
	CATEGORY_ZERO_PAGE = 1 << 5,
};

static union {
	uint64_t entries[PAGES_PER_READ];
	struct page_run runs[PAGES_PER_READ * sizeof(uint64_t) / sizeof(struct page_run)];
} answer;

/* A hash of each window as the trace has it. 0: no window of this slot has had a resident page. */
static uint64_t written[WRITTEN_SLOTS];
static bool has_written;
static struct hs_page_window window;
static atomic_bool has_forked;
/* Open for one slice of a scan, where the file is not kept. */
static int passing_fd = -1;

void hs_residency_after_fork(void)
{
	has_forked = true;
}

void hs_residency_forget(void)
{
	if (has_written)
		hs_pages_clear(written, sizeof(written));
	has_written = false;
	passing_fd = -1;
}

void hs_residency_begin(void)
{
	window.index = NO_WINDOW;
}

static void write_window(struct hs_entry_batch *batch)
{
	if (window.index == NO_WINDOW)
		return;

	uint64_t hash = hs_mix(window.index);
	uint64_t any = 0;
	for (size_t i = 0; i < HS_WINDOW_WORDS; i++) {
		hash = hs_mix(hash ^ window.bits[i]);
		any |= window.bits[i];
	}
	hash |= 1;

	uint64_t *slot = &written[window.index % WRITTEN_SLOTS];
	if (*slot == hash || (!*slot && !any))
		return;
	*slot = hash;
	has_written = true;
	hs_page_window_fields(hs_entry_batch_room(batch), &batch->place, &window);
}

static void add_pages(struct hs_entry_batch *batch, uint64_t page, uint64_t end, bool are_resident)
{
	while (page < end) {
		if (page / HS_WINDOW_PAGES != window.index) {
			write_window(batch);
			window = (struct hs_page_window){ .index = page / HS_WINDOW_PAGES };
		}
		uint64_t count = HS_MIN(end - page, 64 - page % 64);
		if (are_resident)
			window.bits[page / 64 % HS_WINDOW_WORDS] |=
				UINT64_MAX >> (64 - count) << page % 64;
		page += count;
	}
}

static long ask_pagemap(long call, uint64_t second, uint64_t third, uint64_t fourth)
{
	hs_lock(HS_LOCK_TRACE);
	int fd = passing_fd >= 0 ? passing_fd : hs_proc_file_open(HS_KEPT_PAGEMAP);
	long result = hs_syscall(call, fd, second, third, fourth);
	if (fd != hs_kept_fds[HS_KEPT_PAGEMAP] || fd == 0)
		passing_fd = fd;
	hs_unlock(HS_LOCK_TRACE);
	return result;
}

/* Three times as fast as an entry for each page, as the kernel reads page tables only. */
static uint64_t read_runs(struct hs_entry_batch *batch, uint64_t first, uint64_t end)
{
	struct scan_request request = {
		.size = sizeof(request),
		.start = first * HS_PAGE_BYTES,
		.end = end * HS_PAGE_BYTES,
		.runs = (uintptr_t)answer.runs,
		.max_runs = HS_COUNT_OF(answer.runs),
		.inverted_categories = CATEGORY_ZERO_PAGE,
		.required_categories = CATEGORY_PRESENT | CATEGORY_ZERO_PAGE,
		.returned_categories = CATEGORY_PRESENT,
	};
	long count = ask_pagemap(SYS_ioctl, SCAN_PAGES, (uintptr_t)&request, 0);
	bool is_full = (size_t)count == HS_COUNT_OF(answer.runs);
	if (count < 0 || (!is_full && request.walk_end != request.end))
		return 0;

	uint64_t page = first;
	for (const struct page_run *run = answer.runs; run < answer.runs + count; run++) {
		add_pages(batch, page, run->start / HS_PAGE_BYTES, false);
		page = run->end / HS_PAGE_BYTES;
		add_pages(batch, run->start / HS_PAGE_BYTES, page, true);
	}
	/* There may be more after a full answer, which so counts only as far as its last run. */
	if (is_full)
		return page - first;
	add_pages(batch, page, end, false);
	return end - first;
}

static uint64_t read_entries(struct hs_entry_batch *batch, uint64_t first, uint64_t end)
{
	long got = ask_pagemap(SYS_pread64, (uintptr_t)answer.entries,
	                       (end - first) * sizeof(uint64_t), first * sizeof(uint64_t));
	uint64_t count = got > 0 ? (uint64_t)got / sizeof(uint64_t) : 0;

	/* Until a fork, an anonymous page that is shared is the zero page, which RSS leaves out. */
	uint64_t proof = has_forked ? PAGE_PRESENT : PAGE_OF_FILE | PAGE_EXCLUSIVE;
	for (uint64_t i = 0; i < count; i++)
		add_pages(batch, first + i, first + i + 1,
		          answer.entries[i] & PAGE_PRESENT && answer.entries[i] & proof);
	return count;
}

uint64_t hs_residency_read(struct hs_entry_batch *batch, uint64_t page, uint64_t end)
{
	static bool lacks_runs;
	end = HS_MIN(end, page + PAGES_PER_READ);
	uint64_t count = lacks_runs ? 0 : read_runs(batch, page, end);
	lacks_runs = !count;
	return count ? count : read_entries(batch, page, end);
}

void hs_residency_rest(void)
{
	if (passing_fd >= 0)
		hs_sys_close(passing_fd);
	passing_fd = -1;
}

void hs_residency_end(struct hs_entry_batch *batch)
{
	write_window(batch);
}
