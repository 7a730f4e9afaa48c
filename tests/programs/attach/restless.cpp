// restless PLUGIN: threads that allocate, throw, load a plugin, start threads, keep sums in vector
// registers and take signals. For each byte that it reads, it says "ok" once all have got further.
#include <atomic>
#include <csignal>
#include <dlfcn.h>
#include <link.h>
#include <map>
#include <stdexcept>
#include <string>
#include <sys/time.h>
#include <thread>
#include <vector>

#include "../library/guest.h"

static const char *plugin_path;

static void allocate()
{
	std::map<int, std::string> texts;
	for (int i = 0; i < 200; i++)
		texts[i] = std::string(20 + i, 'a' + i % 26);
	for (const auto &[i, text] : texts)
		CHECK(text == std::string(20 + i, 'a' + i % 26));
}

static void throw_and_catch()
{
	try {
		std::vector<int> doomed(100);
		throw std::runtime_error(std::string(100, 'x'));
	} catch (const std::runtime_error &error) {
		CHECK(strlen(error.what()) == 100);
	}
}

static void load_plugin()
{
	void *plugin = dlopen(plugin_path, RTLD_NOW);
	CHECK(plugin && dlsym(plugin, "plugin_allocate"));
	CHECK(dlclose(plugin) == 0);
	dl_iterate_phdr([](dl_phdr_info *, size_t, void *) { return free(malloc(10)), 0; },
	                nullptr);
}

static void start_a_thread()
{
	std::thread(allocate).join();
}

// It is in its own code most of the time, so it is the one that makes the tracer's calls.
static void add_up()
{
	typedef double lanes __attribute__((vector_size(32)));
	lanes sum = {};
	errno = EDOM;
	for (int i = 0; i < 100000; i++) {
		sum += lanes{ 1, 2, 3, 4 };
		__asm__ volatile("" : : : "memory");
	}
	CHECK(sum[0] == 1e5 && sum[1] == 2e5 && sum[2] == 3e5 && sum[3] == 4e5 && errno == EDOM);
}

static void (*const jobs[])() = { allocate, throw_and_catch, load_plugin, start_a_thread, add_up };
static std::atomic<long> rounds[COUNT_OF(jobs)];

// It lingers, so that stops often find a thread in a handler, with malloc interrupted below.
static void linger(int)
{
	for (volatile int i = 0; i < 20000; i = i + 1)
		continue;
}

int main(int, char **argv)
{
	plugin_path = argv[1];
	signal(SIGPROF, linger);
	const itimerval often = { { 0, 1000 }, { 0, 1000 } };
	setitimer(ITIMER_PROF, &often, nullptr);
	for (size_t i = 0; i < COUNT_OF(jobs); i++) {
		std::thread([i] {
			for (;; rounds[i]++) {
				jobs[i]();
				if (rounds[i] % 8 == 0)
					usleep(1000);
			}
		}).detach();
	}

	char byte;
	do {
		for (auto &count : rounds) {
			for (long before = count; count < before + 2;)
				usleep(200);
		}
		CHECK(write(STDOUT_FILENO, "ok\n", 3) == 3);
	} while (read(STDIN_FILENO, &byte, 1) == 1);
	_exit(0);
}
