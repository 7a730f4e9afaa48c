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
	bool is_gone;
	bool is_left_alone;       /* A signal would overflow its stack. */
	atomic_bool is_signalled; /* And has not answered yet. */
	_Atomic uint32_t stopped_in_round;
	const struct hs_thread_state *_Atomic state;
	struct hs_sleep sleep; /* Just before its latest signal. */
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

/* With `sleep`, this answers a signal. */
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

/* Returns how many threads found no room in the table. */
static uint32_t list_threads(void)
{
	_Alignas(struct dirent64) char entries[4096];
	const pid_t own_tid = hs_sys_gettid();
	uint32_t left_out = 0;
	int fd = hs_sys_open("/proc/self/task", O_RDONLY | O_DIRECTORY, 0);
	if (fd < 0)
		return 1;

	for (long size; (size = hs_syscall(SYS_getdents64, fd, entries, sizeof(entries))) > 0;) {
		for (long at = 0; at < size; at += ((struct dirent64 *)(entries + at))->d_reclen) {
			const char *name = entries + at + offsetof(struct dirent64, d_name);
			pid_t tid = (pid_t)hs_proc_number(&name, 10);
			if (!tid || tid == own_tid || find(tid))
				continue;
			if (!threads || thread_count == MAX_THREADS) {
				left_out++;
				continue;
			}
			threads[thread_count] = (struct thread){ .tid = tid };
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
	thread->sleep = hs_sleep_of(thread->tid);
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

/* Returns how many have yet to stop. */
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

static struct stragglers look_at_stragglers(void)
{
	struct stragglers found = { 0 };
	for (struct thread *thread = threads; thread < threads + thread_count; thread++) {
		if (!is_awaited(thread) || thread->is_left_alone)
			continue;
		char run_state = read_run_state(thread->tid);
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
		/* A thread may have started another before it stopped. */
		if (!signal_threads(can_signal)) {
			size_t known = thread_count;
			uint32_t left_out = list_threads();
			if (thread_count == known)
				return left_out;
			continue;
		}
		/* This sends a thread that is nearly always inside an event to hs_world_wait(). */
		hs_epoch_raise();
		pause_briefly();

		uint64_t now_us = hs_clock_now_us();
		if (now_us < next_look_us)
			continue;
		struct stragglers stragglers = look_at_stragglers();
		if (now_us - start_us >= (stragglers.some_run ? RUNNER_LIMIT_US : SLEEPER_LIMIT_US))
			return list_threads();

		/* It may be inside an event, and wait for a lock that a stopped thread holds. */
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
		/* Should it stop after all, it comes too late. */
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
