#include "preload/process/snapshots.h"

#include <time.h>

#include "preload/base/libc.h"
#include "preload/base/lock.h"
#include "preload/base/log.h"
#include "preload/base/seccomp.h"
#include "preload/process/control.h"
#include "preload/process/environment.h"
#include "preload/process/recorder.h"
#include "preload/record/trace.h"
#include "preload/snapshot/own_signal.h"
#include "preload/snapshot/scan.h"
#include "preload/snapshot/world.h"

enum {
	RETRY_NS = 1000 * 1000,
	/* An event that lasts through this many reminders was left by a longjmp. */
	MAX_REMINDERS = 2000,
	/*
	 * An exec that lasts through this many waits was left in the same way. The snapshot is then
	 * skipped.
	 */
	MAX_WAITS_FOR_EXEC = 5000,
	/* exit() and __run_exit_handlers() lie between the program and our handler. */
	FRAMES_OF_EXIT = 2,
};

/* Of hs_wiped_on_fork.postponement. */
enum {
	NOT_POSTPONED,
	BEING_CHANGED,
	POSTPONED,
};

struct request {
	const char *name; /* NULL if HEAPSCRIBE_SIGNAL asked for it: it is then numbered. */
	bool is_at_exit;
	/* Whether `state` was captured in frames of the tracer that hold no root. */
	bool leaves_tracer;
	unsigned further_frames;
	struct hs_thread_state state;

	struct hs_lane_writer *lane;
	unsigned waits_for_exec;
	bool is_done;
};

static struct {
	char name[HS_MARK_MAX_BYTES + 1];
	bool has_name;
	_Atomic unsigned reminders;
} postponed;

/* The thread that has hs_wiped_on_fork.is_taking_snapshot owns these. */
static struct {
	uint32_t generation;
	uint32_t snapshots;
	uint32_t signals;
} counts;

/* This thread's share of hs_wiped_on_fork.execs_under_way. */
static HS_THREAD_LOCAL uint32_t own_execs;

/* For a caller that is not in a signal handler of ours. */
HS_INLINE bool is_inside_event(void)
{
	return hs_thread_is_inside_event((uintptr_t)__builtin_frame_address(0));
}

static bool was_inside_event(const struct hs_thread_state *state)
{
	return hs_thread_is_inside_event(state->registers[HS_REGISTER_SP]);
}

/* The signal of which the process is to die once its snapshot is taken, or 0. */
static _Atomic int fatal_signal;
static pid_t dying_pid;

static bool is_dying(void)
{
	return fatal_signal && dying_pid == hs_sys_getpid();
}

static void die(int number)
{
	const uint64_t set = hs_signal_bit(number);
	hs_sys_sigaction(number, &(struct hs_signal_action){ 0 }, NULL);
	hs_syscall(SYS_tgkill, hs_sys_getpid(), hs_sys_gettid(), number);
	hs_syscall(SYS_rt_sigprocmask, SIG_UNBLOCK, &set, NULL, sizeof(set));
}

static void die_if_due(void)
{
	if (is_dying())
		die(fatal_signal);
}

static void record_graph(struct request *request, const char *name)
{
	if (request->leaves_tracer)
		hs_thread_state_leave_tracer(&request->state, request->further_frames);

	const uint64_t start_us = hs_clock_now_us();
	const struct hs_world world = hs_world_stop();
	struct hs_note note = { .type = HS_NOTE_SNAPSHOT };
	note.snapshot = (struct hs_snapshot_note){
		.serial = ++counts.snapshots,
		.name = { name, strnlen(name, HS_MARK_MAX_BYTES) },
		.is_at_exit = request->is_at_exit,
		.has_contents = hs_environment.settings.contents,
		.threads = world.threads + 1,
		.running_threads = world.running_threads,
	};
	hs_scan_memory(&note.snapshot, &request->state);
	note.snapshot.pause_us = hs_clock_now_us() - start_us;
	hs_lane_note(request->lane, &note);
	hs_control_mark(request->lane, name);
	/* The other threads must not run again, and perhaps end the process in another way. */
	if (!request->is_at_exit || !is_dying())
		hs_world_resume();

	if (note.snapshot.error)
		hs_log_warn("the snapshot '%s' failed: %s. It needs /proc, and 2 MiB of memory.",
		            name, hs_errno_text((int)note.snapshot.error));
}

static void end_and_die(void)
{
	hs_lock(HS_LOCK_TRACE);
	hs_trace_write_end_locked((struct hs_end_record){ .reason = HS_END_SIGNAL,
	                                                  .code = (uint32_t)fatal_signal,
	                                                  .detail = hs_text_of(NULL) });
	hs_unlock(HS_LOCK_TRACE);
	die(fatal_signal);
}

static void try_to_take(void *argument)
{
	struct request *request = argument;
	if (atomic_exchange(&hs_wiped_on_fork.is_taking_snapshot, true))
		return;
	/* A signal that is pending at an exec would kill the next program. */
	if (hs_wiped_on_fork.execs_under_way > own_execs) {
		hs_wiped_on_fork.is_taking_snapshot = false;
		request->is_done = ++request->waits_for_exec == MAX_WAITS_FOR_EXEC;
		return;
	}
	if (counts.generation != hs_process_generation) {
		counts.generation = hs_process_generation;
		counts.snapshots = counts.signals = 0;
	}

	if (is_dying()) {
		request->name = "exit";
		request->is_at_exit = true;
	}
	char numbered[32];
	if (!request->name)
		hs_libc.snprintf(numbered, sizeof(numbered), "signal-%u", ++counts.signals);
	const char *name = request->name ? request->name : numbered;

	/* A graph needs every block, so a sampled trace gets only the mark. */
	if (hs_environment.settings.sample_bytes)
		hs_control_mark(request->lane, name);
	else
		record_graph(request, name);

	hs_lock(HS_LOCK_TRACE);
	if (!hs_trace_is_mapped())
		hs_lanes_flush_locked();
	hs_unlock(HS_LOCK_TRACE);
	if (request->is_at_exit && is_dying())
		end_and_die();
	request->is_done = true;
	hs_wiped_on_fork.is_taking_snapshot = false;
}

static void wait_for_world(void *state)
{
	hs_world_wait(state);
}

static void take(struct request *request)
{
	HS_KEEP_ERRNO;
	while (!hs_process_is_vfork_child()) {
		struct hs_recorder *recorder = hs_recorder_enter(__builtin_frame_address(0));
		if (!recorder)
			return;
		request->lane = &recorder->lane;
		hs_run_critical(&recorder->tracer_stack, try_to_take, request);
		hs_recorder_leave(recorder);
		if (request->is_done)
			return;

		/*
		 * Another thread is in an exec; or is taking one, and will want this one to stop.
		 */
		hs_run_critical(NULL, wait_for_world, &request->state);
		hs_sys_pause(RETRY_NS);
	}
}

static bool change_postponement(uint32_t from, uint32_t to)
{
	return atomic_compare_exchange_strong(&hs_wiped_on_fork.postponement, &from, to);
}

static void remind(void *unused)
{
	(void)unused;
	if (!hs_own_signal_remind(RETRY_NS))
		die_if_due();
}

/*
 * Leaves the snapshot to the next event, or to a timer if no event comes. A second request merges
 * with the first.
 */
static void postpone(void *name)
{
	if (!change_postponement(NOT_POSTPONED, BEING_CHANGED))
		return;
	postponed.has_name = name;
	postponed.reminders = 0;
	hs_libc.snprintf(postponed.name, sizeof(postponed.name), "%s",
	                 name ? (const char *)name : "");
	remind(NULL);
	hs_wiped_on_fork.postponement = POSTPONED;
	hs_epoch_raise();
}

static void cancel_reminder(void *unused)
{
	(void)unused;
	hs_own_signal_cancel_reminder();
}

HS_COLD static void take_postponed(struct request *request)
{
	if (!change_postponement(POSTPONED, BEING_CHANGED))
		return;
	char name[sizeof(postponed.name)];
	request->name = postponed.has_name ? memcpy(name, postponed.name, sizeof(name)) : NULL;
	hs_run_critical(NULL, cancel_reminder, NULL);
	hs_wiped_on_fork.postponement = NOT_POSTPONED;
	take(request);
	die_if_due();
	request->name = NULL;
}

static void take_or_postpone(struct request *request)
{
	if (!hs_process_ready() || !hs_trace_is_open())
		return;
	if (was_inside_event(&request->state))
		hs_run_critical(NULL, postpone, (void *)request->name);
	else
		take(request);
}

static void resume_sleep(ucontext_t *context, const struct hs_sleep *seen)
{
	int users_signal = hs_environment.settings.signal;
	hs_sleep_resume(context, seen,
	                hs_signal_bit(HS_OWN_SIGNAL) |
	                        (users_signal ? hs_signal_bit(users_signal) : 0));
}

/* Apart from its caller, so that the stack holds either this frame or the next but not both. */
__attribute__((noinline)) static void stop_here(const ucontext_t *context, struct hs_sleep *seen)
{
	HS_KEEP_ERRNO;
	struct hs_thread_state state;
	hs_thread_state_from_signal(&state, context);
	hs_world_answer(was_inside_event(&state) ? NULL : &state, seen);
}

static void on_stop_signal(ucontext_t *context)
{
	struct hs_sleep seen;
	hs_sleep_settle(context);
	stop_here(context, &seen);
	resume_sleep(context, &seen);
}

static void take_if_due(struct request *request)
{
	if (hs_wiped_on_fork.postponement != POSTPONED)
		return;
	if (was_inside_event(&request->state) && ++postponed.reminders < MAX_REMINDERS)
		hs_run_critical(NULL, remind, NULL);
	else
		take_postponed(request);
}

static void serve_signal(ucontext_t *context, void (*serve)(struct request *request))
{
	int interrupted_errno = errno;
	struct request request = { 0 };
	hs_sleep_settle(context);
	hs_thread_state_from_signal(&request.state, context);
	serve(&request);
	errno = interrupted_errno;
	resume_sleep(context, &(struct hs_sleep){ 0 });
}

static void on_reminder(ucontext_t *context)
{
	serve_signal(context, take_if_due);
}

static void on_users_signal(int number, siginfo_t *info, void *context)
{
	(void)number, (void)info;
	serve_signal(context, take_or_postpone);
}

static void take_and_die(struct request *request)
{
	take_or_postpone(request);
	if (hs_wiped_on_fork.postponement == NOT_POSTPONED)
		die_if_due();
}

void hs_snapshot_on_fatal_signal(int number, siginfo_t *info, void *context)
{
	(void)info;
	if (hs_sys_getpid() == 1)
		return;
	if (!hs_process_ready() || hs_process_is_vfork_child()) {
		die(number);
		return;
	}
	dying_pid = hs_sys_getpid();
	fatal_signal = number;
	serve_signal(context, take_and_die);
}

void hs_snapshot_install_users_signal(void)
{
	struct sigaction action = { .sa_sigaction = on_users_signal,
		                    .sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK };
	/* sigfillset() would leave out our own. */
	memset(&action.sa_mask, 0xff, sizeof(action.sa_mask));
	if (hs_environment.settings.signal &&
	    hs_seccomp_allows(
		    HS_CALL(SYS_rt_sigaction, hs_environment.settings.signal, &action, NULL, 8)))
		hs_libc.sigaction(hs_environment.settings.signal, &action, NULL);
}

void hs_snapshot_request(const char *name)
{
	HS_KEEP_ERRNO;
	struct request request = { .name = name ? name : "", .leaves_tracer = true };
	hs_thread_state_capture(&request.state);
	take_or_postpone(&request);
}

static void discard_signals(void *unused)
{
	(void)unused;
	hs_own_signal_discard();
}

/* With signals open, so that a snapshot under way can stop this thread like any other. */
static void hold_off_snapshots(void)
{
	own_execs++;
	hs_wiped_on_fork.execs_under_way++;
	while (hs_wiped_on_fork.is_taking_snapshot)
		hs_sys_pause(RETRY_NS);
	if (counts.snapshots)
		hs_run_critical(NULL, discard_signals, NULL);
}

void hs_snapshot_at_ending(enum hs_end_reason reason)
{
	if (reason == HS_END_EXEC) {
		die_if_due();
		hold_off_snapshots();
	}
	if (reason == HS_END_NONE && own_execs) {
		hs_wiped_on_fork.execs_under_way--;
		own_execs--;
	}
	if (!hs_environment.settings.snapshot_at_exit ||
	    (reason != HS_END_EXIT && reason != HS_END_IMMEDIATE_EXIT))
		return;

	HS_KEEP_ERRNO;
	struct request request = {
		.name = "exit",
		.is_at_exit = true,
		.leaves_tracer = true,
		.further_frames = reason == HS_END_EXIT ? FRAMES_OF_EXIT : 0,
	};
	hs_thread_state_capture(&request.state);
	take(&request);
}

HS_COLD static void take_for_control(const struct request *request)
{
	struct hs_control_request asked;
	if (!hs_control_claim_snapshot(&asked))
		return;
	take(&(struct request){ .name = asked.name, .state = request->state });
	hs_control_finish_snapshot();
}

/*
 * The hook's frames stay in the state: they may hold the only pointer to a block being freed. The
 * buffers for names are in frames further in, as what they held before would count too.
 */
HS_COLD static void serve_snapshots(void)
{
	HS_KEEP_ERRNO;
	struct request request = { 0 };
	hs_thread_state_capture(&request.state);
	if (hs_world_is_stopping())
		hs_run_critical(NULL, wait_for_world, &request.state);
	take_postponed(&request);
	take_for_control(&request);
}

/*
 * Runs on the slow path into an event. It waits for another thread's snapshot, and takes one that
 * was postponed or that `heapscribe ctl` has asked for.
 */
static void checkpoint(void)
{
	if ((hs_world_is_stopping() || hs_wiped_on_fork.postponement == POSTPONED ||
	     hs_control_awaits_snapshot()) &&
	    !is_inside_event() && !hs_process_is_vfork_child())
		serve_snapshots();
}

void hs_snapshot_start(void)
{
	hs_recorders_set_checkpoint(checkpoint);
	hs_own_signal_set_handlers((struct hs_own_signal_handlers){ on_stop_signal, on_reminder });
}
