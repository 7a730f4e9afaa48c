/* Loads plugins in every way, and keeps one block from each. */
#include <dlfcn.h>
#include <fcntl.h>
#include <iconv.h>
#include <link.h>
#include <sys/mman.h>
#include <sys/sendfile.h>

#include "guest.h"

static void *open_plugin(const char *path)
{
	void *plugin = dlopen(path, RTLD_NOW);
	if (!plugin)
		fprintf(stderr, "%s\n", dlerror());
	CHECK(plugin);
	return plugin;
}

NOINLINE void *call_plugin(void *plugin)
{
	void *(*allocate)(size_t) = (void *(*)(size_t))dlsym(plugin, "plugin_allocate");
	CHECK(allocate && allocate(500));
	return (void *)allocate;
}

static void by_name(void)
{
	call_plugin(open_plugin(scenario_arguments[0]));
}

static void then_leaving_the_folder(void)
{
	void *plugin = open_plugin(scenario_arguments[0]);
	CHECK(chdir("/") == 0);
	call_plugin(plugin);
}

static void then_deleting(void)
{
	void *plugin = open_plugin(scenario_arguments[0]);
	CHECK(unlink(scenario_arguments[0]) == 0);
	call_plugin(plugin);
}

static void then_replacing(void)
{
	void *plugin = open_plugin(scenario_arguments[0]);
	CHECK(rename(scenario_arguments[1], scenario_arguments[0]) == 0);
	call_plugin(plugin);
}

static void from_memfd(void)
{
	char path[64];
	int memory = memfd_create("plugin", 0);
	CHECK(sendfile(memory, open(scenario_arguments[0], O_RDONLY), NULL, 1 << 20) > 0);
	snprintf(path, sizeof path, "/proc/self/fd/%d", memory);
	void *plugin = open_plugin(path);
	close(memory);
	call_plugin(plugin);
}

/* Prints how often a plugin came to lie where the one before it had been. */
static void in_turns(void)
{
	void *previous = NULL;
	int reuses = 0;
	for (int i = 0; i < 20; i++) {
		void *plugin = open_plugin(scenario_arguments[i % 2]);
		void *address = call_plugin(plugin);
		reuses += address == previous;
		previous = address;
		CHECK(dlclose(plugin) == 0);
	}
	printf("%d\n", reuses);
}

/* The C library loads and unloads its converters without dlopen or dlclose. */
static void between_converters(void)
{
	static const char *const charsets[] = { "UTF-16", "UTF-32", "UTF-7", "KOI8-R", "UNICODE" };
	for (size_t i = 0; i < 20; i++) {
		iconv_t converter = iconv_open(charsets[i % COUNT_OF(charsets)], "UTF-8");
		CHECK(converter != (iconv_t)-1 && iconv_close(converter) == 0);
		void *plugin = open_plugin(scenario_arguments[i % 2]);
		call_plugin(plugin);
		CHECK(dlclose(plugin) == 0);
	}
}

static void *reload(void *path)
{
	for (int i = 0; i < 100; i++) {
		void *plugin = open_plugin(path);
		call_plugin(plugin);
		CHECK(dlclose(plugin) == 0);
	}
	return NULL;
}

static void in_two_threads(void)
{
	pthread_t other = start_thread(reload, scenario_arguments[0], 0);
	reload(scenario_arguments[1]);
	join_thread(other);
}

static void *call_in_thread(void *allocate)
{
	return ((void *(*)(size_t))allocate)(500);
}

static int await_allocating_thread(struct dl_phdr_info *info, size_t size, void *allocate)
{
	(void)info, (void)size;
	CHECK(join_thread(start_thread(call_in_thread, allocate, 0)));
	return 1;
}

/* The plugin's first allocation comes while another thread holds the loader's list and waits. */
static void first_used_under_the_loader_s_lock(void)
{
	dl_iterate_phdr(await_allocating_thread,
	                dlsym(open_plugin(scenario_arguments[0]), "plugin_allocate"));
}

static void all_at_once(void)
{
	for (char **path = scenario_arguments; *path; path++)
		call_plugin(open_plugin(*path));
}

/* These plugins call the C library's malloc directly, or another copy's. */
static void out_of_sight(void)
{
	call_plugin(dlopen(scenario_arguments[0], RTLD_NOW | RTLD_DEEPBIND));
	void *apart = dlmopen(LM_ID_NEWLM, scenario_arguments[0], RTLD_NOW);
	call_plugin(apart);
	CHECK(dlclose(apart) == 0);
	call_plugin(open_plugin(scenario_arguments[1]));
}

SCENARIO_MAIN(SCENARIO(first_used_under_the_loader_s_lock), SCENARIO(all_at_once),
              SCENARIO(out_of_sight), SCENARIO(by_name), SCENARIO(then_leaving_the_folder),
              SCENARIO(then_deleting), SCENARIO(then_replacing), SCENARIO(from_memfd),
              SCENARIO(in_turns), SCENARIO(between_converters), SCENARIO(in_two_threads))
