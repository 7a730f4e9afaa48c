/* What the programs that test the library share. Valid as C and as C++. */
#pragma once

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

#define CHECK(condition)                                                                      \
	do {                                                                                  \
		if (!(condition)) {                                                           \
			fprintf(stderr, "%s:%d: failed: %s (errno %d)\n", __FILE__, __LINE__, \
			        #condition, errno);                                           \
			_exit(70);                                                            \
		}                                                                             \
	} while (0)

/*
 * Defines name(count), which allocates and frees that many blocks. Tests find them by the name.
 * The sizes are irregular, so that a long run gives a trace that does not compress to nothing.
 */
#define ALLOCATING_FUNCTION(name)                               \
	NOINLINE void name(long count)                          \
	{                                                       \
		unsigned dice = 1;                              \
		for (long i = 0; i < count; i++) {              \
			dice = dice * 1664525u + 1013904223u;   \
			void *block = malloc(1 + (dice >> 22)); \
			CHECK(block);                           \
			free(block);                            \
		}                                               \
	}

/* Enough allocations to fill a thread's buffer several times. */
enum {
	MANY = 300000
};

struct scenario {
	const char *name;
	void (*run)(void);
};

/* clang-format off */
#define SCENARIO(function) { #function, function }
/* clang-format on */

/* The arguments after the scenario's name. */
static char **scenario_arguments __attribute__((unused));

/* Defines a main that runs the scenario which its first argument names. */
#define SCENARIO_MAIN(...)                                                     \
	int main(int argc, char **argv)                                        \
	{                                                                      \
		static const struct scenario scenarios[] = { __VA_ARGS__ };    \
		for (size_t i = 0; argc > 1 && i < COUNT_OF(scenarios); i++) { \
			if (strcmp(argv[1], scenarios[i].name) == 0) {         \
				scenario_arguments = argv + 2;                 \
				scenarios[i].run();                            \
				return 0;                                      \
			}                                                      \
		}                                                              \
		fputs("no such scenario\n", stderr);                           \
		return 64;                                                     \
	}

static inline pthread_t start_thread(void *(*function)(void *), void *argument, size_t stack_bytes)
{
	pthread_t thread;
	pthread_attr_t attributes;
	CHECK(pthread_attr_init(&attributes) == 0);
	CHECK(stack_bytes == 0 || pthread_attr_setstacksize(&attributes, stack_bytes) == 0);
	CHECK(pthread_create(&thread, &attributes, function, argument) == 0);
	pthread_attr_destroy(&attributes);
	return thread;
}

static inline void *join_thread(pthread_t thread)
{
	void *result;
	CHECK(pthread_join(thread, &result) == 0);
	return result;
}

static inline void await_success(pid_t child)
{
	int status;
	CHECK(child > 0 && waitpid(child, &status, 0) == child);
	CHECK(status == 0);
}
