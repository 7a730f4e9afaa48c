/*
 * A master with a table of 8 MiB, and three workers that each hold 1 MiB of their own at one time.
 * Meanwhile the master frees its table, and one worker frees its copy.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

void *volatile kept;

__attribute__((noipa)) static void *filled(size_t bytes)
{
	return memset(malloc(bytes), 1, bytes);
}

__attribute__((noipa)) static void lose(void)
{
	for (int i = 0; i < 10; i++)
		kept = malloc(1000);
	kept = NULL;
}

int main(void)
{
	int ready[2], go[2];
	char byte;
	if (pipe(ready) || pipe(go))
		return 1;
	lose();
	void *table = filled(8 << 20);
	for (int i = 0; i < 3; i++) {
		if (fork())
			continue;
		close(go[1]);
		if (i == 0)
			free(table);
		kept = filled(1 << 20);
		if (write(ready[1], "", 1) != 1 || read(go[0], &byte, 1) != 0)
			return 1;
		return table == NULL;
	}
	for (int i = 0; i < 3; i++) {
		if (read(ready[0], &byte, 1) != 1)
			return 1;
	}
	usleep(30000);
	free(table);
	free(filled(2 << 20));
	usleep(30000);
	close(go[1]);
	while (wait(NULL) > 0)
		continue;
	usleep(30000);
	kept = filled(4 << 20);
}
