/* preload/hooks/mmap.c: the program's own mappings, and not those of glibc. */

/* With this set, the headers would rename mmap to mmap64, and only that would be exported. */
#undef _FILE_OFFSET_BITS

#include <stdarg.h>

#include "preload/hooks/hook.h"
#include "preload/interpreters/interpreters.h"
#include "preload/process/environment.h"
#include "preload/process/range_events.h"

/* Older headers lack it. */
#ifndef MREMAP_DONTUNMAP
#define MREMAP_DONTUNMAP 4
#endif

/* After an attach, glibc's own calls come here too. */
HS_INLINE bool records_mappings(void)
{
	return hs_process_ready() && hs_environment.settings.mmap &&
	       !hs_range_holds(hs_allocator.glibc_range, (uintptr_t)__builtin_return_address(0));
}

static struct hs_address_range pages_of(const void *address, size_t size)
{
	return (struct hs_address_range){ (uintptr_t)address, hs_align_up(size, HS_PAGE_BYTES) };
}

static uint32_t flags_for_trace(int protection, int flags)
{
	return (flags & MAP_ANONYMOUS ? 0 : HS_MAP_FILE) |
	       (flags & MAP_SHARED ? HS_MAP_SHARED : 0) |
	       (protection == PROT_NONE ? HS_MAP_RESERVED : 0);
}

HS_EXPORT void *mmap(void *hint, size_t size, int protection, int flags, int fd, off_t offset)
{
	if (!records_mappings())
		return hs_next.mmap(hint, size, protection, flags, fd, offset);

	void *address = hs_next.mmap(hint, size, protection, flags, fd, offset);
	if (address != MAP_FAILED) {
		const struct hs_address_range pages = pages_of(address, size);
		const struct hs_call_note call = { .address = pages.start,
			                           .size = pages.size,
			                           .flags = flags_for_trace(protection, flags) };
		hs_record_range_obtained(HS_ALLOCATION_MAPPING, call, HS_FRAME);
	}
	return address;
}

HS_EXPORT __typeof__(mmap64) mmap64 __attribute__((alias("mmap")));

HS_EXPORT int munmap(void *address, size_t size)
{
	/*
	 * The event must be recorded before the range is free, so leave out calls whose arguments
	 * will make them fail.
	 */
	const struct hs_address_range pages = pages_of(address, size);
	if (records_mappings() && pages.start % HS_PAGE_BYTES == 0 && pages.size &&
	    (pages.start | pages.size | (pages.start + pages.size)) >> HS_USER_ADDRESS_BITS == 0)
		hs_record_range_released(
			HS_ALLOCATION_MAPPING,
			(struct hs_call_note){ .address = pages.start, .size = pages.size },
			HS_FRAME);
	hs_interpreter_before_unmap();
	return hs_next.munmap(address, size);
}

HS_EXPORT void *mremap(void *address, size_t size, size_t new_size, int flags, ...)
{
	va_list arguments;
	va_start(arguments, flags);
	void *wanted = flags & (MREMAP_FIXED | MREMAP_DONTUNMAP) ? va_arg(arguments, void *) : NULL;
	va_end(arguments);

	if (!records_mappings())
		return hs_next.mremap(address, size, new_size, flags, wanted);

	struct hs_pending_remap remap;
	hs_record_remap_begin(&remap, pages_of(address, flags & MREMAP_DONTUNMAP ? 0 : size),
	                      HS_FRAME);
	void *moved = hs_next.mremap(address, size, new_size, flags, wanted);
	hs_record_remap_end(&remap, pages_of(moved, moved == MAP_FAILED ? 0 : new_size));
	return moved;
}
