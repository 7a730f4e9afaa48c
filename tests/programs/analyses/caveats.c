/* Holds a few blocks, and then does what its argument names. */
#include <fcntl.h>
#include <heapscribe.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void *volatile held[100];

int main(int argc, char **argv)
{
	const char *deed = argv[argc - 1];
	for (size_t i = 0; i < sizeof(held) / sizeof(*held); i++)
		held[i] = malloc(100);

	if (strcmp(deed, "pause") == 0) {
		heapscribe_pause();
		heapscribe_resume();
	}
	for (int i = 0; strcmp(deed, "churn") == 0 && i < 300000; i++) {
		free(held[i % 100]);
		held[i % 100] = malloc((size_t)(random() % 5000));
	}
	if (strcmp(deed, "kill") == 0)
		raise(SIGKILL);
	if (strcmp(deed, "fork") == 0 && fork() > 0)
		wait(NULL);
	if (strcmp(deed, "wait") == 0 && creat("ready", 0600) >= 0)
		pause();
	held[0] = realloc(held[0], 1000);
	return 0;
}
