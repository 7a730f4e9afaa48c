/* Leaves the heap in the shape that the first argument names. With a second, ioctl() fails. */
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "heapscribe.h"

#define NAMED static __attribute__((noinline))

enum {
	PAGE = 4096,
	MIB = 1 << 20,
	PINNED_PAGES = 5000,
	FILLER_BYTES = 240,
	FILLERS = PINNED_PAGES * 16,
};

static void *blocks[FILLERS];

static void *written(void *block, size_t size)
{
	return memset(block, 1, size);
}

/* Without stdio, whose buffer would be one more block. */
static void tell(const void *address, size_t size)
{
	char line[64];
	int length = snprintf(line, sizeof(line), "%p %zu\n", address, size);
	if (write(STDOUT_FILENO, line, (size_t)length) != length)
		exit(1);
}

NAMED void *keep_small(size_t size)
{
	return written(malloc(size), size);
}

NAMED void *keep_other(size_t size)
{
	return written(malloc(size), size);
}

NAMED void *fill(size_t size)
{
	return written(malloc(size), size);
}

/* Prints the blocks that stay. */
static void known(void)
{
	static const size_t sizes[] = { 1,   24,   255,      256,   257,    100, 4000,
		                        513, 9000, 3 * PAGE, 70000, 300000, 0 };
	enum {
		KINDS = sizeof(sizes) / sizeof(*sizes),
		COUNT = 5 * KINDS
	};

	for (size_t i = 0; i < COUNT; i++)
		blocks[i] = fill(sizes[i % KINDS]);
	for (size_t i = 0; i < COUNT; i++) {
		if (i % 3 == 1)
			free(blocks[i]);
		else
			tell(blocks[i], sizes[i % KINDS]);
	}
}

/* With glibc, each filler and the small block after it take one page. */
static void pin(void)
{
	heapscribe_mark("fill");
	for (size_t i = 0; i < PINNED_PAGES; i++) {
		blocks[i] = fill(PAGE - 48);
		keep_small(16);
	}
	keep_other(100000);
	heapscribe_mark("drain");
	for (size_t i = 0; i < PINNED_PAGES; i++)
		free(blocks[i]);
}

/* An allocator with size classes is pinned only by blocks of the fillers' own size. */
static void pin_alike(void)
{
	for (size_t i = 0; i < FILLERS; i++) {
		if (i % 16)
			blocks[i] = fill(FILLER_BYTES);
		else
			keep_small(FILLER_BYTES);
	}
	for (size_t i = 0; i < FILLERS; i++)
		free(blocks[i]);
}

/* Prints the two sites' blocks, which share their pages. */
static void share(void)
{
	for (size_t i = 0; i < 100; i++) {
		blocks[i] = fill(PAGE);
		tell(keep_small(24), 24);
		if (i % 2)
			tell(keep_other(56), 56);
	}
	for (size_t i = 0; i < 100; i++)
		free(blocks[i]);
}

/* One block at the top keeps glibc from returning what is free below it. */
static void hoard(void)
{
	for (size_t i = 0; i < 4096; i++)
		blocks[i] = fill(PAGE);
	keep_small(16);
	for (size_t i = 0; i < 4096; i++)
		free(blocks[i]);
	heapscribe_mark("freed");
	malloc_trim(0);
	heapscribe_mark("trimmed");
}

static pthread_barrier_t all_have_allocated;

static void *work(void *unused)
{
	volatile char on_stack[MIB];
	for (size_t i = 0; i < sizeof(on_stack); i += PAGE)
		on_stack[i] = 1;
	for (size_t i = 0; i < 1000; i++)
		keep_small(1000);
	pthread_barrier_wait(&all_have_allocated);
	pause();
	return unused;
}

static void kinds(void)
{
	pthread_t thread;
	pthread_barrier_init(&all_have_allocated, NULL, 3);
	pthread_create(&thread, NULL, work, NULL);
	pthread_create(&thread, NULL, work, NULL);
	pthread_barrier_wait(&all_have_allocated);

	void *large = fill(8 * MIB);
	blocks[0] = malloc(16 * MIB);
	char *mapped = mmap(NULL, 64 * MIB, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	mprotect(mapped, 4 * MIB, PROT_READ | PROT_WRITE);
	written(mapped, 3 * MIB);
	heapscribe_mark("all");

	free(large);
	munmap(mapped, 64 * MIB);
}

static void *outgrow(void *unused)
{
	for (size_t i = 0; i < 1000; i++)
		blocks[i] = malloc(100000);
	return unused;
}

/* A thread allocates more than one heap of its arena holds. */
static void outgrown(void)
{
	pthread_t thread;
	pthread_create(&thread, NULL, outgrow, NULL);
	pthread_join(thread, NULL);
	heapscribe_mark("grown");
}

/* Pages that are only read are the kernel's zero page. */
static void zeroes(void)
{
	const volatile char *block = blocks[0] = calloc(32, MIB);
	for (size_t i = 0; i < 32 * MIB; i += PAGE)
		(void)block[i];
	heapscribe_mark("read");
}

/* Prints the kernel's own figures for the moment of the mark. */
static void witnessed(void)
{
	static char text[PAGE];
	hoard();
	for (size_t i = 0; i < 3000; i++)
		blocks[i] = i % 3 ? fill(3 * PAGE) : malloc(5 * PAGE);
	heapscribe_mark("seen");

	int fd = open("/proc/self/smaps", O_RDONLY);
	for (ssize_t got; (got = read(fd, text, sizeof(text))) > 0;) {
		if (write(STDOUT_FILENO, text, (size_t)got) != got)
			exit(1);
	}
}

/* More runs of resident pages than the kernel is asked for at once. */
static void striped(void)
{
	char *block = blocks[0] = malloc(64 * MIB);
	madvise(block - (uintptr_t)block % PAGE, 64 * MIB, MADV_NOHUGEPAGE);
	for (size_t i = 0; i < 64 * MIB; i += 2 * PAGE)
		written(block + i, 1);
	heapscribe_mark("striped");
}

/* As a kernel before 6.7 answers the request for runs of pages. */
static void refuse_ioctl(void)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_ioctl, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOTTY),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
	    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ 4, code }) != 0)
		exit(1);
}

/* With threads running, and no descriptor to be had. */
static void starved(void)
{
	kinds();
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 0, 0 });
	blocks[1] = malloc(40 * MIB);
	written(blocks[1], 5 * MIB);
}

/* Allocates until the tracer has had to look by itself, and dies without warning. */
static void killed(void)
{
	blocks[0] = malloc(16 * MIB);
	written(blocks[0], 2 * MIB);
	for (int i = 0; i < 30; i++) {
		usleep(10 * 1000);
		free(malloc(16));
	}
	raise(SIGKILL);
}

static void forked(void)
{
	pin();
	if (fork() == 0)
		heapscribe_mark("child");
	else
		wait(NULL);
}

static void vast(void)
{
	blocks[0] = malloc(1536UL * MIB);
}

/* With a mapping just above the break, glibc has to map regions for its main arena. */
static void walled(void)
{
	free(fill(16));
	if (mmap(sbrk(0), PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1,
	         0) == MAP_FAILED)
		exit(1);
	pin();
}

static void reserved(void)
{
	char *mapped = mmap(NULL, 512UL * MIB, PROT_READ | PROT_WRITE,
	                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	written(mapped + 100UL * MIB, MIB);
	pin();
}

static void once(void)
{
	heapscribe_mark("</script>\033[31m\n\xff");
}

static void idle(void)
{
	for (int i = 0; i < 20; i++)
		heapscribe_mark("again");
	once();
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*make)(void);
	} shapes[] = {
		{ "known", known },     { "walled", walled }, { "reserved", reserved },
		{ "vast", vast },       { "once", once },     { "witnessed", witnessed },
		{ "starved", starved }, { "killed", killed }, { "outgrown", outgrown },
		{ "zeroes", zeroes },   { "pin", pin },       { "pin-alike", pin_alike },
		{ "share", share },     { "hoard", hoard },   { "kinds", kinds },
		{ "forked", forked },   { "idle", idle },     { "striped", striped },
	};
	if (argc > 2)
		refuse_ioctl();
	for (size_t i = 0; argc >= 2 && i < sizeof(shapes) / sizeof(*shapes); i++) {
		if (strcmp(argv[1], shapes[i].name) == 0) {
			shapes[i].make();
			return 0;
		}
	}
	return 2;
}
