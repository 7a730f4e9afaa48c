/*
 * few_imports PLUGIN: gives the tracer every kind of work through as few of libc's functions as
 * possible, and the less common ones, so that a test can replace all the others. That rules out
 * guest.h.
 */
#include <dlfcn.h>
#include <heapscribe.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <threads.h>
#include <unistd.h>

__attribute__((noinline)) int work(void *unused)
{
	(void)unused;
	for (unsigned i = 0; i < 100000; i++)
		free(realloc(malloc(1 + i * i % 997), 1000));
	return 0;
}

int main(int argc, char **argv)
{
	thrd_t thread;
	if (argc != 2 || thrd_create(&thread, work, NULL) != thrd_success)
		return 1;
	heapscribe_snapshot("beside a thread");
	thrd_join(thread, NULL);

	void *plugin = dlmopen(LM_ID_BASE, argv[1], RTLD_NOW);
	if (!plugin || dlclose(plugin) != 0)
		return 2;

	int status = 0;
	if (fork() == 0)
		return work(NULL);
	if (wait3(&status, 0, NULL) < 0 || status != 0)
		return 3;
	fputs_unlocked("done\n", stdout);
	return 0;
}
