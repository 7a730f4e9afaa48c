/*
 * stress SEED SECONDS: does at once everything that is hard on a tracer. If all goes well, it
 * prints "done" and the id of the process that did it.
 *
 * Link it with lock_free_allocator.c, since handlers allocate and jump. It loads libplain.so
 * (plugin.c) and libidle_plugin.so by those names. The seed fixes each activity's choices, though
 * not how they interleave. With HEAPSCRIBE_SIGNAL=USR2 it sends itself that signal too.
 */
#include <dlfcn.h>
#include <heapscribe.h>
#include <setjmp.h>
#include <stdatomic.h>
#include <stdint.h>
#include <sys/time.h>
#include <time.h>

#include "threads_and_stacks.h"

enum {
	/* Far above what one step takes on a loaded machine. */
	HANG_SECONDS = 40,
	STACK_BYTES = 256 << 10,
	MAX_BURST = 2000
};

ALLOCATING_FUNCTION(in_handler)
ALLOCATING_FUNCTION(in_child)
ALLOCATING_FUNCTION(at_the_end)

static _Thread_local uint64_t dice;

static unsigned roll(unsigned sides)
{
	dice = dice * 6364136223846793005u + 1442695040888963407u;
	return (dice >> 33) % sides;
}

static uint64_t now_us(void)
{
	struct timespec now;
	CHECK(clock_gettime(CLOCK_MONOTONIC, &now) == 0);
	return now.tv_sec * UINT64_C(1000000) + now.tv_nsec / 1000;
}

/* Signals keep ending the sleep early. */
static void rest(unsigned most_us)
{
	uint64_t end = now_us() + roll(most_us);
	for (uint64_t now; (now = now_us()) < end;)
		usleep(end - now);
}

/* Blocks pass between threads through here. A jump can leak one, but never free one twice. */
static void *_Atomic shared_blocks[256];

NOINLINE static void churn(unsigned depth)
{
	if (depth > 0) {
		churn(depth - 1);
		return;
	}
	void *_Atomic *slot = &shared_blocks[roll(COUNT_OF(shared_blocks))];
	void *block = roll(4) ? malloc(1 + roll(300)) : calloc(1 + roll(8), 16);
	CHECK(block);
	if (roll(4) == 0)
		CHECK((block = realloc(block, 1 + roll(1000))));
	free(atomic_exchange(slot, block));
}

static void burst(void)
{
	for (unsigned i = roll(MAX_BURST); i > 0; i--)
		churn(roll(8) ? 0 : roll(40));
}

static void allocate_at_signal(int number)
{
	(void)number;
	int saved_errno = errno;
	in_handler(3);
	errno = saved_errno;
}

/* Threads that come and go */

static void *new_dice(void)
{
	return (void *)(uintptr_t)roll(1u << 30);
}

static pthread_key_t farewell;

static void *live_briefly(void *seed)
{
	dice = (uintptr_t)seed;
	CHECK(pthread_setspecific(farewell, malloc(40)) == 0);
	burst();
	if (roll(2))
		pthread_exit(NULL);
	return NULL;
}

static void start_and_end_threads(void)
{
	pthread_t threads[4];
	unsigned count = 1 + roll(COUNT_OF(threads));
	for (unsigned i = 0; i < count; i++)
		threads[i] = start_thread(live_briefly, new_dice(), STACK_BYTES << roll(3));
	for (unsigned i = 0; i < count; i++) {
		pthread_kill(threads[i], SIGALRM);
		join_thread(threads[i]);
	}
}

/* Cancellation */

static void *await_cancellation(void *seed)
{
	dice = (uintptr_t)seed;
	pthread_cleanup_push(free, malloc(40));
	if (roll(2))
		pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
	for (;;) {
		burst();
		usleep(100);
	}
	pthread_cleanup_pop(0);
}

static void cancel_a_thread(void)
{
	pthread_t thread = start_thread(await_cancellation, new_dice(), STACK_BYTES);
	rest(500);
	CHECK(pthread_cancel(thread) == 0);
	CHECK(join_thread(thread) == PTHREAD_CANCELED);
}

/* Jumps */

static sigjmp_buf landing;

static void jump_at_signal(int number)
{
	(void)number;
	siglongjmp(landing, 1);
}

static void jump_out_of_allocations(void)
{
	timer_t timer;
	struct sigevent event = { .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGUSR1 };
	event._sigev_un._tid = gettid();
	CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
	for (volatile int i = 0; i < 5; i++) {
		if (sigsetjmp(landing, 1) == 0) {
			struct itimerspec once = { .it_value.tv_nsec = 10000 + roll(100000) };
			CHECK(timer_settime(timer, 0, &once, NULL) == 0);
			for (;;)
				churn(roll(4));
		}
	}
	CHECK(timer_delete(timer) == 0);
}

/* The loader */

/*
 * A child that was forked in the midst of dlopen or dlclose must not use the loader, nor call exit,
 * which does. If the plugin has thread-local variables, it must not even start a thread.
 */
static pthread_mutex_t plain_plugin_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t thread_local_plugin_lock = PTHREAD_MUTEX_INITIALIZER;

static void use_plain_plugin(void)
{
	void *plugin = dlopen("libplain.so", roll(2) ? RTLD_NOW : RTLD_LAZY);
	CHECK(plugin);
	free(((void *(*)(size_t))dlsym(plugin, "plugin_allocate"))(1 + roll(500)));
	CHECK(dlclose(plugin) == 0);
}

static void load_plain_plugin(void)
{
	pthread_mutex_lock(&plain_plugin_lock);
	for (unsigned i = 1 + roll(4); i > 0; i--)
		use_plain_plugin();
	pthread_mutex_unlock(&plain_plugin_lock);
}

static void load_thread_local_plugin(void)
{
	pthread_mutex_lock(&thread_local_plugin_lock);
	void *plugin = dlopen("libidle_plugin.so", RTLD_NOW);
	CHECK(plugin);
	((int (*)(void))dlsym(plugin, "use_thread_local"))();
	CHECK(dlclose(plugin) == 0);
	pthread_mutex_unlock(&thread_local_plugin_lock);
}

/* Children */

static void *allocate_in_child(void *unused)
{
	in_child(100);
	return unused;
}

static void be_a_child(bool may_use_loader)
{
	in_child(roll(MAX_BURST));
	if (roll(2))
		join_thread(start_thread(allocate_in_child, NULL, STACK_BYTES));
	if (may_use_loader && roll(2))
		use_plain_plugin();
	if (roll(8) == 0)
		heapscribe_snapshot("child");
	if (roll(3) == 0) {
		execl("/proc/self/exe", "stress", NULL);
		CHECK(!"the exec failed");
	}
	if (may_use_loader)
		exit(0);
	_exit(0);
}

static void fork_a_child(void)
{
	bool may_use_loader = roll(2);
	if (may_use_loader)
		pthread_mutex_lock(&plain_plugin_lock);
	pthread_mutex_lock(&thread_local_plugin_lock);
	pid_t child = fork();
	if (child == 0)
		be_a_child(may_use_loader);
	pthread_mutex_unlock(&thread_local_plugin_lock);
	if (may_use_loader)
		pthread_mutex_unlock(&plain_plugin_lock);
	await_success(child);
}

/* Snapshots */

static void snapshot_by_call(void)
{
	heapscribe_snapshot("call");
}

static void snapshot_by_signal(void)
{
	if (getenv("HEAPSCRIBE_SIGNAL"))
		CHECK(kill(getpid(), SIGUSR2) == 0);
}

/* Running and watching them */

/* Each has a thread. The rests keep the traces small. */
static const struct activity {
	const char *name;
	void (*step)(void);
	unsigned most_rest_us;
} activities[] = {
	{ "allocating", burst, 5000 },
	{ "starting threads", start_and_end_threads, 10000 },
	{ "cancelling", cancel_a_thread, 5000 },
	{ "jumping", jump_out_of_allocations, 5000 },
	{ "loading a plugin", load_plain_plugin, 2000 },
	{ "loading thread-local variables", load_thread_local_plugin, 10000 },
	{ "forking", fork_a_child, 60000 },
	{ "taking snapshots", snapshot_by_call, 300000 },
	{ "signalling for snapshots", snapshot_by_signal, 300000 },
};

/* When each activity last finished a step. Shared with the watchdog. */
static _Atomic uint64_t *last_step_us;
static uint64_t first_dice, end_us;

static void *run_activity(void *argument)
{
	const struct activity *activity = argument;
	size_t index = activity - activities;
	dice = first_dice * COUNT_OF(activities) + index;
	do {
		rest(activity->most_rest_us);
		activity->step();
		last_step_us[index] = now_us();
	} while (now_us() < end_us);
	return NULL;
}

static void run_activities(void)
{
	CHECK(pthread_key_create(&farewell, free) == 0);
	/* The first cancellation loads the unwinder, which must not happen beside a fork. */
	cancel_a_thread();

	handle(SIGUSR1, jump_at_signal, 0);
	handle(SIGALRM, allocate_at_signal, SA_RESTART);
	const struct timeval interval = { 0, 1000 };
	CHECK(setitimer(ITIMER_REAL, &(struct itimerval){ interval, interval }, NULL) == 0);

	pthread_t threads[COUNT_OF(activities)];
	for (size_t i = 0; i < COUNT_OF(activities); i++)
		threads[i] = start_thread(run_activity, (void *)&activities[i], 0);
	/* The kernel prefers the main thread, in which these would interrupt nothing. */
	change_mask(SIG_BLOCK, SIGALRM);
	change_mask(SIG_BLOCK, SIGUSR2);
	for (size_t i = 0; i < COUNT_OF(activities); i++)
		join_thread(threads[i]);
	at_the_end(1000);
}

static bool report_hangs(void)
{
	bool has_hung = false;
	for (size_t i = 0; i < COUNT_OF(activities); i++) {
		if (last_step_us[i] + HANG_SECONDS * UINT64_C(1000000) < now_us()) {
			fprintf(stderr, "no progress in %s\n", activities[i].name);
			has_hung = true;
		}
	}
	return has_hung;
}

/* The watchdog is a process, because a hang may stop every thread with all its signals blocked. */
static int watch(pid_t worker)
{
	int status;
	while (waitpid(worker, &status, WNOHANG) == 0) {
		if (report_hangs()) {
			kill(worker, SIGKILL);
			return 1;
		}
		usleep(20000);
	}
	if (status != 0) {
		fprintf(stderr, "the worker ended with wait status %#x\n", status);
		return 1;
	}
	printf("done %d\n", worker);
	return 0;
}

int main(int argc, char **argv)
{
	/* A child has exec'd. */
	if (argc == 1) {
		in_child(100);
		return 0;
	}
	CHECK(argc == 3);
	dice = first_dice = strtoull(argv[1], NULL, 10);
	end_us = now_us() + atol(argv[2]) * UINT64_C(1000000);

	last_step_us = mmap(NULL, COUNT_OF(activities) * sizeof *last_step_us,
	                    PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	CHECK(last_step_us != MAP_FAILED);
	for (size_t i = 0; i < COUNT_OF(activities); i++)
		last_step_us[i] = now_us();

	pid_t worker = fork();
	CHECK(worker >= 0);
	if (worker > 0)
		return watch(worker);
	run_activities();
	return 0;
}
