/* Each case, chosen by the first argument, leaves blocks of known kinds at exit. */
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define CASE __attribute__((noinline)) static void

static void *volatile kept[4];
static __thread void *volatile kept_by_thread;
static sem_t ready;

__attribute__((noinline)) static void **make(size_t size)
{
	/* The compiler must not know that stores to a block that is then lost are of no use. */
	void **volatile block = calloc(1, size);
	void **result = block;
	block = NULL;
	return result;
}

static void **pointing_to(size_t size, void *target)
{
	void **block = make(size);
	block[2] = target; /* Beyond the words that free() overwrites. */
	return block;
}

CASE nothing(void)
{
	free(make(100));
}

CASE simple(void)
{
	kept[0] = make(100);
	make(200);
}

CASE list(void)
{
	void *head = NULL;
	for (int i = 0; i < 1000; i++)
		head = pointing_to(32, head);
}

CASE cycle(void)
{
	void **first = make(48);
	first[2] = pointing_to(48, pointing_to(48, first));
	void **alone = make(64);
	alone[2] = alone;
}

/* The cycle's first block stays a head, for nothing outside the cycle points to it. */
CASE entered_cycle(void)
{
	void **first = make(48);
	first[2] = pointing_to(64, first);
	pointing_to(80, first[2]);
}

CASE shared(void)
{
	void *child = make(100);
	pointing_to(32, child);
	pointing_to(48, child);
	kept[0] = make(300);
	pointing_to(64, kept[0]);
}

CASE interior(void)
{
	kept[0] = (char *)pointing_to(100, make(200)) + 40;
	kept[1] = (char *)make(300) + 40;
	kept[2] = pointing_to(32, (char *)kept[1] - 40);
	pointing_to(48, (char *)make(400) + 40);
}

CASE past_the_end(void)
{
	kept[0] = (char *)make(96) + 96;
	kept[1] = make(0);
}

CASE freed(void)
{
	free(pointing_to(64, make(100)));
}

/* The arena's pointer to its top chunk lies inside this block. */
CASE before_top(void)
{
	make(24);
}

CASE large(void)
{
	kept[0] = pointing_to(1 << 20, make(100));
	pointing_to(2 << 20, make(200));
}

CASE resized(void)
{
	void **block = make(4000);
	block[400] = make(100);
	block[2] = make(200);
	kept[0] = realloc(block, 64);
}

CASE in_tls(void)
{
	kept_by_thread = make(100);
	make(200);
}

CASE in_pool(void)
{
	const int flags = MAP_PRIVATE | MAP_ANONYMOUS;
	void **pool = mmap(NULL, 1 << 20, PROT_READ | PROT_WRITE, flags, -1, 0);
	pool[70000] = make(100);
	pool = mmap(NULL, 4096, PROT_READ | PROT_WRITE, flags, -1, 0);
	pool[0] = make(200);
	munmap(pool, 4096);
}

CASE on_stack_at_exit(void)
{
	void *volatile local = make(100);
	exit(!local);
}

CASE at_immediate_exit(void)
{
	kept[0] = make(100);
	_exit(0);
}

/* Overwrites what earlier calls have left below the stack pointer. */
__attribute__((noinline)) static void scrub(void)
{
	volatile char area[8192];
	for (size_t i = 0; i < sizeof(area); i++)
		area[i] = 0;
}

static void *hold_on_stack(void *unused)
{
	sigset_t all;
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, NULL);
	void *volatile local = make(100);
	sem_post(&ready);
	while (local)
		pause();
	return unused;
}

static void *hold_in_tls(void *unused)
{
	kept_by_thread = make(100);
	scrub();
	sem_post(&ready);
	while (!unused)
		pause();
	return unused;
}

static volatile int is_in_register;

static void *hold_in_register(void *unused)
{
	uintptr_t hidden = ~(uintptr_t)make(100);
	scrub();
#ifdef __aarch64__
	__asm__ volatile("mvn x23, %1; mov w0, 1; str w0, %0\n"
	                 "1: mov x0, 0; mov x1, 0; mov x2, 0; mov x3, 0; mov x8, %2; svc 0; b 1b"
	                 : "=Q"(is_in_register)
	                 : "r"(hidden), "i"(SYS_ppoll)
	                 : "x23", "x0", "x1", "x2", "x3", "x8");
#else
	__asm__ volatile("mov %1, %%r13; not %%r13; movl $1, %0\n"
	                 "1: mov %2, %%eax; syscall; jmp 1b"
	                 : "=m"(is_in_register)
	                 : "r"(hidden), "i"(SYS_pause)
	                 : "r13", "rax", "rcx", "r11");
#endif
	return unused;
}

static void *lose_and_end(void *argument)
{
	kept_by_thread = make(200);
	free(pointing_to(64, make(300)));
	return argument;
}

static pthread_t start(void *(*work)(void *), void *argument)
{
	pthread_t thread;
	if (pthread_create(&thread, NULL, work, argument) != 0)
		abort();
	return thread;
}

CASE on_other_stack(void)
{
	start(hold_on_stack, NULL);
	sem_wait(&ready);
}

CASE in_other_tls(void)
{
	start(hold_in_tls, NULL);
	sem_wait(&ready);
}

CASE in_register(void)
{
	start(hold_in_register, NULL);
	while (!is_in_register)
		usleep(1000);
}

__attribute__((noinline)) static void run_and_join(void)
{
	pthread_join(start(lose_and_end, make(100)), NULL);
}

/* Else the argument may stay in a part of the stack that exit's frames cover and do not write. */
CASE ended_thread(void)
{
	run_and_join();
	scrub();
}

#define ENTRY(name)         \
	{                   \
#name, name \
	}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} cases[] = {
		ENTRY(nothing),
		ENTRY(simple),
		ENTRY(list),
		ENTRY(cycle),
		ENTRY(shared),
		ENTRY(interior),
		ENTRY(past_the_end),
		ENTRY(freed),
		ENTRY(before_top),
		ENTRY(large),
		ENTRY(resized),
		ENTRY(in_tls),
		ENTRY(in_pool),
		ENTRY(on_stack_at_exit),
		ENTRY(at_immediate_exit),
		ENTRY(on_other_stack),
		ENTRY(in_other_tls),
		ENTRY(in_register),
		ENTRY(ended_thread),
		ENTRY(entered_cycle),
	};

	sem_init(&ready, 0, 0);
	for (size_t i = 0; argc > 1 && i < sizeof(cases) / sizeof(cases[0]); i++) {
		if (strcmp(argv[1], cases[i].name) == 0) {
			cases[i].run();
			return 0;
		}
	}
	return 2;
}
