#include "decoder/cli/run/child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* What the program must inherit as we did. */
struct signal_state {
	sigset_t mask;
	struct sigaction on_child;
};

/* All but those of job control, which must stop and continue us too. */
static sigset_t awaited_signals(void)
{
	sigset_t set;
	sigfillset(&set);
	sigdelset(&set, SIGTSTP);
	sigdelset(&set, SIGTTIN);
	sigdelset(&set, SIGTTOU);
	return set;
}

_Noreturn static void become_program(const char *path, const char *const *argv,
                                     const struct signal_state *inherited, int error_pipe)
{
	sigaction(SIGCHLD, &inherited->on_child, NULL);
	sigprocmask(SIG_SETMASK, &inherited->mask, NULL);
	execvp(path, (char *const *)argv);

	int error = errno;
	_exit(write(error_pipe, &error, sizeof(error)) == sizeof(error) ? 127 : 126);
}

static bool should_pass_on(const siginfo_t *info, pid_t child)
{
	if (info->si_signo == SIGCHLD || info->si_pid == child)
		return false;
	/* The terminal signals the whole group, but tells only a session's leader of a hangup. */
	bool is_from_terminal = info->si_code == SI_KERNEL && info->si_signo != SIGALRM;
	return !is_from_terminal || (info->si_signo == SIGHUP && getsid(0) == getpid());
}

static int wait_for(pid_t child, const sigset_t *awaited)
{
	int status = 0;
	while (waitpid(child, &status, WNOHANG) == 0) {
		siginfo_t info;
		if (sigwaitinfo(awaited, &info) > 0 && should_pass_on(&info, child))
			kill(child, info.si_signo);
	}
	return status;
}

bool hs_child_run(const char *path, const char *const *argv, struct hs_child_end *end)
{
	const sigset_t awaited = awaited_signals();
	struct signal_state inherited;
	sigprocmask(SIG_BLOCK, &awaited, &inherited.mask);
	sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL }, &inherited.on_child);

	int error_pipe[2];
	if (pipe2(error_pipe, O_CLOEXEC) != 0)
		return false;
	pid_t child = fork();
	if (child == 0)
		become_program(path, argv, &inherited, error_pipe[1]);

	int error = child < 0 ? errno : 0;
	close(error_pipe[1]);
	bool started = child > 0 && read(error_pipe[0], &error, sizeof(error)) <= 0;
	close(error_pipe[0]);

	int status = child > 0 ? wait_for(child, &awaited) : 0;
	*end = (struct hs_child_end){
		.pid = child,
		.signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0,
		.status = WIFEXITED(status) ? WEXITSTATUS(status) : 0,
	};
	errno = error;
	return started;
}

void hs_die_of_signal(int number)
{
	sigset_t set;
	sigemptyset(&set);
	sigaddset(&set, number);

	fflush(NULL);
	prctl(PR_SET_DUMPABLE, 0, 0, 0, 0);
	signal(number, SIG_DFL);
	sigprocmask(SIG_UNBLOCK, &set, NULL);
	raise(number);
	_exit(128 + number); /* A container's first process cannot be killed from inside. */
}
