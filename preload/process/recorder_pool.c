#include "preload/process/recorder_pool.h"

#include "preload/base/lock.h"
#include "preload/base/pages.h"
#include "preload/process/environment.h"

/* A thread whose first event came after its destructors gave no notice of its end. */
enum {
	UNANNOUNCED_CHECKS = 4
};

/* Guarded by HS_LOCK_THREADS. */
static struct hs_recorder *_Atomic newest;
static struct hs_recorder *next_to_check;

static bool is_owner_dead(const struct hs_recorder *recorder)
{
	return recorder->tid && hs_syscall(SYS_tgkill, hs_process_pid, recorder->tid, 0) < 0 &&
	       errno == ESRCH;
}

static struct hs_recorder *find_unused(void)
{
	for (struct hs_recorder *recorder = newest; recorder; recorder = recorder->older) {
		if (!recorder->is_owned || (recorder->is_ending && is_owner_dead(recorder)))
			return recorder;
	}
	for (int checks = 0; newest && checks < UNANNOUNCED_CHECKS; checks++) {
		struct hs_recorder *recorder = next_to_check ? next_to_check : newest;
		next_to_check = recorder->older;
		if (is_owner_dead(recorder))
			return recorder;
	}
	return NULL;
}

static struct hs_recorder *make_recorder(void)
{
	unsigned max_depth = hs_environment.settings.depth;
	struct hs_recorder *recorder =
		hs_pages_take(sizeof(*recorder) + hs_stack_cache_bytes(max_depth));
	if (!recorder)
		return NULL;
	recorder->lane.side_stack = &recorder->side_stack;
	recorder->stacks.max_depth = max_depth;
	recorder->older = newest;
	newest = recorder;
	return recorder;
}

struct hs_recorder *hs_recorder_pool_take(void)
{
	hs_lock(HS_LOCK_THREADS);
	struct hs_recorder *recorder = find_unused();
	recorder = recorder ? recorder : make_recorder();
	if (recorder) {
		/*
		 * Its thread was cancelled in the midst of an event, or was left behind by a fork.
		 */
		if (recorder->event)
			recorder->generation = 0;
		recorder->event = 0;
		recorder->spare = NULL;
		recorder->tid = 0;
		recorder->is_owned = true;
		recorder->is_ending = recorder->is_introduced = false;
	}
	hs_unlock(HS_LOCK_THREADS);
	return recorder;
}

void hs_recorder_pool_free_all(void)
{
	for (struct hs_recorder *recorder = newest; recorder; recorder = recorder->older)
		recorder->is_owned = false;
}
