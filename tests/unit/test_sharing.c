/* The tree of layers, against processes that each have a copy of all that they hold. */
#include "decoder/replay/sharing.h"
#include "tests/unit/unit.h"

enum {
	PROCESSES = 12,
	BLOCKS = 40,
};

static struct hs_layer *leaves[PROCESSES];
static bool holds[PROCESSES][BLOCKS];
static bool is_live[BLOCKS];

static void on_gone(void *context, uint32_t id)
{
	(void)context;
	assert_true(is_live[id]);
	is_live[id] = false;
}

static void end_process(struct hs_sharing *sharing, size_t process)
{
	hs_sharing_exit(sharing, &leaves[process]);
	memset(holds[process], 0, sizeof(holds[process]));
}

static void take_step(struct hs_sharing *sharing, unsigned *seed)
{
	const size_t process = (size_t)rand_r(seed) % PROCESSES,
		     other = (size_t)rand_r(seed) % PROCESSES;
	const uint32_t id = 1 + (uint32_t)rand_r(seed) % (BLOCKS - 1);
	const int choice = rand_r(seed) % 100;
	if (!leaves[process]) {
		if (choice == 0)
			hs_sharing_start(&leaves[process]);
	} else if (choice < 2) {
		end_process(sharing, process);
	} else if (choice < 10 && !leaves[other]) {
		hs_sharing_fork(sharing, &leaves[process], &leaves[other]);
		memcpy(holds[other], holds[process], sizeof(holds[other]));
	} else if (holds[process][id]) {
		holds[process][id] = false;
		hs_sharing_drop(sharing, leaves[process], id);
	} else if (!is_live[id]) {
		holds[process][id] = is_live[id] = true;
		hs_sharing_add(sharing, leaves[process], id);
	}
}

static void a_block_goes_with_its_last_holder(void **state)
{
	(void)state;
	struct hs_sharing sharing = { .gone = on_gone };
	unsigned seed = 1;
	for (int step = 0; step < 100000; step++) {
		take_step(&sharing, &seed);
		for (size_t id = 1; id < BLOCKS; id++) {
			bool is_held = false;
			for (size_t process = 0; process < PROCESSES; process++)
				is_held |= holds[process][id];
			assert_int_equal(is_live[id], is_held);
		}
	}
	for (size_t process = 0; process < PROCESSES; process++) {
		if (leaves[process])
			end_process(&sharing, process);
	}
	assert_null(memchr(is_live, true, sizeof(is_live)));
	hs_vector_free(&sharing.blocks);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(a_block_goes_with_its_last_holder) };
	return cmocka_run_group_tests(tests, NULL, NULL);
}
