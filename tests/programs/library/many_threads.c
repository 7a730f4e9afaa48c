/* many_threads WAVES THREADS: each wave's threads are alive at once. Prints its peak memory. */
#include "guest.h"

ALLOCATING_FUNCTION(in_thread)

static pthread_barrier_t all_alive;

static void *work(void *unused)
{
	in_thread(2);
	pthread_barrier_wait(&all_alive);
	in_thread(1);
	return unused;
}

static void print_peak_virtual_kib(void)
{
	char line[256];
	FILE *status = fopen("/proc/self/status", "r");
	while (fgets(line, sizeof line, status)) {
		if (strncmp(line, "VmPeak:", 7) == 0)
			printf("%ld\n", atol(line + 7));
	}
	fclose(status);
}

int main(int argc, char **argv)
{
	static pthread_t threads[1000];
	CHECK(argc == 3);
	int count = atoi(argv[2]);
	CHECK(count <= (int)COUNT_OF(threads));
	CHECK(pthread_barrier_init(&all_alive, NULL, count) == 0);

	for (int wave = atoi(argv[1]); wave > 0; wave--) {
		for (int i = 0; i < count; i++)
			threads[i] = start_thread(work, NULL, 64 << 10);
		for (int i = 0; i < count; i++)
			join_thread(threads[i]);
	}
	print_peak_virtual_kib();
	return 0;
}
