/* Shows whether the tracer is at work in a process that it was told to leave alone. */
#include <dirent.h>
#include <dlfcn.h>
#include <heapscribe.h>

#include "threads_and_stacks.h"

ALLOCATING_FUNCTION(work)

static void *allocate(void *unused)
{
	work(1000);
	return unused;
}

/* use_every_hook PLUGIN. The chdir shows in a list of system calls where main begins. */
static void use_every_hook(void)
{
	CHECK(chdir(".") == 0);
	work(MANY);
	join_thread(start_thread(allocate, NULL, 0));
	CHECK(munmap(mremap(map_stack(1 << 20), 1 << 20, 2 << 20, MREMAP_MAYMOVE), 2 << 20) == 0);
	CHECK(close(dup(0)) == 0 && close(dup2(0, 200)) == 0 && close(fcntl(0, F_DUPFD, 200)) == 0);
	closefrom(3);
	heapscribe_mark("mark");
	heapscribe_snapshot("snapshot");

	void *plugin = dlopen(scenario_arguments[0], RTLD_NOW);
	CHECK(plugin && dlclose(plugin) == 0);

	pid_t child = fork();
	if (child == 0) {
		work(1000);
		_exit(0);
	}
	await_success(child);
	CHECK(execl("/proc/absent", "absent", NULL) == -1);
}

static void print_lines(const char *path, const char *part)
{
	FILE *file = fopen(path, "r");
	CHECK(file);
	for (char line[4200]; fgets(line, sizeof line, file);)
		if (strstr(line, part))
			fputs(line, stdout);
	fclose(file);
}

static void print_state(void)
{
	work(MANY);
	heapscribe_snapshot("snapshot");

	DIR *descriptors = opendir("/proc/self/fd");
	CHECK(descriptors);
	for (struct dirent *entry; (entry = readdir(descriptors));)
		printf("descriptor %s\n", entry->d_name);
	print_lines("/proc/self/status", "SigCgt:");
	print_lines("/proc/self/status", "SigBlk:");
	print_lines("/proc/self/status", "Threads:");
	print_lines("/proc/self/maps", "memfd:");
}

SCENARIO_MAIN(SCENARIO(use_every_hook), SCENARIO(print_state))
