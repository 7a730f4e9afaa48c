/* Processes in the states that attaching must leave unharmed, or refuse. Each first says "ok". */
#include <dlfcn.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <signal.h>
#include <stddef.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <time.h>

#include "../library/guest.h"

ALLOCATING_FUNCTION(work)
ALLOCATING_FUNCTION(in_child)

static void say_ok(void)
{
	CHECK(write(STDOUT_FILENO, "ok\n", 3) == 3);
}

static int await_line(void)
{
	char byte;
	say_ok();
	ssize_t got = read(STDIN_FILENO, &byte, 1);
	CHECK(got >= 0);
	return (int)got;
}

static int is(const char *name)
{
	return strcmp(scenario_arguments[0], name) == 0;
}

/* waits CALL: only SIGUSR1 may end the call, and its handler must have run by then. */
static volatile sig_atomic_t signals;

static void count_signal(int number)
{
	(void)number;
	signals++;
}

static long wait_in_call(void)
{
	struct timespec long_time = { 1000, 0 };
	sigset_t none, never_sent;
	int pair[2];
	sigemptyset(&none);
	sigemptyset(&never_sent);
	sigaddset(&never_sent, SIGWINCH);
	CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0);
	setsockopt(pair[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){ 1000, 0 },
	           sizeof(struct timeval));

	say_ok();
	if (is("nanosleep"))
		return nanosleep(&long_time, NULL);
	if (is("poll"))
		return poll(NULL, 0, 1000000);
	if (is("pselect"))
		return pselect(0, NULL, NULL, NULL, &long_time, &none);
	if (is("epoll_wait"))
		return epoll_wait(epoll_create1(0), &(struct epoll_event){ 0 }, 1, 1000000);
	if (is("sigtimedwait"))
		return sigtimedwait(&never_sent, NULL, &long_time);
	if (is("sigsuspend"))
		return sigsuspend(&none);
	CHECK(is("recv"));
	return recv(pair[0], &none, 1, 0);
}

static void waits(void)
{
	sigset_t mask;
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = count_signal }, NULL);
	CHECK(wait_in_call() == -1 && errno == EINTR && signals == 1);
	CHECK(sigprocmask(SIG_BLOCK, NULL, &mask) == 0 && sigisemptyset(&mask));
}

static void sleeps(void)
{
	say_ok();
	CHECK(nanosleep(&(struct timespec){ 1, 0 }, NULL) == 0);
}

/* Real-time signals queue, so it must count exactly as many as were sent. */
static void counts_signals(void)
{
	signal(SIGRTMIN, count_signal);
	while (await_line())
		continue;
	printf("%d\n", signals);
}

static void stay(int number)
{
	(void)number;
	await_line();
}

static void stays_in_handler(void)
{
	signal(SIGUSR1, stay);
	raise(SIGUSR1);
}

static void works(void)
{
	while (await_line())
		work(100);
}

static void is_debugged(void)
{
	CHECK(ptrace(PTRACE_TRACEME, 0, 0, 0) == 0);
	works();
}

/* filtered NUMBER: that system call is fatal. */
static void filtered(void)
{
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, atoi(scenario_arguments[0]), 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	const struct sock_fprog program = { COUNT_OF(filter), filter };
	CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
	CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0);
	works();
}

/* confined FOLDER: as nobody, in that empty root. */
static void confined(void)
{
	CHECK(chroot(scenario_arguments[0]) == 0 && chdir("/") == 0);
	CHECK(setgid(65534) == 0 && setuid(65534) == 0);
	works();
}

static void forks(void)
{
	await_line();
	pid_t child = fork();
	if (child == 0) {
		in_child(70);
		await_line();
		in_child(5);
		exit(0);
	}
	await_success(child);
	work(30);
}

static void spawns_and_execs(void)
{
	await_line();
	CHECK(system("exit 0") == 0);
	work(30);
	execlp("env", "env", (char *)NULL);
	CHECK(!"exec failed");
}

static void closes_everything(void)
{
	await_line();
	for (int fd = 3; fd < 1100; fd++)
		close(fd);
#if __GLIBC_PREREQ(2, 34)
	closefrom(3);
#endif
	CHECK(open("/dev/null", O_RDONLY) == 3);
	work(MANY);
}

NOINLINE void *map_pages(void)
{
	return mmap(NULL, 1 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static void maps(void)
{
	await_line();
	CHECK(map_pages() != MAP_FAILED && malloc(10 << 20));
}

/* swaps_plugins PLUGIN...: loads each in turn, and calls it when a line comes. */
static void swaps_plugins(void)
{
	for (char **path = scenario_arguments; *path; path++) {
		void *plugin = dlopen(*path, RTLD_NOW);
		CHECK(plugin);
		await_line();
		((void *(*)(size_t))dlsym(plugin, "plugin_allocate"))(100);
		await_line();
		CHECK(dlclose(plugin) == 0);
	}
}

static void spikes(void)
{
	while (await_line())
		free(memset(malloc(64 << 20), 1, 64 << 20));
}

static void *work_in_thread(void *unused)
{
	work(100);
	return unused;
}

static void starts_threads(void)
{
	await_line();
	for (int i = 0; i < 50; i++)
		join_thread(start_thread(work_in_thread, NULL, 0));
}

static void *serve_alone(void *unused)
{
	works();
	return unused;
}

static void loses_first_thread(void)
{
	start_thread(serve_alone, NULL, 0);
	pthread_exit(NULL);
}

SCENARIO_MAIN(SCENARIO(waits), SCENARIO(sleeps), SCENARIO(counts_signals),
              SCENARIO(stays_in_handler), SCENARIO(works), SCENARIO(is_debugged),
              SCENARIO(filtered), SCENARIO(confined), SCENARIO(forks), SCENARIO(spawns_and_execs),
              SCENARIO(closes_everything), SCENARIO(maps), SCENARIO(swaps_plugins),
              SCENARIO(spikes), SCENARIO(starts_threads), SCENARIO(loses_first_thread))
