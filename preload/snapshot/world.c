/*
 * preload/snapshot/world.c: one thread, the stopper, brings the others to a halt.
 *
 * `stop_round` is even while the world runs, and odd while threads are to stop. A thread stops by
 * writing the round into its entry of the table, and sleeps until the round changes.
 *
 *   hs_world_stop()     adds 1: a round begins
 *   stop_all()          may add 2: all stopped threads run again, and a new round begins
 *   hs_world_resume()   adds 1: the world runs
 *
 * The second is for a deadlock. A thread cannot stop inside an event, and there it may be waiting
 * for the allocator's lock, which a stopped thread holds. Only letting that one go on helps.
 *
 * Within a round, each thread of the table is in one of these states:
 *
 *   awaited     It has not stopped in this round. The stopper signals it.
 *   signalled   It is awaited, and gets no second signal, as those would queue up. Its handler
 *               makes it stopped or, if it was inside an event, awaited again.
 *   stopped     It came by the handler, or by itself on its way into an event. Its registers are
 *               in `state`. A new round makes it awaited again.
 *   left alone  It cannot be signalled, and is not waited for. It may still stop by itself.
 *   gone        It has ended, or is one of the kernel's workers.
 *
 * The stop is over when no thread is waited for and /proc lists no new one, or when time is up.
 * Threads that have not stopped by then are counted as running, and the snapshot is partial.
 */
#include "preload/snapshot/world.h"

#include <dirent.h>
#include <limits.h>
#include <linux/futex.h>
#include <time.h>

#include "preload/base/libc.h"
#include "preload/base/pages.h"
#include "preload/base/proc.h"
#include "preload/record/clock.h"
#include "preload/snapshot/own_signal.h"

enum {
	MAX_THREADS = 1 << 16,
	POLL_NS = 100 * 1000,
	FIRST_LOOK_INTERVAL_US = 10 * 1000,
	SLEEPER_LIMIT_US = 1000 * 1000,
	/* On a busy machine, a thread that can run may have to wait long for its turn. */
	RUNNER_LIMIT_US = 5 * SLEEPER_LIMIT_US,
	PF_IO_WORKER = 0x10, /* The kernel's own threads for io_uring, which take no signals. */
};

struct thread {
	pid_t tid;
	pid_t listed_as; /* In /proc, which may be that of an outer pid namespace. */
	bool is_gone;
	bool is_left_alone;       /* A signal would overflow its stack, or cannot be sent. */
	atomic_bool is_signalled; /* Until its handler has run. */
	_Atomic uint32_t stopped_in_round;
	const struct hs_thread_state *_Atomic state;
	struct hs_sleep sleep; /* The system call that it was in just before its latest signal. */
};

static struct thread *threads;
static _Atomic size_t thread_count;

static struct thread *find(pid_t tid)
{
	for (size_t i = thread_count; i-- > 0;) {
		if (threads[i].tid == tid)
			return &threads[i];
	}
	return NULL;
}

/*
 * Runs on a thread that is to stop. With `state` it stops, until the round changes. With `sleep` it
 * is answering a signal. `stop_visitors` keeps the next stop from emptying the table meanwhile.
 */
static void check_in(const struct hs_thread_state *state, struct hs_sleep *sleep)
{
	hs_wiped_on_fork.stop_visitors++;
	uint32_t round = hs_wiped_on_fork.stop_round;
	struct thread *thread = round % 2 ? find(hs_sys_gettid()) : NULL;
	if (thread && state) {
		thread->state = state;
		thread->stopped_in_round = round;
	}
	if (thread && sleep) {
		*sleep = thread->sleep;
		thread->is_signalled = false;
	}
	hs_wiped_on_fork.stop_visitors--;

	while (thread && state && hs_wiped_on_fork.stop_round == round)
		hs_syscall_raw(HS_CALL(SYS_futex, &hs_wiped_on_fork.stop_round, FUTEX_WAIT_PRIVATE,
		                       round));
}

void hs_world_wait(const struct hs_thread_state *state)
{
	check_in(state, NULL);
}

void hs_world_answer(const struct hs_thread_state *state, struct hs_sleep *sleep)
{
	*sleep = (struct hs_sleep){ 0 };
	check_in(state, sleep);
}

static void pause_briefly(void)
{
	hs_sys_pause(POLL_NS);
}

static void advance_round(uint32_t steps)
{
	hs_wiped_on_fork.stop_round += steps;
	hs_syscall(SYS_futex, &hs_wiped_on_fork.stop_round, FUTEX_WAKE_PRIVATE, INT_MAX);
}

struct namespaced_id {
	pid_t innermost;
	unsigned count;
};

static bool take_ids(char *line, void *context)
{
	struct namespaced_id *id = context;
	if (strncmp(line, "NSpid:", strlen("NSpid:")) != 0)
		return true;
	for (const char *at = line; (at = strchr(at, '\t')); id->count++) {
		at++;
		id->innermost = (pid_t)hs_proc_number(&at, 10);
	}
	return false;
}

static struct namespaced_id id_in(const char *status_path)
{
	struct namespaced_id id = { 0 };
	hs_proc_for_each_line(status_path, take_ids, &id);
	return id;
}

static bool is_listed(pid_t listed_as)
{
	for (size_t i = thread_count; i-- > 0;) {
		if (threads[i].listed_as == listed_as)
			return true;
	}
	return false;
}

/* Adds the threads that the table lacks. Returns how many found no room, or 1 without /proc. */
static uint32_t list_threads(void)
{
	_Alignas(struct dirent64) char entries[4096];
	const pid_t own_tid = hs_sys_gettid();
	const bool is_outer_proc = id_in("/proc/self/status").count > 1;
	uint32_t left_out = 0;
	int fd = hs_sys_open("/proc/self/task", O_RDONLY | O_DIRECTORY, 0);
	if (fd < 0)
		return 1;

	for (long size; (size = hs_syscall(SYS_getdents64, fd, entries, sizeof(entries))) > 0;) {
		for (long at = 0; at < size; at += ((struct dirent64 *)(entries + at))->d_reclen) {
			const char *name = entries + at + offsetof(struct dirent64, d_name);
			const pid_t listed_as = (pid_t)hs_proc_number(&name, 10);
			if (!listed_as || is_listed(listed_as))
				continue;
			char path[64];
			hs_libc.snprintf(path, sizeof(path), "/proc/self/task/%d/status",
			                 listed_as);
			const pid_t tid = is_outer_proc ? id_in(path).innermost : listed_as;
			if (!tid || tid == own_tid)
				continue;
			if (!threads || thread_count == MAX_THREADS) {
				left_out++;
				continue;
			}
			threads[thread_count] =
				(struct thread){ .tid = tid, .listed_as = listed_as };
			thread_count++;
		}
	}
	hs_sys_close(fd);
	return left_out;
}

static bool is_awaited(const struct thread *thread)
{
	return !thread->is_gone && thread->stopped_in_round != hs_wiped_on_fork.stop_round;
}

static void send_stop_signal(struct thread *thread)
{
	thread->sleep = hs_sleep_of(thread->listed_as);
	thread->is_left_alone = !hs_sleep_has_room_for_signal(&thread->sleep);
	/* It may have stopped by itself in the meantime, on one of our own stacks. */
	if (thread->is_left_alone || !is_awaited(thread))
		return;

	thread->is_signalled = true;
	if (!hs_own_signal_send(thread->tid)) {
		thread->is_gone = errno == ESRCH;
		thread->is_left_alone = errno == HS_EFORBIDDEN;
		thread->is_signalled = false;
	}
}

/* Signals each awaited thread that has no signal on its way. Returns how many are waited for. */
static uint32_t signal_threads(bool can_signal)
{
	uint32_t awaited = 0;
	for (struct thread *thread = threads; thread < threads + thread_count; thread++) {
		thread->is_left_alone |= !can_signal;
		if (is_awaited(thread) && !thread->is_signalled && !thread->is_left_alone)
			send_stop_signal(thread);
		awaited += is_awaited(thread) && !thread->is_left_alone;
	}
	return awaited;
}

/* The state's letter in /proc; 'X' if the thread will never run the program's code again. */
static char read_run_state(pid_t tid)
{
	char path[64], text[512];
	hs_libc.snprintf(path, sizeof(path), "/proc/self/task/%d/stat", tid);
	if (!hs_proc_read(path, text, sizeof(text)))
		return errno == ENOENT || errno == ESRCH ? 'X' : 'S';

	/* Field 2 is the name, which may hold anything; 3 is the state, and 9 the flags. */
	const char *state = strrchr(text, ')');
	const char *flags = state;
	for (int field = 2; flags && field < 9; field++)
		flags = strchr(flags + 1, ' ');
	if (!flags)
		return 'S';
	return state[2] == 'Z' || hs_proc_number(&flags, 10) & PF_IO_WORKER ? 'X' : state[2];
}

struct stragglers {
	bool some_sleep;
	bool some_run;
};

/*
 * Asks /proc why threads have not stopped: one that can run only needs time, one that sleeps may be
 * blocked by a stopped thread, and one that has ended will never answer.
 */
static struct stragglers look_at_stragglers(void)
{
	struct stragglers found = { 0 };
	for (struct thread *thread = threads; thread < threads + thread_count; thread++) {
		if (!is_awaited(thread) || thread->is_left_alone)
			continue;
		char run_state = read_run_state(thread->listed_as);
		thread->is_gone = run_state == 'X';
		found.some_run |= run_state == 'R';
		found.some_sleep |= run_state != 'R' && !thread->is_gone && is_awaited(thread);
	}
	return found;
}

/* Returns how many threads could not be listed. */
static uint32_t stop_all(void)
{
	const bool can_signal = hs_own_signal_install();
	const uint64_t start_us = hs_clock_now_us();
	uint64_t look_interval_us = FIRST_LOOK_INTERVAL_US;
	uint64_t next_look_us = start_us + look_interval_us;

	for (;;) {
		/*
		 * All known threads have stopped, or none is known yet. List them again, as one may
		 * have started another before it stopped.
		 */
		if (!signal_threads(can_signal)) {
			size_t known = thread_count;
			uint32_t left_out = list_threads();
			if (thread_count == known)
				return left_out;
			continue;
		}
		/*
		 * Signals seldom catch a busy thread between events. A new epoch sends its next
		 * event down the slow path, where it calls hs_world_wait().
		 */
		hs_epoch_raise();
		pause_briefly();

		uint64_t now_us = hs_clock_now_us();
		if (now_us < next_look_us)
			continue;
		struct stragglers stragglers = look_at_stragglers();
		if (now_us - start_us >= (stragglers.some_run ? RUNNER_LIMIT_US : SLEEPER_LIMIT_US))
			return list_threads();

		/*
		 * A sleeper may be inside an event, waiting for a lock that a stopped thread holds.
		 * Let all run for a moment. Each round is longer than the last, so that a slow
		 * machine can finish one.
		 */
		if (stragglers.some_sleep) {
			advance_round(2);
			pause_briefly();
			look_interval_us += look_interval_us / 4;
		}
		next_look_us = now_us + look_interval_us;
	}
}

struct hs_world hs_world_stop(void)
{
	struct hs_world world = { 0 };
	/* A late answer to the previous stop may still be reading the table. */
	while (hs_wiped_on_fork.stop_visitors)
		pause_briefly();
	thread_count = 0;
	advance_round(1);
	if (hs_is_single_threaded())
		return world;

	threads = threads ? threads : hs_pages_take(MAX_THREADS * sizeof(*threads));
	world.threads = world.running_threads = stop_all();
	for (struct thread *thread = threads; thread < threads + thread_count; thread++) {
		world.threads += !thread->is_gone;
		world.running_threads += is_awaited(thread);
		/*
		 * If it stops after this, the scan must still leave it out: it is counted as
		 * running.
		 */
		thread->is_gone |= is_awaited(thread);
	}
	return world;
}

const struct hs_thread_state *hs_world_next_stopped(size_t *position)
{
	while (*position < thread_count) {
		const struct thread *thread = &threads[(*position)++];
		if (!thread->is_gone)
			return thread->state;
	}
	return NULL;
}

void hs_world_resume(void)
{
	advance_round(1);
}
