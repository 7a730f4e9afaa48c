// Stacks that look alike to a cache but differ, or that change without returning.
#include <alloca.h>
#include <csetjmp>
#include <csignal>
#include <stdexcept>
#include <sys/time.h>

#include "guest.h"

ALLOCATING_FUNCTION(leaf)

enum {
	ROUNDS = 2000
};

static unsigned roll(unsigned sides)
{
	static unsigned dice = 1;
	dice = dice * 1664525u + 1013904223u;
	return (dice >> 16) % sides;
}

// Different depths reach the same stack pointer, over stale return addresses of earlier rounds.
NOINLINE void recurse_with_alloca(unsigned depth)
{
	void *space = alloca(16 + 16 * roll(8));
	__asm__ volatile("" : : "r"(space) : "memory");
	if (depth)
		recurse_with_alloca(depth - 1);
	else
		leaf(1);
	__asm__ volatile("" : : "r"(space) : "memory");
}

static void with_alloca()
{
	for (int i = 0; i < ROUNDS; i++)
		recurse_with_alloca(roll(6));
}

// An over-aligned local beside alloca makes gcc describe the frame with an expression.
NOINLINE void recurse_realigned(unsigned depth)
{
	alignas(128) char aligned[128];
	void *space = alloca(16 + 16 * roll(8));
	__asm__ volatile("" : : "r"(aligned), "r"(space) : "memory");
	if (depth)
		recurse_realigned(depth - 1);
	else
		leaf(1);
	__asm__ volatile("" : : "r"(aligned), "r"(space) : "memory");
}

static void with_realignment()
{
	for (int i = 0; i < ROUNDS; i++)
		recurse_realigned(roll(6));
}

NOINLINE void descend(unsigned depth, void (*at_bottom)())
{
	if (depth)
		descend(depth - 1, at_bottom);
	else
		at_bottom();
	__asm__ volatile("" ::: "memory");
}

template <size_t bytes> NOINLINE void callee_with_room()
{
	char room[bytes];
	__asm__ volatile("" : : "r"(room) : "memory");
	leaf(1);
	__asm__ volatile("" : : "r"(room) : "memory");
}

NOINLINE void call_through(void (*callee)())
{
	callee();
	__asm__ volatile("" ::: "memory");
}

template <size_t bytes, void (*call)(void (*)()) = call_through>
NOINLINE void caller_with_room(void (*callee)())
{
	char room[bytes];
	__asm__ volatile("" : : "r"(room) : "memory");
	call(callee);
	__asm__ volatile("" : : "r"(room) : "memory");
}

// Where a return address is saved at the bottom of a frame, these two put the same one in the same
// place, and the second leaves what lay above it in the first untouched. On aarch64 the larger size
// also gives unwind data with an operand that looks like the opcode for signing.
static void with_callees_of_two_sizes()
{
	for (int i = 0; i < ROUNDS; i++) {
		volatile bool is_first = roll(2);
		void (*volatile caller)(void (*)()) =
			is_first ? caller_with_room<352> : caller_with_room<64>;
		caller(is_first ? callee_with_room<64> : callee_with_room<352>);
	}
}

static char *volatile fixed_depth;
static void (*volatile next_callee)();
static void *volatile block;

// It saves no frame pointer, where the compiler can do without one, so the hook saves its caller's.
template <size_t bytes> NOINLINE void allocate_with_room()
{
	char room[bytes];
	__asm__ volatile("" : : "r"(room) : "memory");
	block = malloc(1);
}

NOINLINE void call_next()
{
	next_callee();
	__asm__ volatile("" ::: "memory");
}

NOINLINE void call_at_fixed_depth(void (*callee)())
{
	void *space = alloca((char *)__builtin_frame_address(0) - fixed_depth);
	__asm__ volatile("" : : "r"(space) : "memory");
	callee();
	__asm__ volatile("" : : "r"(space) : "memory");
}

// The second stack joins the first, and the third meets the second's own frames. Every word of the
// second still lies in the third's unused room, and only the frame pointer that is in use differs.
static void with_a_stale_frame_pointer()
{
	static const struct {
		void (*outer)(void (*)());
		void (*middle)();
		void (*inner)();
	} stacks[] = {
		{ caller_with_room<64, call_at_fixed_depth>, allocate_with_room<16>, nullptr },
		{ caller_with_room<64, call_at_fixed_depth>, call_next, allocate_with_room<16> },
		{ caller_with_room<512, call_at_fixed_depth>, call_next, allocate_with_room<512> },
	};
	fixed_depth = (char *)__builtin_frame_address(0) - 4096;
	for (volatile int i = 0; i < ROUNDS; i++) {
		const auto *stack = &stacks[i % COUNT_OF(stacks)];
		next_callee = stack->inner;
		stack->outer(stack->middle);
	}
}

static void with_exceptions()
{
	struct AllocatesWhileUnwinding {
		~AllocatesWhileUnwinding()
		{
			leaf(1);
		}
	};
	for (int i = 0; i < ROUNDS / 2; i++) {
		try {
			descend(roll(6), [] {
				AllocatesWhileUnwinding guard;
				descend(roll(6), [] { throw std::runtime_error("thrown"); });
			});
		} catch (const std::runtime_error &) {
			descend(roll(6), [] { leaf(1); });
		}
	}
}

static void with_longjmp()
{
	static jmp_buf target;
	for (volatile int i = 0; i < ROUNDS; i++) {
		if (setjmp(target) == 0) {
			descend(roll(6), [] {
				leaf(1);
				longjmp(target, 1);
			});
		}
	}
}

static void with_signals()
{
	static char memory[64 << 10];
	stack_t alternate = { memory, 0, sizeof memory };
	struct sigaction action = {};
	action.sa_handler = [](int) { leaf(1); };
	CHECK(sigaction(SIGUSR1, &action, nullptr) == 0 && sigaltstack(&alternate, nullptr) == 0);
	action.sa_handler = [](int) { descend(roll(3), [] { raise(SIGUSR1); }); };
	action.sa_flags = SA_ONSTACK;
	CHECK(sigaction(SIGUSR2, &action, nullptr) == 0);
	for (int i = 0; i < ROUNDS; i++)
		descend(roll(6), [] { raise(roll(2) ? SIGUSR1 : SIGUSR2); });
}

// The signal lands on any instruction, in prologues and epilogues too.
static void with_timer()
{
	static volatile sig_atomic_t handled;
	signal(SIGALRM, [](int) {
		if (handled < ROUNDS) {
			leaf(1);
			handled++;
		}
	});
	itimerval timer = { { 0, 100 }, { 0, 100 } };
	CHECK(setitimer(ITIMER_REAL, &timer, nullptr) == 0);
	while (handled < ROUNDS)
		descend(roll(6), [] {});
	signal(SIGALRM, SIG_IGN);
}

SCENARIO_MAIN(SCENARIO(with_alloca), SCENARIO(with_realignment), SCENARIO(with_exceptions),
              SCENARIO(with_longjmp), SCENARIO(with_signals), SCENARIO(with_timer),
              SCENARIO(with_callees_of_two_sizes), SCENARIO(with_a_stale_frame_pointer))
