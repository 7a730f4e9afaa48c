/* dangling: prints a pointer to a session that a timeout has dropped, and then crashes. */
#include <csignal>
#include <map>
#include <memory>
#include <string>

#include "../library/guest.h"

struct Session {
	char name[104];
};

static std::map<int, std::unique_ptr<Session>> sessions;

NOINLINE Session *open_session(int id)
{
	return (sessions[id] = std::make_unique<Session>()).get();
}

NOINLINE void drop(int id)
{
	sessions.erase(id);
}

NOINLINE void on_timeout(int id)
{
	drop(id);
}

NOINLINE void on_close(int id)
{
	drop(id);
}

ALLOCATING_FUNCTION(work)

int main(int argc, char **argv)
{
	Session *remembered = open_session(0);
	for (int id = 1; id < 1000; id++)
		open_session(id);
	work(argc > 1 ? atol(argv[1]) : 0);

	on_timeout(0);
	for (int id = 2; id < 1000; id += 2)
		on_close(id);
	printf("%p\n", static_cast<void *>(remembered));
	fflush(stdout);
	raise(SIGSEGV);
}
