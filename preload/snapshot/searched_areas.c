#include "preload/snapshot/searched_areas.h"

#include "preload/base/pages.h"
#include "preload/base/proc.h"
#include "preload/base/sort.h"
#include "preload/base/wiped_on_fork.h"
#include "preload/modules/next.h"
#include "preload/record/lane.h"

/* For what is mapped between the counting and the listing. */
enum {
	SPARE_ENTRIES = 256
};

/* A sanitizer's shadow memory takes terabytes, and holds no pointer of the program's. */
#define LEAST_SHADOW_BYTES ((uint64_t)16 << 30)

struct lister {
	struct hs_searched_areas *areas;
	struct hs_snapshot_writer *writer;
	struct hs_address_range *own; /* The tracer's memory. */
	size_t own_count;
	size_t own_capacity;
	size_t next_own;
	uint64_t done_up_to;
	bool has_overflowed;
};

static bool count_area(const struct hs_area *area, void *count)
{
	(void)area;
	++*(size_t *)count;
	return true;
}

static void add_own(struct hs_address_range range, void *context)
{
	struct lister *lister = context;
	if (lister->own_count < lister->own_capacity)
		lister->own[lister->own_count] = range;
	lister->own_count++;
}

static void add_own_pages(struct hs_address_range range, void *lister)
{
	uint64_t start = hs_align_down(range.start, HS_PAGE_BYTES);
	uint64_t end = hs_align_up(range.start + range.size, HS_PAGE_BYTES);
	add_own((struct hs_address_range){ start, end - start }, lister);
}

static void add_all_own(struct lister *lister, struct hs_address_range workspace)
{
	lister->own_count = 0;
	add_own_pages(workspace, lister);
	add_own_pages(lister->areas->memory, lister);
	hs_pages_for_each(add_own_pages, lister);
	hs_lanes_for_each_buffer(add_own_pages, lister);
	add_own_pages(hs_allocator.own_range, lister);
}

static bool starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* To read a device's memory may have effects. "[vvar]" and "[vdso]" are the kernel's. */
static bool is_searched(const struct hs_area *area)
{
	if (starts_with(area->name, "[v"))
		return false;
	if (hs_allocator.is_sanitizer && area->range.size >= LEAST_SHADOW_BYTES)
		return false;
	if (starts_with(area->name, "/dev/") && !starts_with(area->name, "/dev/zero") &&
	    !starts_with(area->name, "/dev/shm/") && !starts_with(area->name, "/dev/hugepages/"))
		return false;
	/* A module's data may have been written, and then made read-only. */
	return area->permissions[1] == 'w' || !area->inode ||
	       (area->permissions[3] == 'p' && area->permissions[2] != 'x');
}

static void add_piece(struct lister *lister, const struct hs_area *area, uint64_t start,
                      uint64_t end)
{
	struct hs_searched_areas *areas = lister->areas;
	lister->has_overflowed |= areas->count == areas->capacity;
	if (start >= end || lister->has_overflowed)
		return;

	bool is_break = strcmp(area->name, "[heap]") == 0;
	areas->items[areas->count++] = (struct hs_searched_area){
		.range = { start, end - start },
		.is_shared = area->permissions[3] == 's',
		.is_anonymous = !area->inode,
		.is_first_stack = strcmp(area->name, "[stack]") == 0,
		.is_break = is_break,
		.is_protected = area->permissions[0] != 'r',
		.may_hold_blocks = area->permissions[1] == 'w' || !area->inode,
	};
	hs_write_region(lister->writer,
	                (struct hs_region){ is_break ? HS_REGION_ALLOCATOR : HS_REGION_AREA, start,
	                                    end - start, .name = hs_text_of(area->name) });
}

static bool add_area(const struct hs_area *area, void *context)
{
	struct lister *lister = context;
	if (!is_searched(area))
		return true;

	/* A thread that has not stopped can make the kernel list a range twice. */
	uint64_t start = HS_MAX(area->range.start, lister->done_up_to);
	const uint64_t end = area->range.start + area->range.size;
	for (; lister->next_own < lister->own_count; lister->next_own++) {
		const struct hs_address_range own = lister->own[lister->next_own];
		if (own.start >= end)
			break;
		add_piece(lister, area, start, own.start);
		start = HS_MAX(start, own.start + own.size);
		if (start > end)
			break;
	}
	add_piece(lister, area, start, end);
	lister->done_up_to = HS_MAX(start, end);
	return true;
}

bool hs_searched_areas_list(struct hs_searched_areas *areas, struct hs_address_range workspace,
                            struct hs_snapshot_writer *writer)
{
	struct lister lister = { .areas = areas, .writer = writer };
	*areas = (struct hs_searched_areas){ .capacity = SPARE_ENTRIES };
	if (!hs_proc_for_each_area(count_area, &areas->capacity))
		return false;
	add_all_own(&lister, workspace);
	lister.own_capacity = lister.own_count + SPARE_ENTRIES;
	areas->capacity += lister.own_capacity;

	size_t size =
		areas->capacity * sizeof(*areas->items) + lister.own_capacity * sizeof(*lister.own);
	areas->items =
		hs_sys_mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (areas->items == MAP_FAILED)
		return false;
	areas->memory = (struct hs_address_range){ (uintptr_t)areas->items, size };

	lister.own = (struct hs_address_range *)(areas->items + areas->capacity);
	add_all_own(&lister, workspace);
	lister.own_count = HS_MIN(lister.own_count, lister.own_capacity);
	hs_sort_ranges(lister.own, lister.own_count);
	if (hs_proc_for_each_area(add_area, &lister) && !lister.has_overflowed)
		return true;

	hs_searched_areas_free(areas);
	errno = EAGAIN;
	return false;
}

void hs_searched_areas_free(struct hs_searched_areas *areas)
{
	hs_sys_munmap(areas->items, areas->memory.size);
}

const struct hs_searched_area *hs_searched_areas_find(const struct hs_searched_areas *areas,
                                                      uint64_t address)
{
	const struct hs_searched_area *area = areas->items;
	for (size_t count = areas->count; count > 1; count -= count / 2)
		area += area[count / 2].range.start <= address ? count / 2 : 0;
	return hs_range_holds(area->range, address) ? area : NULL;
}
