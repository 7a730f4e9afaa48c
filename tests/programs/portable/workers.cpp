// Threads that churn, and that each lose one block. At exit two have been joined and two still run.
#include <atomic>
#include <cstdlib>
#include <future>
#include <map>
#include <stdexcept>
#include <string>
#include <thread>
#include <unistd.h>

static thread_local std::string *remembered;
static std::atomic<int> waiting;

__attribute__((noinline)) static void lose()
{
	char *volatile block = new char[1234];
	block = nullptr;
}

// Overwrites what the calls before it have left on the stack.
__attribute__((noinline)) static void wipe_stack()
{
	volatile char bytes[16384];
	for (volatile char &byte : bytes)
		byte = 0;
}

__attribute__((noinline)) static void churn()
{
	std::map<int, std::string> table;
	for (int i = 0; i < 20000; i++) {
		table[i % 100] = std::string(100 + i % 50, 'x');
		free(realloc(malloc(10), 500));
	}
	try {
		throw std::runtime_error("caught below");
	} catch (const std::exception &) {
	}
}

__attribute__((noinline)) static void work(bool stays)
{
	churn();
	lose();
	wipe_stack();
	if (!stays)
		return;
	// Only this thread's TLS and its stack lead to these.
	remembered = new std::string(777, 'r');
	char *volatile held = new char[888];
	for (waiting++; held;)
		pause();
}

int main()
{
	std::thread first(work, false), second(work, false);
	std::thread(work, true).detach();
	std::thread(work, true).detach();
	first.join();
	second.join();
	while (waiting < 2)
		usleep(1000);
}
