/*
 * Sleeps through snapshots. The arguments after the scenario name the calls, each of which gets a
 * thread. A call that returns when or as it should not is named on stderr.
 */
#include <heapscribe.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <time.h>

#include "threads_and_stacks.h"

enum {
	FOR_EVER_MS = 1000 * 1000,
	BRIEFLY_MS = 200,
	MAX_SLEEPERS = 32
};

enum outcome {
	TIMED_OUT,
	INTERRUPTED,
	FAILED
};

struct sleeper {
	const char *call;
	pthread_t thread;
	volatile pid_t tid;
};

static struct sleeper sleepers[MAX_SLEEPERS];
static int sleeper_count;
static _Atomic int still_sleeping;
static long sleep_ms;
static volatile bool is_interruption_due;

static struct timespec from_now(clockid_t clock, long ms)
{
	struct timespec time;
	CHECK(clock_gettime(clock, &time) == 0);
	long ns = time.tv_nsec + ms % 1000 * 1000000;
	return (struct timespec){ time.tv_sec + ms / 1000 + ns / 1000000000, ns % 1000000000 };
}

static bool has_come(struct timespec time)
{
	struct timespec now = from_now(CLOCK_MONOTONIC, 0);
	return now.tv_sec != time.tv_sec ? now.tv_sec > time.tv_sec : now.tv_nsec >= time.tv_nsec;
}

/* Gives 0, or -1 and errno. */
static int make_call(const char *call, long ms)
{
	struct timespec span = { ms / 1000, ms % 1000 * 1000000 };
	struct timespec deadline = from_now(CLOCK_REALTIME, ms);
	struct epoll_event event;
	sem_t never_posted;
	sigset_t none, never_sent;
	sem_init(&never_posted, 0, 0);
	sigemptyset(&none);
	sigemptyset(&never_sent);
	sigaddset(&never_sent, SIGWINCH);

	if (is(call, "sleep"))
		return sleep((ms + 999) / 1000) ? -1 : 0;
	if (is(call, "usleep"))
		return usleep(ms * 1000);
	if (is(call, "nanosleep"))
		return nanosleep(&span, NULL);
	if (is(call, "nanosleep_with_remainder"))
		return nanosleep(&span, &span);
	if (is(call, "clock_nanosleep"))
		return (errno = clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, &deadline, NULL))
		               ? -1
		               : 0;
	if (is(call, "poll"))
		return poll(NULL, 0, ms);
	if (is(call, "ppoll"))
		return ppoll(NULL, 0, &span, &none);
	if (is(call, "select"))
		return select(0, NULL, NULL, NULL,
		              &(struct timeval){ span.tv_sec, ms % 1000 * 1000 });
	if (is(call, "pselect"))
		return pselect(0, NULL, NULL, NULL, &span, &none);
	if (is(call, "epoll_wait"))
		return epoll_wait(epoll_create1(0), &event, 1, ms);
	if (is(call, "epoll_pwait"))
		return epoll_pwait(epoll_create1(0), &event, 1, ms, &none);
	if (is(call, "sigtimedwait"))
		return sigtimedwait(&never_sent, NULL, &span);
	if (is(call, "sem_timedwait"))
		return sem_timedwait(&never_posted, &deadline);
	if (is(call, "sigwaitinfo"))
		return sigwaitinfo(&never_sent, NULL);
	if (is(call, "sigsuspend"))
		return sigsuspend(&none);
	CHECK(is(call, "pause"));
	return pause();
}

static enum outcome sleep_in(const char *call, long ms)
{
	int result = make_call(call, ms);
	if (result == 0 || (result == -1 && (errno == EAGAIN || errno == ETIMEDOUT)))
		return TIMED_OUT;
	return result == -1 && errno == EINTR ? INTERRUPTED : FAILED;
}

static void *sleep_once(void *argument)
{
	struct sleeper *sleeper = argument;
	struct timespec end = from_now(CLOCK_MONOTONIC, sleep_ms);
	sleeper->tid = gettid();
	enum outcome outcome = sleep_in(sleeper->call, sleep_ms);
	if (is_interruption_due ? outcome != INTERRUPTED : outcome != TIMED_OUT || !has_come(end))
		dprintf(STDERR_FILENO, "%s ended wrongly (errno %d)\n", sleeper->call, errno);
	still_sleeping--;
	return NULL;
}

static void start_sleepers(long ms)
{
	sleep_ms = ms;
	is_interruption_due = false;
	for (sleeper_count = 0; scenario_arguments[sleeper_count]; sleeper_count++) {
		CHECK(sleeper_count < MAX_SLEEPERS);
		struct sleeper *sleeper = &sleepers[sleeper_count];
		*sleeper = (struct sleeper){ .call = scenario_arguments[sleeper_count] };
		still_sleeping++;
		sleeper->thread = start_thread(sleep_once, sleeper, 256 << 10);
	}
}

static void start_sleepers_for_ever(void)
{
	start_sleepers(FOR_EVER_MS);
	for (int i = 0; i < sleeper_count; i++)
		await_sleep(&sleepers[i].tid);
}

static void join_sleepers(void)
{
	for (int i = 0; i < sleeper_count; i++)
		join_thread(sleepers[i].thread);
}

static void do_nothing(int number)
{
	(void)number;
}

/* Gives how many slept on, and needed a second signal. */
static int interrupt_sleepers(void)
{
	handle(SIGUSR1, do_nothing, 0);
	is_interruption_due = true;
	for (int i = 0; i < sleeper_count; i++)
		pthread_kill(sleepers[i].thread, SIGUSR1);

	int slept_on = 0;
	const struct timespec deadline = from_now(CLOCK_REALTIME, 3000);
	for (int i = 0; i < sleeper_count; i++) {
		if (pthread_timedjoin_np(sleepers[i].thread, NULL, &deadline) != 0) {
			slept_on++;
			pthread_kill(sleepers[i].thread, SIGUSR1);
			join_thread(sleepers[i].thread);
		}
	}
	return slept_on;
}

/* With HEAPSCRIBE_SIGNAL=USR2, the sleepers take turns to receive that signal. */
static void take_snapshot(void)
{
	static int turn;
	if (getenv("HEAPSCRIBE_SIGNAL"))
		pthread_kill(sleepers[turn++ % sleeper_count].thread, SIGUSR2);
	else
		heapscribe_snapshot("call");
	usleep(10000);
}

static void until_interrupted(void)
{
	start_sleepers_for_ever();
	for (int i = 0; i < sleeper_count; i++)
		take_snapshot();
	CHECK(interrupt_sleepers() == 0);
}

static void briefly(void)
{
	start_sleepers(BRIEFLY_MS);
	for (int i = 0; i < sleeper_count; i++)
		take_snapshot();
	join_sleepers();
}

/* A sleep that began anew after each snapshot would never end. */
static void briefly_under_endless_snapshots(void)
{
	start_sleepers(BRIEFLY_MS);
	do
		take_snapshot();
	while (still_sleeping);
	join_sleepers();
}

static void *take_one_snapshot(void *unused)
{
	heapscribe_snapshot("call");
	return unused;
}

/*
 * A signal that arrives while its thread is stopped must end the sleep afterwards. One that comes
 * in the instant before a call is repeated counts as having come before the call, so a busy machine
 * may leave one of these hundreds asleep.
 */
static void interrupted_during_a_snapshot(void)
{
	int slept_on = 0;
	for (int round = 0; round < 20; round++) {
		start_sleepers_for_ever();
		pthread_t thread = start_thread(take_one_snapshot, NULL, 0);
		usleep(round * 100);
		slept_on += interrupt_sleepers();
		CHECK(slept_on <= 3);
		join_thread(thread);
	}
}

/* alone CALL: the only thread gets SIGUSR2 from outside, as from kill(1). */
static void alone(void)
{
	pid_t parent = getpid(), child = fork();
	if (child == 0) {
		usleep(BRIEFLY_MS * 1000 / 4);
		_exit(getenv("HEAPSCRIBE_SIGNAL") && kill(parent, SIGUSR2) != 0);
	}
	sleep_ms = BRIEFLY_MS;
	sleep_once(&(struct sleeper){ .call = scenario_arguments[0] });
	await_success(child);
}

static ssize_t write_slowly(void *cookie, const char *bytes, size_t size)
{
	(void)cookie, (void)bytes;
	usleep(50000);
	return size;
}

/* Streams are flushed after the snapshot at exit, so a thread that it woke has time to run. */
static void exit_slowly(int status)
{
	fputs("last", fopencookie(NULL, "w", (cookie_io_functions_t){ .write = write_slowly }));
	exit(status);
}

static void until_exit(void)
{
	start_sleepers_for_ever();
	exit_slowly(7);
}

static void *exit_once_asleep(void *tid)
{
	await_sleep(tid);
	exit_slowly(7);
	return NULL;
}

static void until_a_worker_exits(void)
{
	static pid_t tid;
	tid = gettid();
	start_thread(exit_once_asleep, &tid, 0);
	sleep(FOR_EVER_MS / 1000);
	CHECK(!"sleep ended early");
}

SCENARIO_MAIN(SCENARIO(until_interrupted), SCENARIO(briefly),
              SCENARIO(briefly_under_endless_snapshots), SCENARIO(interrupted_during_a_snapshot),
              SCENARIO(alone), SCENARIO(until_exit), SCENARIO(until_a_worker_exits))
