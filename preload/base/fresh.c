#include "preload/base/fresh.h"

#include <linux/futex.h>
#include <time.h>

enum {
	LOCK_OPEN,
	LOCK_HELD,
	LOCK_AWAITED
};
enum {
	GATE_PAUSE_NS = 100 * 1000,
	GATE_MAX_PAUSES = 2000
};

struct hs_fresh hs_fresh;

static HS_THREAD_LOCAL bool is_forking;

void hs_fresh_start(void)
{
	syscall(SYS_madvise, &hs_fresh, sizeof(hs_fresh), MADV_WIPEONFORK);
}

void hs_lock(enum hs_lock lock)
{
	_Atomic uint32_t *word = &hs_fresh.locks[lock];
	uint32_t expected = LOCK_OPEN;
	if (atomic_compare_exchange_strong(word, &expected, LOCK_HELD))
		return;
	while (atomic_exchange(word, LOCK_AWAITED) != LOCK_OPEN)
		syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, LOCK_AWAITED, NULL);
}

void hs_unlock(enum hs_lock lock)
{
	_Atomic uint32_t *word = &hs_fresh.locks[lock];
	if (atomic_exchange(word, LOCK_OPEN) == LOCK_AWAITED)
		syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, 1);
}

static void pause_briefly(void)
{
	const struct timespec pause = { .tv_nsec = GATE_PAUSE_NS };
	syscall(SYS_nanosleep, &pause, NULL);
}

void hs_fork_gate_enter(void)
{
	for (int pauses = 0;; pauses++) {
		hs_fresh.inside_fork_gate++;
		if (!hs_fresh.forks_under_way || is_forking || pauses == GATE_MAX_PAUSES)
			return;
		hs_fresh.inside_fork_gate--;
		pause_briefly();
	}
}

void hs_fork_gate_leave(void)
{
	hs_fresh.inside_fork_gate--;
}

void hs_fork_gate_close(void)
{
	HS_KEEP_ERRNO;
	is_forking = true;
	hs_fresh.forks_under_way++;
	for (int pauses = 0; hs_fresh.inside_fork_gate && pauses < GATE_MAX_PAUSES; pauses++)
		pause_briefly();
}

void hs_fork_gate_open(void)
{
	is_forking = false;
	/* In the child, the count is gone. */
	if (hs_fresh.forks_under_way)
		hs_fresh.forks_under_way--;
}
