#include "preload/base/lock.h"

#include <linux/futex.h>
#include <time.h>

enum {
	LOCK_OPEN,
	LOCK_HELD,
	LOCK_AWAITED
};

_Static_assert((int)HS_LOCK_COUNT <= HS_MAX_LOCKS, "each lock needs a futex word");

/* Unlike the locks themselves, a child inherits these. */
static atomic_bool is_held[HS_LOCK_COUNT];

#ifdef HS_DEBUG
static HS_THREAD_LOCAL unsigned own_locks; /* A bit for each. */

bool hs_holds_lock(enum hs_lock lock)
{
	return own_locks >> lock & 1;
}

bool hs_holds_any_lock(void)
{
	return own_locks;
}
#endif

void hs_lock(enum hs_lock lock)
{
	HS_ASSERT(hs_in_critical_section);
	HS_ASSERT(own_locks >> lock == 0);
	HS_IF_DEBUG(own_locks |= 1U << lock);

	/* A seccomp filter that has come in the meantime may forbid the holder to wake us. */
	static const struct timespec timeout = { .tv_nsec = 50 * 1000 * 1000 };
	_Atomic uint32_t *word = &hs_wiped_on_fork.locks[lock];
	uint32_t expected = LOCK_OPEN;
	if (!atomic_compare_exchange_strong(word, &expected, LOCK_HELD)) {
		while (atomic_exchange(word, LOCK_AWAITED) != LOCK_OPEN)
			hs_syscall_raw(HS_CALL(SYS_futex, word, FUTEX_WAIT_PRIVATE, LOCK_AWAITED,
			                       &timeout));
	}
	atomic_store_explicit(&is_held[lock], true, memory_order_relaxed);
}

void hs_unlock(enum hs_lock lock)
{
	HS_ASSERT(hs_holds_lock(lock));
	HS_IF_DEBUG(own_locks &= ~(1U << lock));

	_Atomic uint32_t *word = &hs_wiped_on_fork.locks[lock];
	atomic_store_explicit(&is_held[lock], false, memory_order_release);
	if (atomic_exchange(word, LOCK_OPEN) == LOCK_AWAITED)
		hs_syscall_raw(HS_CALL(SYS_futex, word, FUTEX_WAKE_PRIVATE, 1));
}

bool hs_lock_was_held_at_fork(enum hs_lock lock)
{
	return is_held[lock];
}
