/* misplaced SCENARIO: prints an address that has the history which the scenario names. */
#include <heapscribe.h>
#include <sys/mman.h>

#include "../library/guest.h"

static void show(const void *address)
{
	char line[32];
	int size = snprintf(line, sizeof(line), "%p\n", address);
	CHECK(write(STDOUT_FILENO, line, size) == size);
}

NOINLINE void alone(void)
{
	show(malloc(1000));
}

NOINLINE void reused(void)
{
	void *block = NULL;
	for (int i = 0; i < 1000; i++) {
		free(block);
		block = malloc(1000);
	}
	show(block);
}

NOINLINE void freed_twice(void)
{
	void *volatile block = malloc(24);
	show(block);
	free(block);
	free(block);
}

NOINLINE void in_a_pool(void)
{
	char *pages = mmap(NULL, 8192, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	heapscribe_pool_alloc(pages, pages + 64, 32);
	heapscribe_pool_free(pages, pages + 64);
	munmap(pages, 8192);
	show(pages + 70);
}

NOINLINE void freed_by_a_child(void)
{
	void *block = malloc(1000);
	show(block);
	pid_t child = fork();
	if (child == 0) {
		free(block);
		_exit(0);
	}
	await_success(child);
}

NOINLINE void in_the_program(void)
{
	static char variable;
	show(&variable);
}

SCENARIO_MAIN(SCENARIO(alone), SCENARIO(reused), SCENARIO(freed_twice), SCENARIO(in_a_pool),
              SCENARIO(freed_by_a_child), SCENARIO(in_the_program))
