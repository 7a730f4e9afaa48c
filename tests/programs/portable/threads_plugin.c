/* Each function starts a thread that holds a block, and churns beside it. */
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <threads.h>
#include <unistd.h>

static sem_t churned;

static void churn(void)
{
	for (int i = 0; i < 200000; i++)
		free(malloc(24));
}

static void *end_soon(void *unused)
{
	churn();
	return unused;
}

static int hold(void *unused)
{
	(void)unused;
	void *volatile held = malloc(555);
	churn();
	sem_post(&churned);
	while (held)
		pause();
	return 0;
}

void join_a_thread(void)
{
	pthread_t thread;
	if (pthread_create(&thread, NULL, end_soon, NULL) != 0)
		abort();
	churn();
	pthread_join(thread, NULL);
}

/* glibc starts this one without a call that could be hooked. */
void leave_a_c11_thread(void)
{
	thrd_t thread;
	sem_init(&churned, 0, 0);
	if (thrd_create(&thread, hold, NULL) != thrd_success)
		abort();
	churn();
	sem_wait(&churned);
}
