/*
 * decoder/base/worker.h: a second thread, for work whose result is needed only later.
 *
 * One thread adds the jobs and asks for their results. A job that the worker has not begun by then
 * is not done, so nothing depends on there being a thread, or a free core.
 */
#pragma once

#include "common/base.h"

struct hs_job {
	void (*work)(void *context);
	void *context;
	enum {
		HS_JOB_IDLE,
		HS_JOB_WAITING,
		HS_JOB_RUNNING,
		HS_JOB_DONE
	} state;
};

struct hs_worker;

struct hs_worker *hs_worker_new(void);

/* Jobs run in the order of their adding, and must last until the worker is freed. */
void hs_worker_add(struct hs_worker *worker, struct hs_job *job);

/* Waits for the job if it is running. False if it was not begun, and it then never is. */
bool hs_worker_collect(struct hs_worker *worker, struct hs_job *job);

/* Waits for the running job, and drops the others. Takes NULL. */
void hs_worker_free(struct hs_worker *worker);
