/* A signal arrives at any point of malloc. Needs an allocator that may be entered again. */
#include <setjmp.h>
#include <signal.h>
#include <sys/time.h>

#include "guest.h"

ALLOCATING_FUNCTION(in_main_loop)
ALLOCATING_FUNCTION(in_handler)
ALLOCATING_FUNCTION(afterwards)

static volatile sig_atomic_t handled;
static volatile long finished;

static void interrupt_with(void (*handler)(int), long interval_us)
{
	const struct timeval interval = { 0, interval_us };
	signal(SIGALRM, handler);
	CHECK(setitimer(ITIMER_REAL, &(struct itimerval){ interval, interval }, NULL) == 0);
}

/* Gives up early rather than exhaust the allocator. */
static void allocate_until_handled(int times)
{
	for (; handled < times && finished < MANY; finished++)
		in_main_loop(1);
	signal(SIGALRM, SIG_IGN);
}

static void finish(void)
{
	afterwards(1000);
	printf("%ld %d\n", finished, handled);
}

/* It ends the signals itself: under an emulator they may leave the main loop no time to. */
static void allocate(int number)
{
	in_handler(1);
	if (++handled == 1000)
		signal(number, SIG_IGN);
}

static void handler_allocates(void)
{
	interrupt_with(allocate, 100);
	allocate_until_handled(1000);
	finish();
}

static sigjmp_buf restart;

static void jump_out(int number)
{
	(void)number;
	handled++;
	siglongjmp(restart, 1);
}

static void handler_jumps_out(void)
{
	if (sigsetjmp(restart, 1) == 0)
		interrupt_with(jump_out, 100);
	allocate_until_handled(200);
	finish();
}

/* The child returns into the interrupted call too. */
static void fork_once(int number)
{
	signal(number, SIG_IGN);
	pid_t child = _Fork();
	if (child)
		await_success(child);
	handled++;
}

static void handler_forks(void)
{
	pid_t parent = getpid();
	while (getpid() == parent && handled < 10) {
		int before = handled;
		interrupt_with(fork_once, 200);
		while (handled == before)
			in_main_loop(1);
	}
	afterwards(1000);
}

static void exit_now(int number)
{
	_exit(number);
}

static void handler_exits(void)
{
	in_main_loop(1);
	interrupt_with(exit_now, 500);
	for (;;)
		in_main_loop(1);
}

SCENARIO_MAIN(SCENARIO(handler_allocates), SCENARIO(handler_jumps_out), SCENARIO(handler_forks),
              SCENARIO(handler_exits))
