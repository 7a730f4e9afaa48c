/* Forks while other threads are busy with something that holds a lock. */
#include <link.h>
#include <semaphore.h>

#include "guest.h"

enum {
	FORKS = 10
};

ALLOCATING_FUNCTION(in_child)
ALLOCATING_FUNCTION(in_busy_thread)

static _Atomic int stop;
static _Atomic long busy_allocations;
static sem_t busy, may_leave;

static void fork_children(void)
{
	for (int i = 0; i < FORKS; i++) {
		pid_t child = fork();
		if (child == 0) {
			in_child(100);
			_exit(0);
		}
		await_success(child);
	}
}

static void *keep_allocating(void *unused)
{
	sem_post(&busy);
	for (; !stop; busy_allocations += 10)
		in_busy_thread(10);
	return unused;
}

static int allocate_in_callback(struct dl_phdr_info *info, size_t size, void *unused)
{
	(void)info, (void)size, (void)unused;
	in_busy_thread(1);
	busy_allocations++;
	return 0;
}

static void *keep_iterating(void *unused)
{
	sem_post(&busy);
	while (!stop)
		dl_iterate_phdr(allocate_in_callback, NULL);
	return unused;
}

static int sit_in_callback(struct dl_phdr_info *info, size_t size, void *unused)
{
	allocate_in_callback(info, size, unused);
	sem_post(&busy);
	CHECK(sem_wait(&may_leave) == 0);
	return 1;
}

static void *sit_iterating(void *unused)
{
	dl_iterate_phdr(sit_in_callback, NULL);
	return unused;
}

static void fork_beside(void *(*work)(void *), int thread_count)
{
	pthread_t threads[2];
	sem_init(&busy, 0, 0);
	sem_init(&may_leave, 0, 0);
	for (int i = 0; i < thread_count; i++) {
		threads[i] = start_thread(work, NULL, 0);
		CHECK(sem_wait(&busy) == 0);
	}
	fork_children();
	stop = 1;
	sem_post(&may_leave);
	for (int i = 0; i < thread_count; i++)
		join_thread(threads[i]);
	printf("%ld\n", (long)busy_allocations);
}

static void while_allocating(void)
{
	fork_beside(keep_allocating, 2);
}

static void while_iterating(void)
{
	fork_beside(keep_iterating, 2);
}

static void while_sitting_in_callback(void)
{
	fork_beside(sit_iterating, 1);
}

static void allocate_at_fork(void)
{
	in_busy_thread(1);
	busy_allocations++;
}

static void with_allocating_handlers(void)
{
	CHECK(pthread_atfork(allocate_at_fork, allocate_at_fork, allocate_at_fork) == 0);
	fork_beside(keep_allocating, 1);
}

SCENARIO_MAIN(SCENARIO(while_allocating), SCENARIO(while_iterating),
              SCENARIO(while_sitting_in_callback), SCENARIO(with_allocating_handlers))
