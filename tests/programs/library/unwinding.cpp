// Leaves C++ frames by force. Each destructor prints, so a skipped one shows.
#include <mutex>
#include <semaphore.h>
#include <stdexcept>

#include "guest.h"

ALLOCATING_FUNCTION(in_destructor)
ALLOCATING_FUNCTION(with_cancel_pending)

struct Guard {
	const char *name;
	~Guard()
	{
		in_destructor(1);
		printf("%s destroyed\n", name);
	}
};

static sem_t ready;

NOINLINE static void inner(void (*leave)())
{
	Guard guard{ "inner" };
	leave();
}

static void *outer(void *leave)
{
	thread_local Guard local{ "thread-local" };
	Guard guard{ "outer" };
	inner(reinterpret_cast<void (*)()>(leave));
	return nullptr;
}

static pthread_t start_leaving(void (*leave)())
{
	return start_thread(outer, reinterpret_cast<void *>(leave), 0);
}

extern "C" void by_cancel()
{
	sem_init(&ready, 0, 0);
	pthread_t thread = start_leaving([] {
		sem_post(&ready);
		pause();
	});
	CHECK(sem_wait(&ready) == 0 && pthread_cancel(thread) == 0);
	CHECK(join_thread(thread) == PTHREAD_CANCELED);
}

// malloc is no cancellation point, whatever the tracer has to read or write inside it.
extern "C" void by_pending_cancel()
{
	static bool survived;
	pthread_t thread = start_leaving([] {
		pthread_cancel(pthread_self());
		with_cancel_pending(MANY);
		survived = true;
		pthread_testcancel();
	});
	CHECK(join_thread(thread) == PTHREAD_CANCELED && survived);
}

extern "C" void by_thread_exit()
{
	CHECK(join_thread(start_leaving([] { pthread_exit(&ready); })) == &ready);
}

extern "C" void by_throw_through_once()
{
	static std::once_flag once;
	void (*leave)() = [] { std::call_once(once, [] { throw std::runtime_error("thrown"); }); };
	try {
		outer(reinterpret_cast<void *>(leave));
	} catch (const std::runtime_error &error) {
		puts(error.what());
	}
}

SCENARIO_MAIN(SCENARIO(by_cancel), SCENARIO(by_pending_cancel), SCENARIO(by_thread_exit),
              SCENARIO(by_throw_through_once))
