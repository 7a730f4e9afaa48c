#include "preload/stack/bounds.h"

#include "preload/base/arch.h"
#include "preload/base/libc.h"

/* A stack pointer further below what is known is taken for a fiber's, which is only slower. */
enum {
	MAX_GROWTH_BYTES = 8 * HS_MIB
};

enum {
	MAX_GIVEN_STACKS = 4096
};

extern void *__libc_stack_end;

static pthread_t first_thread;

/* A ring. An entry outlives its thread, and then only makes us more careful than we need be. */
static struct hs_address_range given_stacks[MAX_GIVEN_STACKS];
static _Atomic size_t given_count;

void hs_bounds_note_given_stack(const pthread_attr_t *attributes)
{
	void *bottom;
	size_t size;
	/* glibc keeps the top, which is 0 if none was given. */
	if (!attributes || hs_libc.pthread_attr_getstack(attributes, &bottom, &size) != 0 ||
	    (uintptr_t)bottom + size == 0 ||
	    hs_bounds_given_bottom((uintptr_t)bottom + size - 1) == (uintptr_t)bottom)
		return;
	given_stacks[given_count++ % MAX_GIVEN_STACKS] =
		(struct hs_address_range){ (uintptr_t)bottom, size };
}

uint64_t hs_bounds_given_bottom(uint64_t address)
{
	size_t count = given_count;
	for (size_t age = 1; age <= HS_MIN(count, (size_t)MAX_GIVEN_STACKS); age++) {
		const struct hs_address_range stack =
			given_stacks[(count - age) % MAX_GIVEN_STACKS];
		if (hs_range_holds(stack, address))
			return stack.start;
	}
	return 0;
}

void hs_bounds_start(void)
{
	first_thread = hs_libc.pthread_self();
}

/* pthread_getattr_np would allocate and lock. glibc keeps a thread's descriptor atop its stack. */
struct hs_own_stack hs_own_stack_find(void)
{
	/* After an attach it is known only by its id. A wrong guess makes walks slower, no more. */
	bool is_first = first_thread ? hs_libc.pthread_self() == first_thread
	                             : hs_sys_gettid() == hs_sys_getpid();
	uint64_t top = is_first ? (uintptr_t)__libc_stack_end : (uintptr_t)hs_libc.pthread_self();
	top = hs_align_down(top, sizeof(uint64_t));
	uint64_t start = hs_align_down(top, HS_PAGE_BYTES);
	return (struct hs_own_stack){ .readable = { start, top - start },
		                      .top = (const uint64_t *)top,
		                      .given_bottom = is_first ? 0 : hs_bounds_given_bottom(top) };
}

HS_COLD struct hs_bounds hs_bounds_search(struct hs_own_stack *own, uint64_t sp)
{
	struct hs_address_range *readable = &own->readable;
	if (readable->start - sp <= MAX_GROWTH_BYTES && sp >= own->given_bottom) {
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
		bounds->trusted = (struct hs_address_range){ hs_align_down(address, HS_PAGE_BYTES),
			                                     HS_PAGE_BYTES };
	return true;
}
