/* Unmounts what it no longer uses. Run it as the first process of new mount and pid namespaces. */
#include <dlfcn.h>
#include <heapscribe.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "threads_and_stacks.h"

ALLOCATING_FUNCTION(work)
ALLOCATING_FUNCTION(in_thread)

static sem_t has_worked;

/* A process in the system's own namespaces must not get any further. */
__attribute__((constructor)) static void check_namespace(void)
{
	CHECK(getpid() == 1);
}

static void *work_and_stay(void *unused)
{
	in_thread(1000);
	sem_post(&has_worked);
	for (;;)
		pause();
	return unused;
}

/* The argument is the number of further threads. */
static void get_going(void)
{
	for (int i = atoi(scenario_arguments[0]); i > 0; i--) {
		start_thread(work_and_stay, NULL, 0);
		await_post(&has_worked);
	}
	work(MANY / 2);
	heapscribe_snapshot("before");
}

static void proc_by_itself(void)
{
	get_going();
	CHECK(umount("/proc") == 0);
	work(MANY / 2);
}

/* No hook runs in the process that unmounts, or in this one meanwhile. */
static void proc_by_an_untraced_process(void)
{
	get_going();
	CHECK(unsetenv("LD_PRELOAD") == 0);
	CHECK(system("umount /proc") == 0);
	work(MANY / 2);
}

/* a_plugin_s_disk THREADS PLUGIN */
static void a_plugin_s_disk(void)
{
	char command[4200];
	snprintf(command, sizeof command, "env -u LD_PRELOAD cp '%s' disk/plugin.so",
	         scenario_arguments[1]);
	CHECK(mkdir("disk", 0700) == 0 && mount("none", "disk", "tmpfs", 0, NULL) == 0);
	CHECK(system(command) == 0);

	void *plugin = dlopen("disk/plugin.so", RTLD_NOW);
	CHECK(plugin);
	free(((void *(*)(size_t))dlsym(plugin, "plugin_allocate"))(100));
	get_going();
	CHECK(dlclose(plugin) == 0);
	CHECK(umount("disk") == 0);
	work(MANY / 2);
}

SCENARIO_MAIN(SCENARIO(proc_by_itself), SCENARIO(proc_by_an_untraced_process),
              SCENARIO(a_plugin_s_disk))
