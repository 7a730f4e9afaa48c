#include "preload/stack/bounds.h"

#include "preload/base/arch.h"
#include "preload/base/libc.h"

/* A stack pointer further below what is known is taken for a fiber's, which is only slower. */
enum {
	MAX_GROWTH_BYTES = 8 * HS_MIB
};

extern void *__libc_stack_end;

static pthread_t first_thread;

void hs_bounds_start(void)
{
	first_thread = hs_libc.pthread_self();
}

/* pthread_getattr_np would allocate and lock. glibc keeps a thread's descriptor atop its stack. */
struct hs_own_stack hs_own_stack_find(void)
{
	bool is_first = hs_libc.pthread_self() == first_thread;
	uint64_t top = is_first ? (uintptr_t)__libc_stack_end : (uintptr_t)hs_libc.pthread_self();
	top = hs_align_down(top, sizeof(uint64_t));
	uint64_t start = hs_align_down(top, HS_PAGE_BYTES);
	return (struct hs_own_stack){ .readable = { start, top - start } };
}

HS_COLD struct hs_bounds hs_bounds_search(struct hs_own_stack *own, uint64_t sp)
{
	struct hs_range *readable = &own->readable;
	if (readable->start - sp <= MAX_GROWTH_BYTES) {
		while (!own->has_met_bottom && sp < readable->start) {
			own->has_met_bottom = !hs_sys_is_readable(readable->start - HS_PAGE_BYTES);
			if (!own->has_met_bottom) {
				readable->start -= HS_PAGE_BYTES;
				readable->size += HS_PAGE_BYTES;
			}
		}
	}
	if (hs_range_holds(*readable, sp))
		return (struct hs_bounds){ *readable, true };
	return (struct hs_bounds){ .is_own_stack = false };
}

HS_COLD bool hs_bounds_widen(struct hs_bounds *bounds, uint64_t address)
{
	/* An interrupted function may have saved a register just below its sp. */
	bool is_beyond = bounds->is_own_stack && address > bounds->trusted.start;
	if (is_beyond || !hs_sys_is_readable(address))
		return false;
	if (!bounds->is_own_stack)
		bounds->trusted =
			(struct hs_range){ hs_align_down(address, HS_PAGE_BYTES), HS_PAGE_BYTES };
	return true;
}
