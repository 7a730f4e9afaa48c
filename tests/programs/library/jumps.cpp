// jumps WAY MOMENT PLACE JUMPS AFTERWARDS: leaves malloc, realloc and free without returning, JUMPS
// times, and then allocates AFTERWARDS blocks. Link with lock_free_allocator.c.
//
//   WAY     siglongjmp, exception, pthread_exit or cancellation
//   MOMENT  in_allocator, any (by a timer or another thread), or each_instruction (x86-64 only,
//           and as many jumps as that takes)
//   PLACE   main, deeper, shallower, fiber, thread (which ends), or idle_thread (which stays)
//
// It prints how many allocations returned to interrupted_calls(), and how many jumps there were.
#include <setjmp.h>
#include <sys/time.h>

#include "threads_and_stacks.h"

extern "C" void (*volatile inside_allocator)(void);

ALLOCATING_FUNCTION(between_jumps)
ALLOCATING_FUNCTION(afterwards)

// The compiler assumes that no exception comes out of the functions themselves.
static void *(*volatile allocate)(size_t) = malloc;
static void *(*volatile resize)(void *, size_t) = realloc;
static void (*volatile release)(void *) = free;

static const char *way, *moment, *place;
static volatile long returned, jumps;
static long wanted_jumps;
static sigjmp_buf landing;
static sem_t has_begun, has_landed;

struct escape {
};

static void leave()
{
	if (is(way, "siglongjmp"))
		siglongjmp(landing, 1);
	if (is(way, "exception"))
		throw escape();
	if (is(way, "cancellation"))
		pthread_cancel(pthread_self());
	pthread_exit(nullptr);
}

static void leave_at_signal(int)
{
	leave();
}

static int visits_left;

static void count_visit()
{
	if (--visits_left == 0) {
		inside_allocator = nullptr;
		leave();
	}
}

// The processor raises SIGTRAP after each instruction while its trap flag is set.
enum {
	TRAP_FLAG = 0x100,
	CALL_COUNT = 3,
	MAX_TRIES = 5
};

static volatile int stepped_call = -1, last_step, steps_left, tries;
static volatile bool is_stepping;

#ifdef __x86_64__
static void step(int, siginfo_t *, void *context)
{
	greg_t *registers = static_cast<ucontext_t *>(context)->uc_mcontext.gregs;
	if (!is_stepping) {
		registers[REG_EFL] &= ~TRAP_FLAG;
		return;
	}
	// A system call may block SIGTRAP, which would be fatal. It belongs to a rare path, so the
	// same step is tried again.
	bool is_at_system_call = memcmp((const void *)registers[REG_RIP], "\x0f\x05", 2) == 0;
	if (--steps_left > 0 && !is_at_system_call)
		return;
	if (steps_left == 0) {
		last_step++;
		tries = 0;
	} else if (++tries == MAX_TRIES) {
		stepped_call++;
		last_step = tries = 0;
	}
	is_stepping = false;
	leave();
}

NOINLINE static void start_stepping()
{
	is_stepping = true;
	steps_left = last_step + 1;
	__asm__ volatile("pushfq; orq %0, (%%rsp); popfq" : : "i"(TRAP_FLAG) : "memory", "cc");
}
#else
static void step(int, siginfo_t *, void *)
{
}

static void start_stepping()
{
	CHECK(!"this processor lets no program step through itself");
}
#endif

// The first rounds are not stepped through, so that the tracer is back on its usual path.
static void before_call(int call, long round)
{
	if (call == stepped_call && round >= 3)
		start_stepping();
}

static void after_call()
{
	if (is_stepping) {
		is_stepping = false;
		stepped_call++;
		last_step = tries = 0;
		leave();
	}
}

static void arrange_to_leave()
{
	if (is(way, "cancellation"))
		pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, nullptr);

	if (is(moment, "in_allocator")) {
		visits_left = 1 + jumps % (4 * CALL_COUNT);
		inside_allocator = count_visit;
	} else if (is(moment, "any") && !is(way, "cancellation")) {
		const itimerval once = { { 0, 0 }, { 0, 20 + jumps % 50 } };
		change_mask(SIG_UNBLOCK, SIGALRM);
		CHECK(setitimer(ITIMER_REAL, &once, nullptr) == 0);
	}
}

// It has no handler or destructor, so an exception may start at any of its instructions.
NOINLINE void interrupted_calls()
{
	for (long round = 0;; round++) {
		before_call(0, round);
		void *block = allocate(24);
		returned++;
		after_call();
		before_call(1, round);
		block = resize(block, 100);
		returned++;
		after_call();
		before_call(2, round);
		release(block);
		after_call();
	}
}

// libc declares its functions as not throwing, but the timer's signal may arrive in any of them.
static void (*volatile begin)() = [] {
	arrange_to_leave();
	sem_post(&has_begun);
	interrupted_calls();
};

static void jump_once()
{
	between_jumps(1);
	try {
		if (sigsetjmp(landing, 1) == 0)
			begin();
	} catch (const escape &) {
	}
	change_mask(SIG_BLOCK, SIGALRM);
}

NOINLINE static void jump_at_depth(long depth)
{
	if (depth > 0)
		jump_at_depth(depth - 1);
	else
		jump_once();
}

static void *jump_in_thread(void *)
{
	jump_once();
	sem_post(&has_landed);
	while (is(place, "idle_thread"))
		pause();
	return nullptr;
}

static void jump_in_new_thread()
{
	sem_init(&has_begun, 0, 0);
	pthread_t thread = start_thread(jump_in_thread, nullptr, 256 << 10);
	if (is(way, "cancellation") && is(moment, "any")) {
		await_post(&has_begun);
		usleep(20);
		CHECK(pthread_cancel(thread) == 0);
	}
	if (is(place, "idle_thread"))
		await_post(&has_landed);
	else
		join_thread(thread);
}

// The next stack is mapped first, so that it is not where the one before was.
static void jump_on_new_fiber()
{
	const size_t bytes = 256 << 10;
	static char *next_stack = map_stack(bytes);
	char *stack = next_stack;
	run_on_fiber(jump_once, stack, bytes);
	next_stack = map_stack(bytes);
	CHECK(munmap(stack, bytes) == 0);
}

static void jump_at_place()
{
	if (is(place, "deeper"))
		jump_at_depth(jumps);
	else if (is(place, "shallower"))
		jump_at_depth(wanted_jumps - jumps);
	else if (is(place, "fiber"))
		jump_on_new_fiber();
	else if (is(place, "main"))
		jump_once();
	else
		jump_in_new_thread();
}

static void *end_at_once(void *)
{
	pthread_exit(nullptr);
}

int main(int argc, char **argv)
{
	CHECK(argc == 6);
	way = argv[1], moment = argv[2], place = argv[3];
	wanted_jumps = atol(argv[4]);

	// The first pthread_exit loads the unwinder, which a signal handler must not do.
	if (is(way, "pthread_exit"))
		join_thread(start_thread(end_at_once, nullptr, 0));
	handle(SIGALRM, leave_at_signal, 0);
	change_mask(SIG_BLOCK, SIGALRM);

	if (is(moment, "each_instruction")) {
		struct sigaction action = {};
		action.sa_sigaction = step;
		action.sa_flags = SA_SIGINFO | SA_NODEFER;
		CHECK(sigaction(SIGTRAP, &action, nullptr) == 0);
		for (stepped_call = 0; stepped_call < CALL_COUNT; jumps++)
			jump_at_place();
	} else {
		for (; jumps < wanted_jumps; jumps++)
			jump_at_place();
	}
	afterwards(atol(argv[5]));
	printf("%ld %ld\n", returned, jumps);
	return 0;
}
