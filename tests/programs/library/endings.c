/* Allocates in the main thread and in one that then sits idle, and ends in the way named. */
#include <semaphore.h>
#include <signal.h>
#include <sys/syscall.h>

#include "guest.h"

ALLOCATING_FUNCTION(in_main_thread)
ALLOCATING_FUNCTION(in_idle_thread)

static sem_t thread_has_allocated;

static void *allocate_then_idle(void *unused)
{
	in_idle_thread(77);
	sem_post(&thread_has_allocated);
	pause();
	return unused;
}

NOINLINE void last_allocation(void)
{
	CHECK(malloc(4242));
}

static void allocate(void)
{
	sem_init(&thread_has_allocated, 0, 0);
	start_thread(allocate_then_idle, NULL, 0);
	CHECK(sem_wait(&thread_has_allocated) == 0);
	in_main_thread(MANY);
	last_allocation();
}

NOINLINE int overflow_stack(volatile char *outer)
{
	volatile char frame[4096] = { 1 };
	return *outer ? overflow_stack(frame) + 1 : 0;
}

static void await_input(void)
{
	char byte;
	CHECK(write(STDOUT_FILENO, "ready\n", 6) == 6);
	CHECK(read(STDIN_FILENO, &byte, 1) >= 0);
}

#define ENDING(name, statement) \
	static void name(void)  \
	{                       \
		allocate();     \
		statement;      \
	}

ENDING(by_return, (void)0)
ENDING(by_exit, exit(3))
ENDING(by_underscore_exit, _exit(4))
ENDING(by_quick_exit, quick_exit(5))
ENDING(by_exit_syscall, syscall(SYS_exit_group, 6))
ENDING(by_exec, execle("/bin/true", "true", NULL, (char *[]){ NULL }))
ENDING(by_sigkill, raise(SIGKILL))
ENDING(by_group_sigkill, CHECK(getpgrp() == getpid() && kill(0, SIGKILL) == 0))
ENDING(by_sigterm, raise(SIGTERM))
ENDING(by_sigsegv, *(volatile int *)8 = 0)
ENDING(by_stack_overflow, overflow_stack("x"))
ENDING(by_abort, abort())
ENDING(after_input, await_input())

SCENARIO_MAIN(SCENARIO(by_return), SCENARIO(by_exit), SCENARIO(by_underscore_exit),
              SCENARIO(by_quick_exit), SCENARIO(by_exit_syscall), SCENARIO(by_exec),
              SCENARIO(by_sigkill), SCENARIO(by_group_sigkill), SCENARIO(by_sigterm),
              SCENARIO(by_sigsegv), SCENARIO(by_stack_overflow), SCENARIO(by_abort),
              SCENARIO(after_input))
