/* Takes the library down most of its paths, quickly. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <sys/mman.h>

#include "../../../preload/include/heapscribe.h"
#include "../library/guest.h"

ALLOCATING_FUNCTION(in_main)
ALLOCATING_FUNCTION(in_thread)
ALLOCATING_FUNCTION(in_child)
ALLOCATING_FUNCTION(while_paused)

void *kept;

static void *run_thread(void *unused)
{
	in_thread(100);
	return unused;
}

int main(int argc, char **argv)
{
	if (argc > 1)
		return 0;

	kept = malloc(1000);
	errno = EDOM;
	in_main(60000);
	CHECK(errno == EDOM);
	heapscribe_mark("threads");
	for (int i = 0; i < 3; i++)
		join_thread(start_thread(run_thread, NULL, 0));

	void *library = dlopen("libm.so.6", RTLD_NOW);
	CHECK(library && dlclose(library) == 0);
	void *pages = mmap(NULL, 8192, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	CHECK(pages != MAP_FAILED && munmap(pages, 8192) == 0);
	CHECK(mmap(NULL, 4096, PROT_WRITE | PROT_READ, MAP_SHARED | MAP_ANONYMOUS, -1, 0) !=
	      MAP_FAILED);
	closefrom(100);

	pid_t child = fork();
	if (child == 0) {
		in_child(100);
		execl(argv[0], argv[0], "again", NULL);
		_exit(1);
	}
	await_success(child);

	if (getenv("PAUSE")) {
		heapscribe_pause();
		while_paused(100);
		heapscribe_resume();
	}
	puts("done");
	return 0;
}
