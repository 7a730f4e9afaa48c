/* A parent, a light child, and a child that execs into the heaviest image of all. */
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static void *volatile kept;

__attribute__((noinline)) static void *bequeath(size_t size)
{
	return malloc(size);
}

int main(int argc, char **argv)
{
	if (argc > 1) {
		kept = malloc(900000);
		return 0;
	}

	kept = bequeath(40000);
	void *dropped = bequeath(2000);
	if (fork() == 0) {
		free(dropped);
		kept = malloc(300);
		return 7;
	}
	wait(NULL);
	if (fork() == 0)
		return execl(argv[0], argv[0], "heavy", (char *)NULL);
	wait(NULL);
	return 0;
}
