#include "preload/process/memory.h"

#include "preload/base/lock.h"
#include "preload/base/pages.h"
#include "preload/base/proc.h"
#include "preload/process/areas.h"
#include "preload/process/attachment.h"
#include "preload/process/proc_files.h"

enum {
	SAMPLE_STRIDE_US = 100 * 1000,
	SMALL_GROWTH_BYTES = HS_MIB,
};

static _Atomic uint64_t next_sample_us;
static _Atomic uint64_t written_break;
static _Atomic uint64_t known_rss_record_bytes;
static uint64_t first_anonymous_bytes;

bool hs_memory_claim_sample(uint64_t now_us)
{
	uint64_t due_us = next_sample_us;
	return now_us >= due_us &&
	       atomic_compare_exchange_strong(&next_sample_us, &due_us, now_us + SAMPLE_STRIDE_US);
}

static struct hs_memory_note read_memory(void)
{
	char text[128] = "";
	hs_lock(HS_LOCK_TRACE);
	int fd = hs_proc_file_open(HS_KEPT_STATM);
	hs_syscall(SYS_pread64, fd, text, sizeof(text) - 1, 0);
	hs_proc_file_close(HS_KEPT_STATM, fd);
	hs_unlock(HS_LOCK_TRACE);

	const char *at = text;
	struct hs_memory_note memory = { .tracer_bytes = hs_pages_mapped_bytes() };
	memory.virtual_bytes = hs_proc_number(&at, 10) * HS_PAGE_BYTES;
	memory.rss_bytes = hs_proc_number(&at, 10) * HS_PAGE_BYTES;
	memory.rss_file_bytes = hs_proc_number(&at, 10) * HS_PAGE_BYTES;
	return memory;
}

static uint64_t anonymous_bytes(struct hs_memory_note memory)
{
	return memory.rss_bytes - memory.rss_file_bytes;
}

static void write_break(struct hs_lane_writer *lane)
{
	static uint64_t first_break; /* A forked child has its parent's. */
	uint64_t now = (uint64_t)hs_syscall(SYS_brk, 0);
	if (now == UINT64_MAX)
		return;
	if (!first_break && hs_process_is_attached())
		first_break = hs_proc_stat_number(HS_STAT_FIRST_BREAK);
	if (!first_break)
		first_break = now;
	if (atomic_exchange(&written_break, now) != now && now >= first_break)
		hs_lane_note(lane, &(struct hs_note){
					   .type = HS_NOTE_BREAK,
					   .program_break = { first_break, now - first_break } });
}

/* The kernel's mark outlives an exec, so only a rise in it is sure to be this trace's. */
static uint64_t take_rss_record(void)
{
	struct rusage usage = { 0 };
	if (hs_syscall(SYS_getrusage, RUSAGE_SELF, &usage) < 0)
		return 0;
	uint64_t bytes = (uint64_t)usage.ru_maxrss * HS_KIB;
	uint64_t earlier_bytes = atomic_exchange(&known_rss_record_bytes, bytes);
	return earlier_bytes && bytes > earlier_bytes ? bytes : 0;
}

static void write_memory(struct hs_lane_writer *lane, struct hs_memory_note memory)
{
	memory.rss_record_bytes = take_rss_record();
	if (memory.virtual_bytes)
		hs_lane_note(lane, &(struct hs_note){ .type = HS_NOTE_MEMORY, .memory = memory });
}

void hs_memory_start(struct hs_lane_writer *lane)
{
	hs_areas_start();

	struct hs_memory_note memory = read_memory();
	first_anonymous_bytes = anonymous_bytes(memory);
	next_sample_us = SAMPLE_STRIDE_US;
	written_break = 0;
	known_rss_record_bytes = 0;
	write_break(lane);
	write_memory(lane, memory);
}

/*
 * A process that ends before its first periodic sample, and has hardly grown, gets no survey: that
 * would be much of its cost, and show little.
 */
static bool was_short_and_small(struct hs_memory_note memory)
{
	return next_sample_us == SAMPLE_STRIDE_US &&
	       anonymous_bytes(memory) < first_anonymous_bytes + SMALL_GROWTH_BYTES;
}

void hs_memory_sample(struct hs_lane_writer *lane, enum hs_sample_cause cause)
{
	/*
	 * For a thread that glibc has started by itself, or a file that a raw system call has
	 * closed.
	 */
	if (cause == HS_SAMPLE_DUE && !hs_is_single_threaded())
		hs_proc_files_keep();

	struct hs_memory_note memory = read_memory();
	write_break(lane);
	bool has_surveyed = false;
	if (cause == HS_SAMPLE_DUE)
		has_surveyed = hs_areas_survey_some(lane, memory.rss_bytes);
	else if (cause == HS_SAMPLE_MARK || !was_short_and_small(memory))
		has_surveyed = hs_areas_survey_now(lane, memory.rss_bytes, cause == HS_SAMPLE_END);
	/*
	 * Read the figures again after a survey: other threads have gone on, and it has touched
	 * pages of its own.
	 */
	write_memory(lane, has_surveyed ? read_memory() : memory);
}
