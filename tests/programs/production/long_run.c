/* long_run COUNT: two threads allocate and free COUNT blocks in all, while a third sleeps. */
#include "../library/guest.h"

ALLOCATING_FUNCTION(in_busy_thread)
ALLOCATING_FUNCTION(in_idle_thread)

static pthread_barrier_t has_allocated;

static void *idle(void *unused)
{
	in_idle_thread(5);
	pthread_barrier_wait(&has_allocated);
	pause();
	return unused;
}

static void *busy(void *count)
{
	in_busy_thread((long)count);
	return NULL;
}

int main(int argc, char **argv)
{
	CHECK(argc == 2 && pthread_barrier_init(&has_allocated, NULL, 2) == 0);
	start_thread(idle, NULL, 0);
	pthread_barrier_wait(&has_allocated);

	long half = atol(argv[1]) / 2;
	pthread_t other = start_thread(busy, (void *)half, 0);
	in_busy_thread(half);
	join_thread(other);
	return 0;
}
