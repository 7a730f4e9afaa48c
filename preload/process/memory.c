#include "preload/process/memory.h"

#include "preload/base/descriptor.h"
#include "preload/base/fresh.h"
#include "preload/base/pages.h"
#include "preload/base/proc.h"

enum {
	SAMPLE_STRIDE_US = 100 * 1000
};

static _Atomic uint64_t next_sample_us;

bool hs_memory_claim_sample(uint64_t now_us)
{
	uint64_t due_us = next_sample_us;
	return now_us >= due_us &&
	       atomic_compare_exchange_strong(&next_sample_us, &due_us, now_us + SAMPLE_STRIDE_US);
}

void hs_memory_start(struct hs_lane *lane)
{
	/* Kept open: opening it each time would take, for a moment, the program's next descriptor.
	 */
	int fd = hs_sys_open("/proc/self/statm", O_RDONLY, 0);
	if (fd >= 0) {
		hs_lock(HS_LOCK_TRACE);
		hs_kept_set(HS_KEPT_STATM, fd);
		hs_unlock(HS_LOCK_TRACE);
		hs_sys_close(fd);
	}
	next_sample_us = SAMPLE_STRIDE_US;
	hs_memory_sample(lane);
}

void hs_memory_sample(struct hs_lane *lane)
{
	char text[128] = "";
	hs_lock(HS_LOCK_TRACE);
	int fd = hs_kept_get(HS_KEPT_STATM);
	if (fd >= 0)
		syscall(SYS_pread64, fd, text, sizeof(text) - 1, 0);
	hs_unlock(HS_LOCK_TRACE);
	if (fd < 0)
		hs_proc_read("/proc/self/statm", text, sizeof(text));

	const char *at = text;
	struct hs_note note = { .type = HS_NOTE_MEMORY };
	note.memory.virtual_bytes = hs_proc_number(&at, 10) * HS_PAGE_BYTES;
	note.memory.rss_bytes = hs_proc_number(&at, 10) * HS_PAGE_BYTES;
	note.memory.rss_file_bytes = hs_proc_number(&at, 10) * HS_PAGE_BYTES;
	note.memory.tracer_bytes = hs_pages_mapped_bytes();
	if (note.memory.virtual_bytes)
		hs_lane_note(lane, &note);
}
