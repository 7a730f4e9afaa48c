/*
 * Allocates from the same place twice, and in between takes away the memory that held the outer
 * frames. The argument says how: munmap or mprotect. Build without _FORTIFY_SOURCE, whose longjmp
 * refuses to change stacks.
 */
#include <alloca.h>
#include <setjmp.h>

#include "threads_and_stacks.h"

enum {
	HALF_BYTES = 256 << 10
};

ALLOCATING_FUNCTION(work)

static void take_away(char *memory, size_t bytes)
{
	if (is(scenario_arguments[0], "munmap"))
		CHECK(munmap(memory, bytes) == 0);
	else
		CHECK(mprotect(memory, bytes, PROT_NONE) == 0);
}

static void use_signal_stack(char *stack, size_t bytes)
{
	stack_t description = { stack, stack ? 0 : SS_DISABLE, bytes };
	CHECK(sigaltstack(&description, NULL) == 0);
}

static char *bottom;

/* The stack pointer in work() is the same, wherever the stack's top is. */
NOINLINE static void work_at_fixed_address(void)
{
	char *frame = __builtin_frame_address(0);
	volatile char *gap = alloca(frame - (bottom + HALF_BYTES / 2));
	gap[0] = 0;
	work(10);
}

static void on_shrinking_stack(void (*run_on)(size_t bytes))
{
	bottom = map_stack(2 * HALF_BYTES);
	run_on(2 * HALF_BYTES);
	take_away(bottom + HALF_BYTES, HALF_BYTES);
	run_on(HALF_BYTES);
}

static void on_fiber(size_t bytes)
{
	run_on_fiber(work_at_fixed_address, bottom, bytes);
}

static void shrinking_fiber(void)
{
	on_shrinking_stack(on_fiber);
}

static void work_at_fixed_address_in_handler(int number)
{
	(void)number;
	work_at_fixed_address();
}

static void on_signal_stack(size_t bytes)
{
	use_signal_stack(bottom, bytes);
	raise(SIGUSR1);
}

static void shrinking_signal_stack(void)
{
	handle(SIGUSR1, work_at_fixed_address_in_handler, SA_ONSTACK);
	on_shrinking_stack(on_signal_stack);
}

static void *work_at_fixed_address_in_thread(void *unused)
{
	work_at_fixed_address();
	return unused;
}

static void on_thread_stack(size_t bytes)
{
	pthread_t thread;
	pthread_attr_t attributes;
	CHECK(pthread_attr_init(&attributes) == 0);
	CHECK(pthread_attr_setstack(&attributes, bottom, bytes) == 0);
	CHECK(pthread_create(&thread, &attributes, work_at_fixed_address_in_thread, NULL) == 0);
	join_thread(thread);
}

static void shrinking_thread_stack(void)
{
	on_shrinking_stack(on_thread_stack);
}

static void work_in_handler(int number)
{
	(void)number;
	work(10);
}

static void raise_signal(void)
{
	raise(SIGUSR1);
}

/* The handler's frames stay the same, while those that it interrupted are on another fiber. */
static void handler_above_fibers(void)
{
	char *stacks[] = { map_stack(HALF_BYTES), map_stack(HALF_BYTES) };
	use_signal_stack(map_stack(HALF_BYTES), HALF_BYTES);
	handle(SIGUSR1, work_in_handler, SA_ONSTACK);
	for (size_t i = 0; i < COUNT_OF(stacks); i++) {
		run_on_fiber(raise_signal, stacks[i], HALF_BYTES);
		take_away(stacks[i], HALF_BYTES);
	}
}

static jmp_buf coroutine, scheduler;

static volatile int resumptions;

NOINLINE static void work_deeper(void)
{
	work(5);
}

/* With a second argument, the later stacks are new, and only their outer frames are known. */
NOINLINE static void coroutine_body(void)
{
	for (;;) {
		if (++resumptions > 2 && scenario_arguments[1])
			work_deeper();
		else
			work(5);
		if (!_setjmp(coroutine))
			_longjmp(scheduler, 1);
	}
}

static void begin_coroutine(int number)
{
	(void)number;
	if (_setjmp(coroutine))
		coroutine_body();
}

/* The portable way, as in GNU Pth and QEMU. The signal's frame stays, and leads to this stack. */
static void create_coroutine(void)
{
	use_signal_stack(map_stack(HALF_BYTES), HALF_BYTES);
	handle(SIGUSR1, begin_coroutine, SA_ONSTACK);
	raise(SIGUSR1);
	use_signal_stack(NULL, 0);
}

NOINLINE static void resume_twice(void)
{
	for (volatile int i = 0; i < 2; i++)
		if (!_setjmp(scheduler))
			_longjmp(coroutine, 1);
}

static void coroutine_of_a_fiber(void)
{
	char *stack = map_stack(HALF_BYTES);
	run_on_fiber(create_coroutine, stack, HALF_BYTES);
	resume_twice();
	take_away(stack, HALF_BYTES);
	resume_twice();
}

static void *create_coroutine_if(void *is_wanted)
{
	if (is_wanted)
		create_coroutine();
	return NULL;
}

/* glibc unmaps the stacks of ended threads, unseen by any hook, once they exceed 40 MiB. */
static void coroutine_of_an_ended_thread(void)
{
	join_thread(start_thread(create_coroutine_if, "yes", 8 << 20));
	resume_twice();
	join_thread(start_thread(create_coroutine_if, NULL, 64 << 20));
	resume_twice();
}

SCENARIO_MAIN(SCENARIO(shrinking_fiber), SCENARIO(shrinking_signal_stack),
              SCENARIO(shrinking_thread_stack), SCENARIO(handler_above_fibers),
              SCENARIO(coroutine_of_a_fiber), SCENARIO(coroutine_of_an_ended_thread))
