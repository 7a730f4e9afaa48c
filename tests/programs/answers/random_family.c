/* From a seed: processes that fork, exec, and free and resize their own and inherited blocks. */
#include <heapscribe.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static void *slots[64];

__attribute__((noipa)) static void replace(size_t slot)
{
	free(slots[slot]);
	slots[slot] = malloc(1 + (size_t)random() % 5000);
}

__attribute__((noipa)) static void resize(size_t slot)
{
	slots[slot] = realloc(slots[slot], 1 + (size_t)random() % 5000);
}

int main(int argc, char **argv)
{
	srandom((unsigned)atoi(argv[1]));
	int depth = argc > 2 ? 3 : 0;
	for (int step = 0; step < 600; step++) {
		const long choice = random() % 200;
		const size_t slot = (size_t)random() % 64;
		if (choice < 2 && depth < 3 && fork() == 0) {
			depth++;
			srandom((unsigned)random() + 1);
			if (choice == 0 && slot < 20)
				execl("/proc/self/exe", argv[0], argv[1], "again", NULL);
			step += (int)slot * 4;
		} else if (choice < 8) {
			usleep(2000);
		} else if (choice == 8) {
			heapscribe_mark(slot % 2 ? "request" : "it's done");
		} else if (choice == 9) {
			char *pages =
				mmap(NULL, 1 << 16, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
			munmap(pages + 4096, slot % 3 * 4096);
		} else {
			(choice % 3 ? replace : resize)(slot);
		}
	}
	/* Some leave their children to go on alone. */
	while ((!depth || random() % 2) && wait(NULL) > 0)
		continue;
}
