/*
 * Threads that allocate and resize without rest, and lose nothing. The argument says what else:
 * "calls" has each take snapshots; "waits" goes on until standard input ends; "alone" does so with
 * one thread; "deaf" adds a thread that no signal reaches; "guarded" has memory that must not be
 * read, and prints how many of its untouched pages a snapshot brought in.
 */
#include <fcntl.h>
#include <heapscribe.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
	THREADS = 4,
	PAGES = 4096
};

static atomic_bool is_deaf;
static int takes_snapshots;

static int input_has_ended(void)
{
	return poll(&(struct pollfd){ .fd = 0, .events = POLLIN }, 1, 0) > 0;
}

static void *churn(void *number)
{
	void **table = calloc(4, sizeof(*table));
	table[3] = malloc(100);
	for (unsigned i = 1; takes_snapshots ? i <= 30000 : i % 4096 || !input_has_ended(); i++) {
		table = realloc(table, 32 + i % 7 * 30000);
		free(table[2]);
		table[2] = malloc(1 + i % 3000);
		if (takes_snapshots && i % 10000 == 0) {
			char name[32];
			snprintf(name, sizeof(name), "%d-%u", (int)(intptr_t)number, i / 10000);
			heapscribe_snapshot(name);
		}
	}
	free(table[2]);
	free(table[3]);
	free(table);
	return NULL;
}

static void *be_deaf(void *unused)
{
	const uint64_t all = UINT64_MAX;
	syscall(SYS_rt_sigprocmask, SIG_BLOCK, &all, NULL, sizeof(all));
	void *volatile local = malloc(100);
	is_deaf = 1;
	while (local)
		pause();
	return unused;
}

static int guard(void)
{
	const int both = PROT_READ | PROT_WRITE;
	char *untouched = mmap(NULL, PAGES * 4096, both, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char *closed = mmap(NULL, 4096, both, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	*closed = 1;
	mprotect(closed, 4096, PROT_NONE);
	int fd = memfd_create("cut", 0);
	if (ftruncate(fd, 8192) != 0)
		return 1;
	memset(mmap(NULL, 8192, both, MAP_SHARED, fd, 0), 1, 8192);
	if (ftruncate(fd, 0) != 0)
		return 1;

	heapscribe_snapshot("guarded");
	static unsigned char resident[PAGES];
	int count = mincore(untouched, PAGES * 4096, resident);
	for (int i = 0; i < PAGES; i++)
		count += resident[i] & 1;
	printf("%d\n", count);
	return 0;
}

int main(int argc, char **argv)
{
	pthread_t threads[THREADS];
	const char *mode = argc > 1 ? argv[1] : "";
	if (strcmp(mode, "guarded") == 0)
		return guard();
	if (strcmp(mode, "deaf") == 0) {
		pthread_create(&threads[0], NULL, be_deaf, NULL);
		while (!is_deaf)
			usleep(1000);
		return 0;
	}

	takes_snapshots = strcmp(mode, "calls") == 0;
	const int count = strcmp(mode, "alone") == 0 ? 0 : THREADS;
	for (int i = 0; i < count; i++)
		pthread_create(&threads[i], NULL, churn, (void *)(intptr_t)i);
	puts("ready");
	fflush(stdout);
	churn((void *)THREADS);
	/* glibc does this with the signal that stops threads for a snapshot. */
	int failed = setgid(getgid());
	for (int i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	return failed;
}
