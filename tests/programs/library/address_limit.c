/* Leaves itself almost no address space, then starts to allocate in a thread that it has. */
#include <malloc.h>
#include <semaphore.h>
#include <sys/resource.h>

#include "guest.h"

ALLOCATING_FUNCTION(before_limit)
ALLOCATING_FUNCTION(under_limit)

static sem_t limit_is_set;

static void *allocate_later(void *unused)
{
	CHECK(sem_wait(&limit_is_set) == 0);
	under_limit(MANY);
	return unused;
}

int main(void)
{
	/* The program's own needs are met from a heap that it already has. */
	mallopt(M_ARENA_MAX, 1);
	sem_init(&limit_is_set, 0, 0);
	pthread_t thread = start_thread(allocate_later, NULL, 0);
	before_limit(100);
	puts("limiting");

	CHECK(setrlimit(RLIMIT_AS, &(struct rlimit){ 1 << 20, 1 << 20 }) == 0);
	sem_post(&limit_is_set);
	join_thread(thread);
	under_limit(MANY);
	puts("done");
	return 0;
}
