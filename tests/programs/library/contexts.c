/* Allocates in places where a tracer may not expect to be called. */
#include <limits.h>
#include <link.h>
#include <signal.h>

#include "guest.h"

ALLOCATING_FUNCTION(in_context)
ALLOCATING_FUNCTION(in_busy_thread)
ALLOCATING_FUNCTION(in_preinit)
ALLOCATING_FUNCTION(in_constructor)
ALLOCATING_FUNCTION(in_destructor)
ALLOCATING_FUNCTION(in_atexit)

static void preinit(void)
{
	in_preinit(2);
}

__attribute__((section(".preinit_array"), used)) static void (*const preinit_entry)(void) = preinit;

__attribute__((constructor)) static void construct(void)
{
	in_constructor(2);
}

__attribute__((destructor)) static void destruct(void)
{
	in_destructor(2);
}

static void at_exit(void)
{
	in_atexit(2);
}

static void start_and_exit(void)
{
	CHECK(atexit(at_exit) == 0);
}

static int allocate_once(struct dl_phdr_info *info, size_t size, void *unused)
{
	(void)info, (void)size, (void)unused;
	in_context(1);
	return 1;
}

static void *iterate(void *unused)
{
	for (int i = 0; i < 500; i++)
		dl_iterate_phdr(allocate_once, NULL);
	return unused;
}

static void phdr_callback(void)
{
	pthread_t other = start_thread(iterate, NULL, 0);
	iterate(NULL);
	join_thread(other);
}

static void on_signal(int number)
{
	(void)number;
	in_context(1);
}

static void raise_with(int flags)
{
	struct sigaction action = { .sa_handler = on_signal, .sa_flags = flags };
	CHECK(sigaction(SIGUSR1, &action, NULL) == 0);
	for (int i = 0; i < 1000; i++)
		raise(SIGUSR1);
}

static void signal_handler(void)
{
	raise_with(0);
}

static void alternate_stack(void)
{
	static char memory[64 << 10];
	CHECK(sigaltstack(&(stack_t){ .ss_sp = memory, .ss_size = sizeof memory }, NULL) == 0);
	raise_with(SA_ONSTACK);
}

static pthread_key_t key;

/* Sets the key again, so that it also runs in the last round, after every other destructor. */
static void destroy_value(void *round)
{
	in_context(25);
	pthread_setspecific(key, round);
}

static void *set_key(void *unused)
{
	CHECK(pthread_setspecific(key, &key) == 0);
	return unused;
}

static void tls_destructor(void)
{
	CHECK(pthread_key_create(&key, destroy_value) == 0);
	for (int i = 0; i < 1000 / 25 / PTHREAD_DESTRUCTOR_ITERATIONS; i++)
		join_thread(start_thread(set_key, NULL, 0));
}

static void *outlive(void *main_thread)
{
	join_thread(*(pthread_t *)main_thread);
	in_context(1000);
	return NULL;
}

static void after_main_thread_ended(void)
{
	static pthread_t main_thread;
	main_thread = pthread_self();
	start_thread(outlive, &main_thread, 0);
	pthread_exit(NULL);
}

/* It allocates while it holds the thread's own lock. */
static void *ask_for_attributes(void *unused)
{
	pthread_attr_t attributes;
	CHECK(pthread_getattr_np(pthread_self(), &attributes) == 0);
	pthread_attr_destroy(&attributes);
	in_context(1000);
	return unused;
}

static void inside_getattr(void)
{
	join_thread(start_thread(ask_for_attributes, NULL, 0));
}

static void *stay_busy(void *unused)
{
	for (;;)
		in_busy_thread(1000);
	return unused;
}

static void exit_beside_busy_threads(void)
{
	for (int i = 0; i < 3; i++)
		start_thread(stay_busy, NULL, 0);
	for (int i = 0; i < 10; i++) {
		in_context(100);
		usleep(1000);
	}
}

SCENARIO_MAIN(SCENARIO(start_and_exit), SCENARIO(phdr_callback), SCENARIO(signal_handler),
              SCENARIO(alternate_stack), SCENARIO(inside_getattr),
              SCENARIO(exit_beside_busy_threads), SCENARIO(tls_destructor),
              SCENARIO(after_main_thread_ended))
