#include "preload/patch/patches.h"

#include <string.h>

#include "preload/base/libc.h"
#include "preload/base/proc.h"
#include "preload/process/attachment.h"

/* Older headers lack it. A kernel before 4.17 takes the address as a hint. */
#ifndef MAP_FIXED_NOREPLACE
#define MAP_FIXED_NOREPLACE 0x100000
#endif

#define FOR_EACH_PATCH(patch)                                \
	for (struct hs_patch *patch = hs_attachment.patches; \
	     patch < hs_attachment.patches + hs_attachment.status.patch_count; patch++)

enum {
	/* Kernels keep the lowest addresses from being mapped. */
	LOWEST_ADDRESS = 64 * HS_KIB
};

/* For each patch. */
static uint64_t functions[HS_MAX_PATCHES];

static bool is_near(uint64_t page, struct hs_address_range module)
{
	return HS_MAX(page + HS_PAGE_BYTES, module.start + module.size) -
	               HS_MIN(page, module.start) <
	       HS_TRAMPOLINE_REACH;
}

/* It is never writable, which a process that has given up making code would not be allowed. */
static uint64_t map_page_near(uint64_t wanted, struct hs_address_range module)
{
	void *page = hs_sys_mmap((void *)wanted, HS_PAGE_BYTES, PROT_READ | PROT_EXEC,
	                         MAP_PRIVATE | MAP_ANONYMOUS | (wanted ? MAP_FIXED_NOREPLACE : 0),
	                         -1, 0);
	if (page == MAP_FAILED)
		return 0;
	if (is_near((uintptr_t)page, module))
		return (uintptr_t)page;
	hs_sys_munmap(page, HS_PAGE_BYTES);
	return 0;
}

struct page_search {
	struct hs_address_range module;
	uint64_t previous_end;
	uint64_t page;
};

/* The top of a gap is out of the way of the break, which rises, but not of the stack. */
static bool try_below_area(const struct hs_area *area, void *context)
{
	struct page_search *search = context;
	uint64_t page = area->range.start - HS_PAGE_BYTES;
	if (area->range.start >= search->previous_end + HS_PAGE_BYTES &&
	    is_near(page, search->module) && strcmp(area->name, "[stack]") != 0)
		search->page = map_page_near(page, search->module);
	search->previous_end = area->range.start + area->range.size;
	return !search->page;
}

static uint64_t find_page(struct hs_address_range module)
{
	struct page_search search = { .module = module, .previous_end = LOWEST_ADDRESS };
	search.page =
		map_page_near(hs_align_down(module.start, HS_PAGE_BYTES) - HS_PAGE_BYTES, module);
	if (!search.page)
		search.page = map_page_near(0, module);
	if (!search.page)
		hs_proc_for_each_area(try_below_area, &search);
	return search.page;
}

/* What is left of the page that the latest trampolines went into. */
static struct hs_address_range room;

static bool make_room(struct hs_address_range module)
{
	if (room.size >= HS_TRAMPOLINE_BYTES && is_near(room.start, module))
		return true;
	uint64_t page = find_page(module);
	if (page)
		room = (struct hs_address_range){ page, HS_PAGE_BYTES };
	return page;
}

static bool holds(const struct hs_patch *patch, const uint8_t *bytes)
{
	return memcmp((const void *)patch->address, bytes, patch->size) == 0;
}

/* Another module may have been loaded at the same address since. */
static bool is_current(const struct hs_patch *patch, uint64_t function)
{
	return functions[patch - hs_attachment.patches] == function &&
	       (holds(patch, patch->original) || holds(patch, patch->patched));
}

int32_t hs_patch_number_for(uint64_t function)
{
	FOR_EACH_PATCH(patch)
	{
		if (is_current(patch, function))
			return (int32_t)(patch - hs_attachment.patches);
	}
	return (int32_t)hs_attachment.status.patch_count;
}

const char *hs_patch_prepare(const struct hs_diversion *diversion, struct hs_address_range module,
                             void **real)
{
	uint32_t number = (uint32_t)hs_patch_number_for(diversion->function.start);
	if (number == HS_MAX_PATCHES)
		return "is one entry too many";

	struct hs_patch *patch = &hs_attachment.patches[number];
	if (number == hs_attachment.status.patch_count) {
		/* No page is near all of a huge module, and few entries need one that is. */
		if (!make_room(module) && !make_room(diversion->function))
			return "has no free page near it that may hold code";
		patch->trampoline_at = room.start;
		const char *problem = hs_trampoline_build(patch, diversion);
		if (problem)
			return problem;
		room.start += HS_TRAMPOLINE_BYTES;
		room.size -= HS_TRAMPOLINE_BYTES;
		functions[number] = diversion->function.start;
		hs_attachment.status.patch_count++;
	}
	patch->is_wanted = true;
	*real = (void *)(patch->trampoline_at + HS_TRAMPOLINE_REAL_AT);
	return NULL;
}

void hs_patches_withdraw(struct hs_address_range range)
{
	FOR_EACH_PATCH(patch)
	patch->is_wanted &= !hs_range_holds(range, patch->address);
}

uint32_t hs_patches_wanted(void)
{
	uint32_t count = 0;
	FOR_EACH_PATCH(patch)
	count += patch->is_wanted;
	return count;
}

/* -1 also under an emulator for which that file is not the program's memory. */
static int open_own_memory(void)
{
	const uint64_t probe = (uintptr_t)&probe;
	uint64_t seen = 0;
	int fd = hs_sys_open("/proc/self/mem", O_RDWR, 0);
	if (fd >= 0 &&
	    (hs_syscall(SYS_pread64, fd, &seen, sizeof(seen), probe) < 0 || seen != probe)) {
		hs_sys_close(fd);
		return -1;
	}
	return fd;
}

/* The pages stay executable throughout, so that a refusal cannot leave them unusable. */
static bool write_by_protection(struct hs_address_range range, const uint8_t *bytes)
{
	uint64_t start = hs_align_down(range.start, HS_PAGE_BYTES);
	uint64_t size = hs_align_up(range.start + range.size, HS_PAGE_BYTES) - start;
	if (hs_syscall(SYS_mprotect, start, size, PROT_READ | PROT_WRITE | PROT_EXEC) != 0)
		return false;
	memcpy((void *)range.start, bytes, range.size);
	hs_syscall(SYS_mprotect, start, size, PROT_READ | PROT_EXEC);
	return true;
}

/* The file works where writable code is forbidden, but not once the process has changed its user.
 */
static bool write_code(int memory_fd, uint64_t address, const uint8_t *bytes, size_t size)
{
	const struct hs_address_range range = { address, size };
	if (hs_syscall(SYS_pwrite64, memory_fd, bytes, size, address) != (long)size &&
	    !write_by_protection(range, bytes))
		return false;
	hs_code_has_changed(range);
	return true;
}

bool hs_patches_apply(void)
{
	int fd = open_own_memory();
	bool is_written = true;
	FOR_EACH_PATCH(patch)
	{
		if (patch->is_wanted && is_written)
			is_written = write_code(fd, patch->trampoline_at, patch->trampoline,
			                        sizeof(patch->trampoline)) &&
			             write_code(fd, patch->address, patch->patched, patch->size);
	}

	HS_KEEP_ERRNO;
	if (fd >= 0)
		hs_sys_close(fd);
	if (!is_written)
		hs_patches_restore();
	return is_written;
}

void hs_patches_restore(void)
{
	if (!hs_patches_wanted())
		return;
	int fd = open_own_memory();
	FOR_EACH_PATCH(patch)
	{
		/* While nothing is recorded, a module may be unloaded unheard. */
		if (patch->is_wanted && hs_sys_is_readable(patch->address) &&
		    holds(patch, patch->patched))
			patch->is_wanted =
				!write_code(fd, patch->address, patch->original, patch->size);
		else
			patch->is_wanted = false;
	}
	if (fd >= 0)
		hs_sys_close(fd);
}
