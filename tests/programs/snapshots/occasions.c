/* Loses one block of 100 bytes, and is then in the situation that the argument names. */
#include <dlfcn.h>
#include <heapscribe.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static void *volatile kept;
static void *guarded_page;

__attribute__((noinline)) static void lose(void)
{
	kept = malloc(100);
	kept = NULL;
}

static void wait_for_end_of_input(int allocates)
{
	puts("ready");
	fflush(stdout);
	while (poll(&(struct pollfd){ .fd = 0, .events = POLLIN }, 1, 1) <= 0) {
		if (allocates)
			free(malloc(10));
	}
}

static void on_fault(int number)
{
	(void)number;
	mprotect(guarded_page, 4096, PROT_READ | PROT_WRITE);
	heapscribe_snapshot("inside");
}

/* realloc faults as it copies. No event follows it. */
static void interrupt_realloc(void)
{
	wait_for_end_of_input(0);
	void **table = guarded_page = aligned_alloc(4096, 8192);
	kept = malloc(20000);
	table[5] = malloc(200);
	signal(SIGSEGV, on_fault);
	mprotect(guarded_page, 4096, PROT_NONE);
	table = realloc(table, 100000);
	((void **)kept)[0] = table;
	for (;;)
		pause();
}

static void *exit_after(void *first_thread)
{
	pthread_join((pthread_t)first_thread, NULL);
	exit(!dlopen("libm.so.6", RTLD_NOW));
}

int main(int argc, char **argv)
{
	pthread_t thread;
	const char *occasion = argv[argc - 1];
	lose();

	if (strcmp(occasion, "call") == 0) {
		heapscribe_snapshot("call");
	} else if (strcmp(occasion, "exit") == 0) {
		exit(0);
	} else if (strcmp(occasion, "fork") == 0) {
		kept = malloc(200);
		if (fork() != 0)
			wait(NULL);
	} else if (strcmp(occasion, "orphan") == 0) {
		pthread_create(&thread, NULL, exit_after, (void *)pthread_self());
		pthread_exit(NULL);
	} else if (strcmp(occasion, "realloc") == 0) {
		interrupt_realloc();
	} else {
		wait_for_end_of_input(1);
	}
	return 0;
}
