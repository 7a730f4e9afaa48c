/* A child frees one inherited block, resizes another and keeps one of its own. */
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static void *before_fork(size_t size)
{
	return malloc(size);
}

int main(void)
{
	void *blocks[] = { before_fork(100), before_fork(2000), before_fork(30000) };
	if (fork() == 0) {
		free(blocks[0]);
		blocks[1] = realloc(blocks[1], 5000);
		return malloc(7) == NULL;
	}
	wait(NULL);
	return 0;
}
