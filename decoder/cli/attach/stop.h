/*
 * decoder/cli/attach/stop.h: stopping another process's threads for a moment, with ptrace.
 *
 * If the command dies, the kernel lets them go on, and delivers any signal that they had met.
 * SIGCHLD must be blocked.
 */
#pragma once

#include <sys/user.h>

#include "decoder/cli/attach/tracee.h"

/* What the kernel leaves in rax of a system call that a stop has interrupted. */
enum hs_restart {
	HS_RESTART_UNLESS_HANDLER_FORBIDS = -512, /* ERESTARTSYS */
	HS_RESTART_ALWAYS = -513,                 /* ERESTARTNOINTR */
	HS_RESTART_UNLESS_HANDLED = -514,         /* ERESTARTNOHAND */
	HS_RESTART_WITH_REMAINDER = -516,         /* ERESTART_RESTARTBLOCK */
};

struct hs_stopped_thread {
	pid_t tid;
	bool is_stopped;   /* False if it has ended instead. */
	bool is_suspended; /* By SIGSTOP or its kin, and it stays so. */
	int signal;        /* One that it was about to handle, and will. */
	struct user_regs_struct registers;
};

typedef HS_VECTOR(struct hs_stopped_thread) hs_stopped_threads;

/* Resume it afterwards, whatever these return. */
bool hs_thread_stop(pid_t pid, struct hs_stopped_thread *thread, struct hs_error *err);
void hs_thread_resume(struct hs_stopped_thread *thread);

/* The same for all threads, also those that start meanwhile. */
bool hs_threads_stop(pid_t pid, hs_stopped_threads *threads, struct hs_error *err);
void hs_threads_resume(hs_stopped_threads *threads);

/* Whether the stop has found it waiting in a system call. */
bool hs_thread_is_waiting(const struct hs_stopped_thread *thread);
