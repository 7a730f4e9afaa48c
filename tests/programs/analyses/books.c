/* Three phases whose every figure is known. A "line:" comment names a line for the tests. */
#include <heapscribe.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static void *rows[100];

static void *xmalloc(size_t size)
{
	return malloc(size); /* line: wrapper */
}

static void load(void)
{
	for (int i = 0; i < 100; i++)
		rows[i] = malloc(1000); /* line: load */
	free(calloc(1, 5000000));       /* line: spike */
}

static void edit(void)
{
	for (int i = 0; i < 10; i++)
		rows[i] = realloc(rows[i], 3000); /* line: resize */
	rows[99] = realloc(rows[99], 0);          /* line: shrink */
	rows[99] = realloc(NULL, 7);              /* line: fresh */
	xmalloc(11);                              /* line: wrapped */
	munmap(mmap(NULL, 1 << 20, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1 << 20);
}

static void unload(void)
{
	for (int i = 5; i < 60; i++)
		free(rows[i]); /* line: unload */
}

static void *work(void *unused)
{
	pthread_setname_np(pthread_self(), "worker");
	return unused ? unused : malloc(4242);
}

int main(int argc, char **argv)
{
	const char *ending = argc > 1 ? argv[1] : "";

	heapscribe_mark("load");
	load();
	heapscribe_mark("edit");
	edit();
	heapscribe_mark("unload");
	unload();

	pthread_t thread;
	if (strcmp(ending, "thread") == 0 && pthread_create(&thread, NULL, work, NULL) == 0)
		pthread_join(thread, NULL);
	if (strcmp(ending, "kill") == 0)
		raise(SIGKILL);
	if (strcmp(ending, "pause") == 0)
		heapscribe_pause();
	if (strcmp(ending, "exec") == 0)
		execl(argv[0], argv[0], NULL);
	for (int i = 0; strcmp(ending, "marks") == 0 && i < 12000; i++)
		heapscribe_mark("request");
	return 0;
}
