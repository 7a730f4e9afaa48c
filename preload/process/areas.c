#include "preload/process/areas.h"

#include <string.h>
#include <time.h>

#include "preload/base/glibc_threads.h"
#include "preload/base/lock.h"
#include "preload/base/pages.h"
#include "preload/base/proc.h"
#include "preload/base/sort.h"
#include "preload/base/wiped_on_fork.h"
#include "preload/process/proc_files.h"
#include "preload/process/residency.h"
#include "preload/record/clock.h"

enum {
	/* Surveys may take one part in this many of the run's time. */
	COST_FACTOR = 100,
	/*
	 * The longest that a survey which nobody asked for reads pages before its thread goes on.
	 */
	SLICE_US = 4000,
	/* The time that surveys at marks may take beyond that share. */
	ALLOWANCE_US = 20 * 1000,
	/* An area is not scanned if it is larger than these many times the RSS, plus the slack. */
	SPARSENESS_LIMIT = 64,
	SPARSE_SLACK_PAGES = 4 << 20,
	FIRST_CAPACITY = 512,
	MAX_STACKS = 32768,
	MAX_STACK_WALKS = 3,
};

struct area_list {
	struct hs_kernel_area *items;
	size_t count;
	size_t capacity;
};

/* They trade places by one store, so that a fork at any moment leaves the child two sound lists. */
static struct area_list lists[2];
static struct area_list *written = lists;

/* Of the threads that there were when the survey began. */
static struct hs_address_range *stacks;
static size_t stack_count;

static struct progress {
	uint64_t due_us;
	uint64_t asked_cost_us; /* Of all the surveys that were asked for. */
	uint64_t newest_written_chunk;

	bool is_under_way;
	uint64_t cost_us;
	uint64_t most_pages;
	size_t next_area;
	uint64_t next_page;
} progress;

void hs_areas_start(void)
{
	written->count = 0;
	progress = (struct progress){ 0 };
	hs_residency_forget();
}

static bool make_room(struct area_list *list)
{
	if (list->count < list->capacity)
		return true;

	size_t capacity = HS_MAX(list->capacity * 4, FIRST_CAPACITY);
	struct hs_kernel_area *items = hs_pages_take(capacity * sizeof(*items));
	if (!items)
		return false;
	struct area_list old = *list;
	if (old.count)
		memcpy(items, old.items, old.count * sizeof(*items));
	list->items = items;
	list->capacity = capacity;
	if (old.count)
		hs_pages_clear(old.items, old.count * sizeof(*items));
	return true;
}

static enum hs_kernel_area_kind kind_of(const struct hs_area *area, uint64_t trace_inode)
{
	if (memcmp(area->permissions, "---", 3) == 0)
		return HS_KERNEL_AREA_NO_ACCESS;
	if (area->inode)
		return area->inode == trace_inode ? HS_KERNEL_AREA_TRACER : HS_KERNEL_AREA_FILE;
	if (strcmp(area->name, "[stack]") == 0)
		return HS_KERNEL_AREA_STACK;
	return strncmp(area->name, "[v", 2) == 0 ? HS_KERNEL_AREA_FILE : HS_KERNEL_AREA_ANONYMOUS;
}

struct reading {
	struct area_list *list;
	uint64_t trace_inode;
	size_t next_stack;
	bool failed;
};

static void add_pages(struct reading *reading, uint64_t first, uint64_t end,
                      enum hs_kernel_area_kind kind)
{
	struct area_list *list = reading->list;
	reading->failed |= !make_room(list);

	/* Lines may overlap where another thread changes the areas between two reads. */
	struct hs_kernel_area *last = list->count ? &list->items[list->count - 1] : NULL;
	uint64_t last_end = last ? last->first_page + last->pages : 0;
	first = HS_MAX(first, last_end);
	if (first >= end || reading->failed)
		return;
	if (last && first == last_end && kind == last->kind && kind != HS_KERNEL_AREA_ANONYMOUS &&
	    kind != HS_KERNEL_AREA_NO_ACCESS)
		last->pages += end - first;
	else
		list->items[list->count++] = (struct hs_kernel_area){ first, end - first, kind };
}

static bool add_area(const struct hs_area *area, void *context)
{
	struct reading *reading = context;
	if (area->range.start >> HS_USER_ADDRESS_BITS)
		return false;

	uint64_t first = area->range.start / HS_PAGE_BYTES;
	uint64_t end = first + area->range.size / HS_PAGE_BYTES;
	enum hs_kernel_area_kind kind = kind_of(area, reading->trace_inode);
	for (; kind == HS_KERNEL_AREA_ANONYMOUS && reading->next_stack < stack_count;
	     reading->next_stack++) {
		const struct hs_address_range stack = stacks[reading->next_stack];
		uint64_t stack_first = HS_MAX(first, stack.start / HS_PAGE_BYTES);
		uint64_t stack_end = (stack.start + stack.size) / HS_PAGE_BYTES;
		if (stack_first >= end)
			break;
		add_pages(reading, first, stack_first, kind);
		add_pages(reading, stack_first, HS_MIN(stack_end, end), HS_KERNEL_AREA_STACK);
		if (stack_end > end)
			break;
	}
	add_pages(reading, first, end, kind);
	return !reading->failed;
}

static bool read_memory(void *copy, struct hs_address_range range, void *unused)
{
	(void)unused;
	return hs_sys_read_memory(copy, range) == (long)range.size;
}

static void add_stack(const struct hs_descriptor *descriptor, void *unused)
{
	(void)unused;
	if (!stacks)
		stacks = hs_pages_take(MAX_STACKS * sizeof(*stacks));
	if (stacks && stack_count < MAX_STACKS)
		stacks[stack_count++] = descriptor->stack;
}

/* Threads come and go meanwhile, which can break the walk off. */
static void find_stacks(void)
{
	const struct hs_thread_reader reader = { .read = read_memory };
	bool is_whole = hs_is_single_threaded();
	stack_count = 0;
	for (int attempt = 0; !is_whole && attempt < MAX_STACK_WALKS; attempt++) {
		stack_count = 0;
		is_whole = hs_descriptors_for_each(hs_thread_layout.with_glibcs_stack, &reader,
		                                   add_stack, NULL);
	}
	hs_sort_ranges(stacks, stack_count);
}

static bool read_areas(struct area_list *list)
{
	list->count = 0;
	find_stacks();
	hs_lock(HS_LOCK_TRACE);
	struct reading reading = { .list = list,
		                   .trace_inode = hs_file_id_of(hs_kept_get(HS_KEPT_TRACE)).inode };
	int fd = hs_proc_file_open(HS_KEPT_MAPS);
	hs_proc_for_each_area_in(fd, add_area, &reading);
	hs_proc_file_close(HS_KEPT_MAPS, fd);
	hs_unlock(HS_LOCK_TRACE);
	return list->count && !reading.failed;
}

static void write_area(struct hs_entry_batch *batch, struct hs_kernel_area area)
{
	hs_kernel_area_fields(hs_entry_batch_room(batch), &batch->place, &area);
}

/* Writes the areas of `list` that `other` lacks. */
static void write_missing(struct hs_entry_batch *batch, const struct area_list *list,
                          const struct area_list *other, bool as_gone)
{
	size_t at = 0;
	for (size_t i = 0; i < list->count; i++) {
		struct hs_kernel_area area = list->items[i];
		while (at < other->count && other->items[at].first_page < area.first_page)
			at++;
		if (at < other->count && other->items[at].first_page == area.first_page &&
		    other->items[at].pages == area.pages && other->items[at].kind == area.kind)
			continue;
		area.kind = as_gone ? HS_KERNEL_AREA_GONE : area.kind;
		write_area(batch, area);
	}
}

struct chunk_writer {
	struct hs_entry_batch *batch;
	uint64_t newest;
	bool is_done;
};

static void write_chunk(struct hs_address_range range, void *context)
{
	struct chunk_writer *writer = context;
	writer->newest = writer->newest ? writer->newest : range.start;
	writer->is_done |= range.start == progress.newest_written_chunk;
	if (!writer->is_done)
		write_area(writer->batch, (struct hs_kernel_area){ range.start / HS_PAGE_BYTES,
		                                                   range.size / HS_PAGE_BYTES,
		                                                   HS_KERNEL_AREA_TRACER_HEAP });
}

static void begin(struct hs_lane_writer *lane, uint64_t rss_bytes)
{
	struct area_list *spare = &lists[written == lists];
	progress.is_under_way = read_areas(spare);
	if (!progress.is_under_way)
		return;

	struct hs_entry_batch batch = { lane, HS_NOTE_AREAS, .place = 0 };
	struct chunk_writer writer = { .batch = &batch };
	write_missing(&batch, written, spare, true);
	write_missing(&batch, spare, written, false);
	hs_pages_for_each(write_chunk, &writer);
	hs_entry_batch_flush(&batch);

	written = spare;
	progress.newest_written_chunk = writer.newest;
	progress.most_pages = rss_bytes / HS_PAGE_BYTES * SPARSENESS_LIMIT + SPARSE_SLACK_PAGES;
	progress.next_area = progress.next_page = 0;
	hs_residency_begin();
}

static bool is_scanned(const struct hs_kernel_area *area)
{
	return area->kind != HS_KERNEL_AREA_NO_ACCESS && area->pages <= progress.most_pages;
}

/* Moves `next_page` on to one that is to be read. Returns the end of its range, or 0 if none. */
static uint64_t find_page_range(void)
{
	for (; progress.next_area < written->count; progress.next_area++) {
		const struct hs_kernel_area *area = &written->items[progress.next_area];
		uint64_t end = area->first_page + area->pages;
		if (!is_scanned(area) || end <= progress.next_page)
			continue;

		progress.next_page = HS_MAX(progress.next_page, area->first_page);
		while (++area < written->items + written->count && area->first_page == end &&
		       is_scanned(area) && end - progress.next_page < HS_WINDOW_PAGES)
			end += area->pages;
		return end;
	}
	return 0;
}

static void scan(struct hs_lane_writer *lane, uint64_t until_us)
{
	struct hs_entry_batch batch = { lane, HS_NOTE_RESIDENT, .place = 0 };
	uint64_t end;

	while ((end = find_page_range())) {
		uint64_t count = hs_residency_read(&batch, progress.next_page, end);
		if (!count)
			break;
		progress.next_page += count;
		if (hs_clock_now_us() > until_us) {
			hs_entry_batch_flush(&batch);
			return;
		}
	}
	hs_residency_end(&batch);
	hs_entry_batch_flush(&batch);
	hs_lane_note(lane, &(struct hs_note){ .type = HS_NOTE_SURVEYED, .has_pages = !end });
	progress.is_under_way = false;
}

/* CPU time, because by the wall clock a thread that was preempted would seem to have worked. */
static uint64_t thread_cpu_us(void)
{
	struct timespec now = { 0 };
	hs_syscall(SYS_clock_gettime, CLOCK_THREAD_CPUTIME_ID, &now);
	return (uint64_t)now.tv_sec * 1000000 + (uint64_t)now.tv_nsec / 1000;
}

/* Returns what it cost. */
static uint64_t work(struct hs_lane_writer *lane, uint64_t rss_bytes, uint64_t until_us)
{
	uint64_t start_us = thread_cpu_us();
	if (!progress.is_under_way)
		begin(lane, rss_bytes);
	if (progress.is_under_way)
		scan(lane, until_us);
	hs_residency_rest();

	uint64_t cost_us = thread_cpu_us() - start_us;
	progress.cost_us += cost_us;
	if (!progress.is_under_way) {
		progress.due_us = hs_clock_now_us() + progress.cost_us * COST_FACTOR;
		progress.cost_us = 0;
	}
	return cost_us;
}

bool hs_areas_survey_some(struct hs_lane_writer *lane, uint64_t rss_bytes)
{
	/* Another thread is at it already, and this one should not wait for that. */
	if (hs_wiped_on_fork.locks[HS_LOCK_AREAS])
		return false;

	hs_lock(HS_LOCK_AREAS);
	uint64_t now_us = hs_clock_now_us();
	bool is_due = now_us >= progress.due_us;
	if (is_due)
		work(lane, rss_bytes, now_us + SLICE_US);
	hs_unlock(HS_LOCK_AREAS);
	return is_due;
}

bool hs_areas_survey_now(struct hs_lane_writer *lane, uint64_t rss_bytes, bool is_last)
{
	hs_lock(HS_LOCK_AREAS);
	uint64_t budget_us = ALLOWANCE_US + hs_clock_now_us() / COST_FACTOR;
	bool is_allowed = is_last || progress.asked_cost_us <= budget_us;
	if (is_allowed) {
		progress.is_under_way = false;
		progress.asked_cost_us += work(lane, rss_bytes, UINT64_MAX);
	}
	hs_unlock(HS_LOCK_AREAS);
	return is_allowed;
}
