/*
 * Allocates while another thread holds one of the loader's locks. The first two arguments are
 * idle_plugin.c and a plugin for that other thread. Link with -rdynamic.
 */
#include <dlfcn.h>
#include <heapscribe.h>
#include <link.h>

#include "threads_and_stacks.h"

ALLOCATING_FUNCTION(work)
ALLOCATING_FUNCTION(in_child)

static int (*use_thread_local)(void);
static volatile bool is_over;

static void *load(const char *path)
{
	void *plugin = dlopen(path, RTLD_NOW);
	CHECK(plugin);
	return plugin;
}

static void load_idle_plugin(void)
{
	use_thread_local = (int (*)(void))dlsym(load(scenario_arguments[0]), "use_thread_local");
	CHECK(use_thread_local);
}

static void *do_nothing(void *unused)
{
	return unused;
}

/* Both make the loader allocate. No cached stack has this size. */
static void start_a_thread(void)
{
	join_thread(start_thread(do_nothing, NULL, 256 << 10));
}

static void use_a_thread_local(void)
{
	use_thread_local();
}

static void fork_and(void (*action)(void))
{
	pid_t child = fork();
	if (child == 0) {
		action();
		in_child(10);
		_exit(0);
	}
	await_success(child);
}

static void *load_and_unload(void *unused)
{
	while (!is_over)
		CHECK(dlclose(load(scenario_arguments[1])) == 0);
	return unused;
}

/*
 * fork_beside_dlclose IDLE PLUGIN thread|local FORKS. PLUGIN must have no thread-local variable:
 * glibc can fail an assertion in a child that was forked while one was being added.
 */
static void fork_beside_dlclose(void)
{
	load_idle_plugin();
	pthread_t loader = start_thread(load_and_unload, NULL, 0);
	for (int i = atoi(scenario_arguments[3]); i > 0; i--)
		fork_and(is(scenario_arguments[2], "thread") ? start_a_thread : use_a_thread_local);
	is_over = true;
	join_thread(loader);
}

static sem_t stopped, may_go, gone;

static void stop_here(void)
{
	sem_post(&stopped);
	await_post(&may_go);
	sem_post(&gone);
}

static void stop_at_signal(int number)
{
	(void)number;
	int saved_errno = errno;
	stop_here();
	errno = saved_errno;
}

static int skip_module(struct dl_phdr_info *module, size_t size, void *unused)
{
	(void)module, (void)size, (void)unused;
	return 0;
}

static void *iterate(void *unused)
{
	while (!is_over)
		dl_iterate_phdr(skip_module, NULL);
	return unused;
}

/* stop_the_world IDLE PLUGIN ROUNDS: stops threads by a signal, as a garbage collector does. */
static void stop_the_world(void)
{
	handle(SIGPWR, stop_at_signal, SA_RESTART);
	pthread_t threads[] = { start_thread(load_and_unload, NULL, 0),
		                start_thread(iterate, NULL, 0) };
	for (int round = atoi(scenario_arguments[2]); round > 0; round--) {
		usleep(200);
		for (size_t i = 0; i < COUNT_OF(threads); i++)
			CHECK(pthread_kill(threads[i], SIGPWR) == 0);
		for (size_t i = 0; i < COUNT_OF(threads); i++)
			await_post(&stopped);
		work(1);
		for (size_t i = 0; i < COUNT_OF(threads); i++)
			sem_post(&may_go);
		for (size_t i = 0; i < COUNT_OF(threads); i++)
			await_post(&gone);
	}
	is_over = true;
	for (size_t i = 0; i < COUNT_OF(threads); i++)
		join_thread(threads[i]);
}

void from_constructor(void)
{
	if (is(scenario_arguments[2], "constructor"))
		stop_here();
}

void from_destructor(void)
{
	if (is(scenario_arguments[2], "destructor"))
		stop_here();
}

static int stop_in_callback(struct dl_phdr_info *module, size_t size, void *unused)
{
	(void)module, (void)size, (void)unused;
	if (strncmp(scenario_arguments[2], "dl", 2) == 0)
		stop_here();
	return 1;
}

static void *hold_a_lock(void *unused)
{
	CHECK(dlclose(load(scenario_arguments[1])) == 0);
	dl_iterate_phdr(stop_in_callback, NULL);
	return unused;
}

static volatile pid_t waiter_tid;

/* It gets halfway, and then waits for the thread in dl_iterate_phdr. */
static void *unload_or_load(void *plugin)
{
	waiter_tid = gettid();
	if (plugin)
		CHECK(dlclose(plugin) == 0);
	else
		load(scenario_arguments[1]);
	return NULL;
}

/* under_a_held_lock IDLE CALLS_ITS_HOST constructor|destructor|dl_iterate_phdr|dlopen|dlclose */
static void under_a_held_lock(void)
{
	load_idle_plugin();
	const char *where = scenario_arguments[2];
	void *plugin = is(where, "dlclose") ? load(scenario_arguments[1]) : NULL;
	pthread_t threads[2] = { start_thread(hold_a_lock, NULL, 0) };
	size_t thread_count = 1;
	await_post(&stopped);
	if (is(where, "dlopen") || is(where, "dlclose")) {
		threads[thread_count++] = start_thread(unload_or_load, plugin, 0);
		await_sleep(&waiter_tid);
	}

	fork_and(start_a_thread);
	fork_and(use_a_thread_local);
	/* These two may themselves wait for a lock that dlopen and dlclose hold. */
	if (is(where, "dl_iterate_phdr")) {
		start_a_thread();
		use_a_thread_local();
	}
	work(MANY);
	CHECK(munmap(map_stack(1 << 20), 1 << 20) == 0);
	heapscribe_snapshot("under the lock");

	sem_post(&may_go);
	for (size_t i = 0; i < thread_count; i++)
		join_thread(threads[i]);
}

/* exit_under_a_held_lock IDLE CALLS_ITS_HOST dl_iterate_phdr */
static void exit_under_a_held_lock(void)
{
	start_thread(hold_a_lock, NULL, 0);
	await_post(&stopped);
	work(10);
}

static int print_module(struct dl_phdr_info *module, size_t size, void *unused)
{
	(void)size, (void)unused;
	printf("0x%lx %s\n", (unsigned long)module->dlpi_addr, module->dlpi_name);
	return 0;
}

/* list_modules PLUGIN...: nothing allocates after the last dlopen, not even stdio. */
static void list_modules(void)
{
	setvbuf(stdout, NULL, _IONBF, 0);
	for (char **path = scenario_arguments; *path; path++)
		load(*path);
	dl_iterate_phdr(print_module, NULL);
}

SCENARIO_MAIN(SCENARIO(fork_beside_dlclose), SCENARIO(stop_the_world), SCENARIO(under_a_held_lock),
              SCENARIO(exit_under_a_held_lock), SCENARIO(list_modules))
