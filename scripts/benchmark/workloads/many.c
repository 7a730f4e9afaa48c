/* many KIND COUNT [FOLDER]: as many processes, forks, threads, modules, marks or stacks. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../../../preload/include/heapscribe.h"

void *volatile kept;

static void *work(void *unused)
{
	for (int i = 0; i < 100; i++) {
		void *volatile block = malloc(100);
		if (i % 10)
			free(block);
		else
			kept = block;
	}
	return unused;
}

__attribute__((noipa)) static void descend(unsigned way, int depth)
{
	if (!depth)
		kept = malloc(100);
	else if (way % 2)
		descend(way / 2, depth - 1), kept = NULL;
	else
		descend(way / 2, depth - 1), kept = &kept;
}

int main(int argc, char **argv)
{
	const char *kind = argv[1];
	for (int i = 0; i < atoi(argv[2]); i++) {
		char text[4096];
		pthread_t thread;
		if (strcmp(kind, "stacks") == 0) {
			descend((unsigned)i, 20);
			continue;
		}
		work(NULL);
		if (strcmp(kind, "processes") == 0 && fork() == 0) {
			execl(argv[0], argv[0], "once", "1", NULL);
		} else if (strcmp(kind, "forks") == 0 && fork() != 0) {
			break;
		} else if (strcmp(kind, "threads") == 0) {
			pthread_create(&thread, NULL, work, NULL);
			pthread_join(thread, NULL);
		} else if (strcmp(kind, "modules") == 0 && argc > 3) {
			snprintf(text, sizeof(text), "%s/%d.so", argv[3], i);
			((void (*)(void))dlsym(dlopen(text, RTLD_NOW), "allocate"))();
		} else if (strcmp(kind, "marks") == 0) {
			snprintf(text, sizeof(text), "request %d", i);
			heapscribe_mark(text);
		}
		wait(NULL);
	}
	wait(NULL);
}
