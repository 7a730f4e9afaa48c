/* Putting threads and stacks into the states that a test needs. Valid as C and as C++. */
#pragma once

#include <fcntl.h>
#include <semaphore.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "guest.h"

static inline bool is(const char *word, const char *expected)
{
	return strcmp(word, expected) == 0;
}

static inline void await_post(sem_t *semaphore)
{
	while (sem_wait(semaphore) != 0)
		CHECK(errno == EINTR);
}

/* Without SA_RESTART, so that the signal ends a wait. */
static inline void handle(int number, void (*handler)(int), int flags)
{
	struct sigaction action;
	memset(&action, 0, sizeof action);
	action.sa_handler = handler;
	action.sa_flags = flags;
	CHECK(sigaction(number, &action, NULL) == 0);
}

static inline void change_mask(int how, int number)
{
	sigset_t set;
	sigemptyset(&set);
	sigaddset(&set, number);
	CHECK(pthread_sigmask(how, &set, NULL) == 0);
}

/* Returns once the thread has stored its id in `*tid` and then gone to sleep in the kernel. */
static inline void await_sleep(const volatile pid_t *tid)
{
	for (;; usleep(200)) {
		if (!*tid)
			continue;
		char path[64], text[512] = "";
		snprintf(path, sizeof path, "/proc/self/task/%d/stat", *tid);
		int file = open(path, O_RDONLY);
		CHECK(read(file, text, sizeof text - 1) > 0 && close(file) == 0);
		if (strstr(text, ") S "))
			return;
	}
}

static inline char *map_stack(size_t bytes)
{
	void *stack = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	CHECK(stack != MAP_FAILED);
	return (char *)stack;
}

static inline void run_on_fiber(void (*function)(void), char *stack, size_t bytes)
{
	ucontext_t caller, fiber;
	CHECK(getcontext(&fiber) == 0);
	fiber.uc_stack.ss_sp = stack;
	fiber.uc_stack.ss_size = bytes;
	fiber.uc_link = &caller;
	makecontext(&fiber, function, 0);
	CHECK(swapcontext(&caller, &fiber) == 0);
}
