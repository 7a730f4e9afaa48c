/*
 * Uses what a sanitizer or an allocator intercepts, from several threads and a forked child.
 * The argument "leak", "overflow" or "race" adds that fault, for them to find.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
	THREADS = 4,
	ROUNDS = 2000
};

struct alignas(128) Aligned {
	char bytes[128];
};

static char *volatile faulty;
static volatile int unguarded;

static void *work(void *result)
{
	size_t total = 0;
	for (size_t i = 0; i < ROUNDS; i++) {
		char *copy = strdup("a short text");
		char *grown = static_cast<char *>(realloc(copy, 100 + i));
		char *path = realpath("/usr/..", nullptr);
		size_t *numbers = new size_t[i % 50 + 1]();
		Aligned *aligned = new Aligned();

		total += strlen(grown) + strlen(path) + numbers[0] + aligned->bytes[0];
		delete aligned;
		delete[] numbers;
		free(path);
		free(grown);
	}
	*static_cast<size_t *>(result) = total;
	return nullptr;
}

static void *leak(void *)
{
	faulty = new char[4321];
	faulty = nullptr;
	return nullptr;
}

static void *race(void *)
{
	for (int i = 0; i < 100; i++) {
		unguarded = unguarded + 1;
		usleep(100);
	}
	return nullptr;
}

static size_t run_in_threads(void *(*function)(void *))
{
	pthread_t threads[THREADS];
	size_t results[THREADS] = {}, total = 0;

	for (int i = 0; i < THREADS; i++)
		pthread_create(&threads[i], nullptr, function, &results[i]);
	for (int i = 0; i < THREADS; i++) {
		pthread_join(threads[i], nullptr);
		total += results[i];
	}
	return total;
}

static bool child_works()
{
	pid_t child = fork();
	if (child == 0) {
		size_t total;
		work(&total);
		_exit(0);
	}
	int status = -1;
	return waitpid(child, &status, 0) == child && status == 0;
}

int main(int argc, char **argv)
{
	const char *fault = argc > 1 ? argv[1] : "";
	void *library = dlopen("libresolv.so.2", RTLD_NOW);
	if (!library || time(nullptr) <= 0 || !child_works())
		return 2;
	printf("total %zu\n", run_in_threads(work));
	fflush(stdout);
	dlclose(library);

	if (strcmp(fault, "leak") == 0)
		run_in_threads(leak);
	if (strcmp(fault, "race") == 0)
		run_in_threads(race);
	if (strcmp(fault, "overflow") == 0) {
		faulty = new char[8];
		// glibc's check looks back for a mark, which is never 1 but may be left in the
		// block.
		for (int i = 0; i <= 8; i++)
			faulty[i] = 1;
		delete[] faulty;
	}
}
