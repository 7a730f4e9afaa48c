#include "preload/process/residency.h"

#include <string.h>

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

/* A hash of each window as the trace has it. 0: no window of this slot has had a resident page. */
static uint64_t written[WRITTEN_SLOTS];
static bool has_written;
static struct hs_page_window window;
static atomic_bool has_forked;

void hs_residency_after_fork(void)
{
	has_forked = true;
}

void hs_residency_forget(void)
{
	if (has_written)
		hs_pages_clear(written, sizeof(written));
	has_written = false;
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

uint64_t hs_residency_read(struct hs_entry_batch *batch, uint64_t page, uint64_t end)
{
	static uint64_t entries[PAGES_PER_READ];
	size_t wanted_bytes = HS_MIN(end - page, PAGES_PER_READ) * sizeof(*entries);

	hs_lock(HS_LOCK_TRACE);
	int fd = hs_proc_file_open(HS_KEPT_PAGEMAP);
	long got = hs_syscall(SYS_pread64, fd, entries, wanted_bytes, page * sizeof(*entries));
	hs_proc_file_close(HS_KEPT_PAGEMAP, fd);
	hs_unlock(HS_LOCK_TRACE);

	uint64_t count = got > 0 ? (uint64_t)got / sizeof(*entries) : 0;
	/* Until a fork, an anonymous page that is shared is the zero page, which RSS leaves out. */
	uint64_t proof = has_forked ? PAGE_PRESENT : PAGE_OF_FILE | PAGE_EXCLUSIVE;
	for (uint64_t i = 0; i < count; i++, page++) {
		if (page / HS_WINDOW_PAGES != window.index) {
			write_window(batch);
			window = (struct hs_page_window){ .index = page / HS_WINDOW_PAGES };
		}
		if (entries[i] & PAGE_PRESENT && entries[i] & proof)
			window.bits[page / 64 % HS_WINDOW_WORDS] |= (uint64_t)1 << page % 64;
	}
	return count;
}

void hs_residency_end(struct hs_entry_batch *batch)
{
	write_window(batch);
}
