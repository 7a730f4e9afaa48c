/* Prints what a program can see of its own state, at its start and after each kind of work. */
#include <dlfcn.h>
#include <fcntl.h>
#include <fenv.h>
#include <locale.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/single_threaded.h>
#include <sys/stat.h>

#include "guest.h"

static void print_status_lines(void)
{
	static const char *const names[] = { "Threads:", "SigPnd:", "ShdPnd:", "SigBlk:",
		                             "SigIgn:",  "SigCgt:", "Umask:",  "Name:" };
	char line[256];
	FILE *status = fopen("/proc/thread-self/status", "r");
	CHECK(status);
	while (fgets(line, sizeof line, status)) {
		for (size_t i = 0; i < COUNT_OF(names); i++) {
			if (strncmp(line, names[i], strlen(names[i])) == 0)
				fputs(line, stdout);
		}
	}
	fclose(status);
}

static void print_state(const char *when)
{
	int found_errno = errno;
	const char *loader_error = dlerror();
	printf("%s: errno %d, dlerror %s, single-threaded %d, locale %s, float flags %d\n", when,
	       found_errno, loader_error ? loader_error : "none", __libc_single_threaded,
	       setlocale(LC_ALL, NULL), fetestexcept(FE_ALL_EXCEPT));

	int descriptors[100];
	for (size_t i = 0; i < COUNT_OF(descriptors); i++)
		printf("%d ", descriptors[i] = dup(STDOUT_FILENO));
	for (size_t i = 0; i < COUNT_OF(descriptors); i++)
		close(descriptors[i]);

	stack_t alternate;
	CHECK(sigaltstack(NULL, &alternate) == 0);
	printf("\nalternate stack flags %d, children %d\n", alternate.ss_flags,
	       waitpid(-1, NULL, WNOHANG));
	print_status_lines();
	fflush(stdout);
}

/* The first call, and those that fill a buffer, take the tracer's slow paths. */
NOINLINE void *work_keeping_errno(void *unused)
{
	for (int i = 0; i < MANY; i++) {
		errno = i % 2 ? EINTR : 0;
		free(realloc(malloc(1 + i % 100), 1 + i % 900));
		if (i % 1000 == 0)
			munmap(mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
			       4096);
		CHECK(errno == (i % 2 ? EINTR : 0));
	}
	return unused;
}

static void *work_in_thread(void *unused)
{
	work_keeping_errno(NULL);
	print_state("in a thread");
	return unused;
}

int main(void)
{
	print_state("at the start");

	sigset_t blocked;
	sigemptyset(&blocked);
	sigaddset(&blocked, SIGUSR1);
	sigaddset(&blocked, SIGPIPE);
	CHECK(sigprocmask(SIG_BLOCK, &blocked, NULL) == 0 && raise(SIGPIPE) == 0);
	CHECK(!dlopen("libnonexistent.so", RTLD_NOW));
	work_keeping_errno(NULL);
	print_state("after allocating");

	pid_t child = fork();
	if (child == 0) {
		work_keeping_errno(NULL);
		print_state("in a child");
		_exit(0);
	}
	await_success(child);
	join_thread(start_thread(work_in_thread, NULL, 0));
	return 42;
}
