#include "decoder/base/worker.h"

#include <pthread.h>
#include <signal.h>

#include "decoder/base/vector.h"

struct hs_worker {
	pthread_t thread;
	bool has_thread;

	pthread_mutex_t lock; /* For the rest, and the states of the jobs. */
	pthread_cond_t changed;
	HS_VECTOR(struct hs_job *) jobs;
	bool is_ending;
};

static void *run_jobs(void *argument)
{
	struct hs_worker *worker = argument;
	pthread_mutex_lock(&worker->lock);
	for (size_t next = 0; !worker->is_ending;) {
		if (next == worker->jobs.count) {
			pthread_cond_wait(&worker->changed, &worker->lock);
			continue;
		}
		struct hs_job *job = worker->jobs.items[next++];
		if (job->state != HS_JOB_WAITING)
			continue;
		job->state = HS_JOB_RUNNING;
		pthread_mutex_unlock(&worker->lock);
		job->work(job->context);
		pthread_mutex_lock(&worker->lock);
		job->state = HS_JOB_DONE;
		pthread_cond_broadcast(&worker->changed);
	}
	pthread_mutex_unlock(&worker->lock);
	return NULL;
}

struct hs_worker *hs_worker_new(void)
{
	struct hs_worker *worker = hs_new(struct hs_worker);
	pthread_mutex_init(&worker->lock, NULL);
	pthread_cond_init(&worker->changed, NULL);

	/* Commands count on a signal to interrupt their own thread. A fault has its handler too. */
	sigset_t blocked, earlier;
	sigfillset(&blocked);
	sigdelset(&blocked, SIGSEGV);
	pthread_sigmask(SIG_SETMASK, &blocked, &earlier);
	worker->has_thread = pthread_create(&worker->thread, NULL, run_jobs, worker) == 0;
	pthread_sigmask(SIG_SETMASK, &earlier, NULL);
	return worker;
}

void hs_worker_add(struct hs_worker *worker, struct hs_job *job)
{
	pthread_mutex_lock(&worker->lock);
	job->state = HS_JOB_WAITING;
	hs_vector_push(&worker->jobs, job);
	pthread_cond_broadcast(&worker->changed);
	pthread_mutex_unlock(&worker->lock);
}

bool hs_worker_collect(struct hs_worker *worker, struct hs_job *job)
{
	pthread_mutex_lock(&worker->lock);
	while (job->state == HS_JOB_RUNNING)
		pthread_cond_wait(&worker->changed, &worker->lock);
	bool is_done = job->state == HS_JOB_DONE;
	job->state = HS_JOB_IDLE;
	pthread_mutex_unlock(&worker->lock);
	return is_done;
}

void hs_worker_free(struct hs_worker *worker)
{
	if (!worker)
		return;
	pthread_mutex_lock(&worker->lock);
	worker->is_ending = true;
	pthread_cond_broadcast(&worker->changed);
	pthread_mutex_unlock(&worker->lock);
	if (worker->has_thread)
		pthread_join(worker->thread, NULL);

	pthread_cond_destroy(&worker->changed);
	pthread_mutex_destroy(&worker->lock);
	hs_vector_free(&worker->jobs);
	free(worker);
}
