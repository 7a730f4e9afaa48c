/*
 * Builds a random graph of blocks from the seed in its first argument, with roots in a variable,
 * TLS, a mapping, threads' stacks, a fiber's, and the plugin that its second argument names. It
 * prints "size N BYTES", and "edge FROM TO INTERIOR", where a root is -1.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

enum {
	MOST_NODES = 40,
	SLOTS = 4,
	THREADS = 2,
	FIBER_BYTES = 1 << 16,
};

static unsigned seed, count;
static uintptr_t inverted[MOST_NODES]; /* So that this table holds no pointer. */
static void *volatile globals[SLOTS], *volatile *volatile mapped;
static __thread void *volatile locals[SLOTS];
static pthread_barrier_t turn;
static ucontext_t caller, fiber;

static unsigned below(unsigned limit)
{
	return (unsigned)rand_r(&seed) % limit;
}

static __attribute__((noinline)) void make_node(unsigned node)
{
	const size_t size = below(8) ? 64 + 16 * below(40) : 200000 + below(9999);
	void *block = NULL;
	switch (below(4)) {
	case 0:
		block = calloc(1, size);
		break;
	case 1:
		block = realloc(malloc(16), size);
		break;
	case 2:
		(void)!posix_memalign(&block, 256, size);
		break;
	default:
		block = malloc(size);
	}
	inverted[node] = ~(uintptr_t)block;
	printf("size %u %zu\n", node, size);
}

static __attribute__((noinline)) void point(void *volatile *slots, int from)
{
	for (unsigned slot = 0; slot < SLOTS; slot++) {
		const unsigned to = below(count), is_interior = !below(5);
		if (below(from < 0 ? 9 : 4))
			continue;
		slots[slot] = (char *)~inverted[to] + 24 * is_interior;
		printf("edge %d %u %u\n", from, to, is_interior);
	}
}

static __attribute__((noinline)) void scrub(void)
{
	volatile char bytes[16384];
	for (size_t i = 0; i < sizeof(bytes); i++)
		bytes[i] = 0;
}

/* What it frees stays in memory that later blocks get. */
static __attribute__((noinline)) void leave_stale_pointers(unsigned made)
{
	void *volatile *block = malloc(64 + 16 * below(40));
	for (unsigned slot = 2; slot < 8; slot++)
		block[slot] = (void *)~inverted[below(made)];
	free((void *)block);
}

static void *hold_in_thread(void *unused)
{
	void *volatile on_stack[SLOTS] = { 0 };
	point(on_stack, -1);
	point(locals, -1);
	scrub();
	pthread_barrier_wait(&turn);
	for (;;)
		pause();
	return unused;
}

static void hold_in_fiber(void)
{
	void *volatile on_stack[SLOTS] = { 0 };
	point(on_stack, -1);
	scrub();
	swapcontext(&fiber, &caller);
}

static __attribute__((noinline)) void build(const char *plugin)
{
	count = 1 + below(MOST_NODES);
	for (unsigned node = 0; node < count; node++) {
		make_node(node);
		leave_stale_pointers(node + 1);
	}
	for (unsigned node = 0; node < count; node++)
		point((void *volatile *)~inverted[node], (int)node);

	point(globals, -1);
	point(locals, -1);
	point(dlsym(dlopen(plugin, RTLD_NOW | (below(2) ? RTLD_GLOBAL : RTLD_LOCAL)), "slots"), -1);
	mapped = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	point(mapped, -1);
	mprotect((void *)mapped, 4096, below(2) ? PROT_NONE : PROT_READ);

	pthread_barrier_init(&turn, NULL, 2);
	for (unsigned threads = below(THREADS + 1); threads; threads--) {
		pthread_t thread;
		pthread_create(&thread, NULL, hold_in_thread, NULL);
		pthread_barrier_wait(&turn);
	}
	scrub();
	getcontext(&fiber);
	fiber.uc_stack = (stack_t){ .ss_sp = calloc(1, FIBER_BYTES), .ss_size = FIBER_BYTES };
	makecontext(&fiber, hold_in_fiber, 0);
	swapcontext(&caller, &fiber);
}

int main(int argc, char **argv)
{
	static char buffer[BUFSIZ];
	setvbuf(stdout, buffer, _IOFBF, sizeof(buffer));
	seed = (unsigned)atoi(argv[1]);
	build(argv[argc - 1]);
	scrub();
}
