/* the parent loses one block, then forks 4 workers that lose nothing */
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
__attribute__((noinline)) void load(void)
{
	void *volatile p = malloc(1000);
	p = 0;
}
int main(void)
{
	load();
	for (int i = 0; i < 4; i++)
		if (!fork()) {
			free(malloc(10));
			exit(0);
		}
	while (wait(0) > 0)
		;
}
