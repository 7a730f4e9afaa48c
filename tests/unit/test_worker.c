#include <semaphore.h>

#include "decoder/base/worker.h"
#include "tests/unit/unit.h"

struct gate {
	sem_t has_begun;
	sem_t may_end;
	bool has_ended;
};

static void pass_gate(void *context)
{
	struct gate *gate = context;
	sem_post(&gate->has_begun);
	sem_wait(&gate->may_end);
	gate->has_ended = true;
}

static void count(void *counter)
{
	++*(int *)counter;
}

UNIT_TEST(a_job_is_waited_for_once_begun_and_is_otherwise_never_done)
{
	struct gate gates[2] = { 0 };
	int withdrawn_runs = 0, kept_runs = 0;
	struct hs_job jobs[] = {
		{ .work = pass_gate, .context = &gates[0] },
		{ .work = count, .context = &withdrawn_runs },
		{ .work = count, .context = &kept_runs },
		{ .work = pass_gate, .context = &gates[1] },
	};
	for (size_t i = 0; i < HS_COUNT_OF(gates); i++) {
		sem_init(&gates[i].has_begun, 0, 0);
		sem_init(&gates[i].may_end, 0, 0);
	}
	struct hs_worker *worker = hs_worker_new();
	for (size_t i = 0; i < HS_COUNT_OF(jobs); i++)
		hs_worker_add(worker, &jobs[i]);

	sem_wait(&gates[0].has_begun);
	assert_false(hs_worker_collect(worker, &jobs[1]));
	sem_post(&gates[0].may_end);
	assert_true(hs_worker_collect(worker, &jobs[0]));
	assert_true(gates[0].has_ended);

	sem_wait(&gates[1].has_begun);
	assert_true(hs_worker_collect(worker, &jobs[2]));
	assert_int_equal(withdrawn_runs, 0);
	assert_int_equal(kept_runs, 1);

	sem_post(&gates[1].may_end);
	hs_worker_free(worker);
	assert_true(gates[1].has_ended);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_job_is_waited_for_once_begun_and_is_otherwise_never_done),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
