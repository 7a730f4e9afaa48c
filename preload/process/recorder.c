#include "preload/process/recorder.h"

#include <signal.h>
#include <sys/prctl.h>

#include "preload/base/libc.h"
#include "preload/base/lock.h"
#include "preload/base/pages.h"
#include "preload/interpreters/interpreters.h"
#include "preload/process/attachment.h"
#include "preload/process/control.h"
#include "preload/process/environment.h"
#include "preload/process/memory.h"
#include "preload/record/trace.h"
#include "preload/stack/generated.h"
#include "preload/stack/perf_map.h"

enum {
	MAX_NESTED_EVENTS = 32,
	NAME_CHECK_STRIDE_US = 10 * 1000,
	/* glibc allocates for a thread's keys from this one on. */
	KEYS_WITHOUT_ALLOCATION = 32,
	/* A thread whose first event came after its destructors gave no notice of its end. */
	UNANNOUNCED_CHECKS = 4,
};

#define NO_EPOCH UINT64_MAX

HS_THREAD_LOCAL struct hs_recorder *hs_own_recorder;

static HS_THREAD_LOCAL uint32_t thread_serial;
static _Atomic uint32_t thread_count;
static void (*checkpoint)(void);
static pthread_key_t ending_key = KEYS_WITHOUT_ALLOCATION;

/* The pool of all recorders. Guarded by HS_LOCK_THREADS. */
static struct hs_recorder *_Atomic newest;
static struct hs_recorder *next_to_check;

static void write_thread_note(struct hs_recorder *recorder, enum hs_note_type type)
{
	const struct hs_thread_note thread = { thread_serial, (uint32_t)recorder->tid,
		                               hs_text_of(recorder->name) };
	hs_lane_note(&recorder->lane, &(struct hs_note){ .type = type, .thread = thread });
}

/* Reads the thread's name and id, and says whether the trace lacks them. */
static bool look_at_thread(struct hs_recorder *recorder)
{
	/*
	 * A vfork child must not pass for the owner: the recorder would be taken when it is gone.
	 */
	if (hs_process_is_vfork_child())
		return false;

	char name[sizeof(recorder->name)] = "";
	hs_syscall(SYS_prctl, PR_GET_NAME, name);
	bool has_changed = !recorder->tid || strcmp(name, recorder->name) != 0;
	memcpy(recorder->name, name, sizeof(name));
	recorder->tid = hs_sys_gettid();
	return has_changed;
}

static void write_thread_end(void *recorder)
{
	if (look_at_thread(recorder))
		write_thread_note(recorder, HS_NOTE_THREAD);
	write_thread_note(recorder, HS_NOTE_THREAD_END);
}

static void recover(void *argument);

static void at_thread_end(void *unused)
{
	(void)unused;
	/*
	 * The thread may have been cancelled in an event, or have called pthread_exit in a handler.
	 */
	for (struct hs_recorder *each = hs_own_recorder; each && hs_process_ready();
	     each = each->spare) {
		if (each->event)
			hs_run_critical(&each->tracer_stack, recover, each);
	}

	struct hs_recorder *recorder = hs_recorder_enter(__builtin_frame_address(0));
	if (recorder) {
		hs_run_critical(&recorder->tracer_stack, write_thread_end, recorder);
		hs_recorder_leave(recorder);
	}
	for (recorder = hs_own_recorder; recorder; recorder = recorder->spare)
		recorder->is_ending = true;
}

static void set_up_for_thread(struct hs_recorder *recorder)
{
	if (!thread_serial) {
		thread_serial = ++thread_count;
		if (ending_key < KEYS_WITHOUT_ALLOCATION)
			hs_libc.pthread_setspecific(ending_key, recorder);
	}
	recorder->has_thread_note = true;
	recorder->stacks.own_stack = hs_own_stack_find();
	recorder->tid = 0;
	recorder->next_name_check_us = hs_lane_read_clock(&recorder->lane) + NAME_CHECK_STRIDE_US;
	look_at_thread(recorder);
	write_thread_note(recorder, HS_NOTE_THREAD);
}

/* Catches up with whatever the epoch was raised for. */
static void follow_epoch(void *argument)
{
	struct hs_recorder *recorder = argument;
	uint64_t epoch = hs_wiped_on_fork.epoch;
	recorder->epoch = epoch && hs_trace_is_open() ? epoch : NO_EPOCH;

	if (recorder->generation != hs_process_generation) {
		recorder->generation = hs_process_generation;
		recorder->has_thread_note = false;
		hs_lane_open(&recorder->lane);
		hs_stack_cache_open(&recorder->stacks, recorder->cache_memory);
	}
	hs_lane_refresh(&recorder->lane);
	hs_stack_cache_clear(&recorder->stacks);
	recorder->mixes_stacks = false;
	hs_interpreters_follow_trace(hs_process_generation,
	                             hs_environment.settings.python != HS_PYTHON_OFF);
	memset(recorder->callers, 0, sizeof(recorder->callers));
	recorder->selection = hs_selection_now();
	if (!recorder->has_thread_note)
		set_up_for_thread(recorder);
}

static void serve_requests(void *recorder)
{
	hs_control_serve_requests(&((struct hs_recorder *)recorder)->lane);
}

static void sample_memory(void *recorder)
{
	hs_memory_sample(&((struct hs_recorder *)recorder)->lane, HS_SAMPLE_DUE);
}

static void check_name(void *recorder)
{
	if (look_at_thread(recorder))
		write_thread_note(recorder, HS_NOTE_THREAD);
}

static void follow_perf_map(void *argument)
{
	struct hs_recorder *recorder = argument;
	/* When sampling, the next event may be far off, and each can afford a look of its own. */
	bool is_for_each = hs_environment.settings.sample_bytes != 0;
	hs_perf_map_follow(&recorder->lane, is_for_each);
	if (is_for_each)
		recorder->lane.tick = HS_NO_TICK;
}

static void follow_clock(struct hs_recorder *recorder)
{
	uint64_t tick = hs_clock_tick();
	if (tick == recorder->lane.tick)
		return;
	recorder->lane.tick = tick;

	uint64_t now_us = hs_lane_read_clock(&recorder->lane);
	if (!recorder->selection.is_paused && hs_memory_claim_sample(now_us))
		hs_run_critical(&recorder->tracer_stack, sample_memory, recorder);
	if (now_us >= recorder->next_name_check_us) {
		recorder->next_name_check_us = now_us + NAME_CHECK_STRIDE_US;
		hs_run_critical(&recorder->tracer_stack, check_name, recorder);
	}
	if (hs_generated_has_v8())
		hs_run_critical(&recorder->tracer_stack, follow_perf_map, recorder);
	if (hs_control_has_requests())
		hs_run_critical(&recorder->tracer_stack, serve_requests, recorder);
}

static uint64_t frame_of_event(const struct hs_recorder *recorder)
{
	return recorder->event % ((uint64_t)1 << HS_TOKEN_ADDRESS_BITS);
}

/* Whether the recorder's event has been left for good, by longjmp or an exception. */
static bool is_abandoned(const struct hs_recorder *recorder, uint64_t sp)
{
	uint64_t frame = frame_of_event(recorder);
	struct hs_address_range stack = recorder->stacks.own_stack.readable;
	bool is_on_own_stack = hs_range_holds(stack, frame);
	if (!is_on_own_stack && !hs_sys_is_readable(frame + sizeof(uint64_t)))
		return hs_sys_is_readable(
			/*
		         * If even our own stack seems unreadable, a seccomp filter forbids the
		         * probe.
		         */
			sp);
	if (hs_event_token((const void *)frame) != recorder->event)
		return true;

	/* A handler's own stack may lie in a frame further out. */
	stack_t handlers_stack;
	return sp > frame && is_on_own_stack && hs_range_holds(stack, sp) &&
	       hs_syscall(SYS_sigaltstack, NULL, &handlers_stack) == 0 &&
	       !(handlers_stack.ss_flags & SS_ONSTACK);
}

bool hs_thread_is_inside_event(uint64_t sp)
{
	for (const struct hs_recorder *recorder = hs_own_recorder; recorder;
	     recorder = recorder->spare) {
		if (recorder->event && !is_abandoned(recorder, sp))
			return true;
	}
	return false;
}

static void recover(void *argument)
{
	struct hs_recorder *recorder = argument;
	struct hs_lane_writer *lane = &recorder->lane;
	/* A signal handler may have come first. */
	if (!recorder->event)
		return;

	if (recorder->generation != hs_process_generation || !hs_lane_recover(lane)) {
		recorder->generation = 0;
	} else {
		/* If the event was a realloc, its block may be the program's still. */
		struct hs_writer out = hs_lane_begin_now(lane);
		hs_put_detach(&out, 0);
		hs_lane_publish(lane, out);
	}
	follow_epoch(recorder);
	recorder->event = 0;
}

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
	/* A later attach may ask for more. */
	size_t cache_bytes =
		hs_stack_cache_bytes(hs_process_is_attached() ? HS_MAX_DEPTH : max_depth);
	struct hs_recorder *recorder = hs_pages_take(sizeof(*recorder) + cache_bytes);
	if (!recorder)
		return NULL;
	recorder->lane.tracer_stack = &recorder->tracer_stack;
	recorder->stacks.max_depth = max_depth;
	recorder->older = newest;
	newest = recorder;
	return recorder;
}

/* A dead thread's recorder or a new one, so that memory follows live threads. NULL if neither. */
static struct hs_recorder *take_from_pool(void)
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
		recorder->is_ending = recorder->has_thread_note = false;
	}
	hs_unlock(HS_LOCK_THREADS);
	return recorder;
}

static void take_recorder(void *argument)
{
	struct hs_recorder **place = argument;
	/* A signal handler may have come first. */
	if (*place)
		return;
	*place = take_from_pool();
	if (*place)
		(*place)->epoch = NO_EPOCH;
	else
		hs_trace_stop("there was no memory for another thread", ENOMEM);
}

static void give_up_on_nesting(void *unused)
{
	(void)unused;
	hs_trace_stop("signal handlers interrupted too many allocations at once", 0);
}

static struct hs_recorder *find_idle_recorder(const void *frame)
{
	struct hs_recorder **place = &hs_own_recorder;

	for (int nesting = 0; nesting < MAX_NESTED_EVENTS; nesting++, place = &(*place)->spare) {
		if (!*place)
			hs_run_critical(NULL, take_recorder, (void *)place);
		struct hs_recorder *recorder = *place;
		if (!recorder || !recorder->event)
			return recorder;

		if (frame_of_event(recorder) == (uintptr_t)frame ||
		    is_abandoned(recorder, (uintptr_t)frame)) {
			hs_run_critical(&recorder->tracer_stack, recover, recorder);
			return recorder;
		}
	}
	hs_run_critical(NULL, give_up_on_nesting, NULL);
	return NULL;
}

static struct hs_recorder *enter(const void *frame)
{
	struct hs_recorder *recorder = hs_trace_is_open() ? find_idle_recorder(frame) : NULL;
	if (!recorder)
		return NULL;
	hs_recorder_enter_ready(recorder, frame);

	if (recorder->epoch != hs_wiped_on_fork.epoch)
		hs_run_critical(&recorder->tracer_stack, follow_epoch, recorder);
	return recorder;
}

HS_COLD struct hs_recorder *hs_recorder_enter_slowly(const void *frame)
{
	if (!hs_process_ready())
		return NULL;
	checkpoint();
	struct hs_recorder *recorder = enter(frame);
	if (!recorder)
		return NULL;

	follow_clock(recorder);
	/* A request may have been for a pause. */
	if (recorder->epoch != hs_wiped_on_fork.epoch)
		hs_run_critical(&recorder->tracer_stack, follow_epoch, recorder);
	return recorder;
}

void hs_recorders_set_checkpoint(void (*callback)(void))
{
	checkpoint = callback;
}

void hs_recorders_watch_thread_ends(void)
{
	if (hs_libc.pthread_key_create && ending_key == KEYS_WITHOUT_ALLOCATION)
		hs_libc.pthread_key_create(&ending_key, at_thread_end);
}

struct hs_recorder *hs_recorder_enter_at_start(void)
{
	if (hs_process_generation == 1)
		hs_recorders_watch_thread_ends();
	return enter(__builtin_frame_address(0));
}

bool hs_recorders_are_idle(void)
{
	for (const struct hs_recorder *recorder = newest; recorder; recorder = recorder->older) {
		if (recorder->is_owned && __atomic_load_n(&recorder->event, __ATOMIC_ACQUIRE))
			return false;
	}
	return hs_wiped_on_fork.calling_threads <= 1;
}

void hs_recorders_restart(bool has_forked)
{
	for (struct hs_recorder *recorder = newest; recorder; recorder = recorder->older) {
		recorder->epoch = NO_EPOCH;
		recorder->stacks.max_depth = hs_environment.settings.depth;
		/* The thread that has forked lives on under another id, and must not seem dead. */
		if (has_forked) {
			recorder->tid = 0;
			recorder->event = 0;
		}
	}
}

bool hs_recorders_after_fork(void)
{
	bool is_interrupted = false;
	for (struct hs_recorder *recorder = newest; recorder; recorder = recorder->older)
		recorder->is_owned = false;
	for (struct hs_recorder *recorder = hs_own_recorder; recorder; recorder = recorder->spare) {
		recorder->is_owned = true;
		recorder->tid = hs_process_pid;
		is_interrupted |= recorder->event != 0;
	}
	return is_interrupted;
}
