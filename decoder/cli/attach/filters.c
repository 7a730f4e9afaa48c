#include "decoder/cli/attach/filters.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/audit.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

#include "common/bpf.h"
#include "decoder/cli/attach/stop.h"

#define ADDRESS 0x7f0000000000

static const struct system_call {
	enum hs_filter_need need;
	const char *name;
	struct seccomp_data data;
} system_calls[] = {
#define ROW(need, name, ...)                                    \
	{                                                       \
		HS_NEEDS_##need, #name,                         \
		{                                               \
			SYS_##name, AUDIT_ARCH_X86_64, ADDRESS, \
			{                                       \
				__VA_ARGS__                     \
			}                                       \
		}                                               \
	}
	ROW(CALL, rt_sigprocmask, SIG_BLOCK, ADDRESS, 0, 8),
	ROW(CALL, rt_sigprocmask, SIG_SETMASK, ADDRESS, 0, 8),
	ROW(CALL, rt_sigpending, ADDRESS, 8),
	ROW(CALL, rt_sigaction, SIGTERM, 0, ADDRESS, 8),
	/* The kernel itself has a thread make this call after a stop. */
	ROW(CALL, restart_syscall, 0),
	ROW(CALL, futex, ADDRESS, 128, 2),
	ROW(DLOPEN, openat, (uint32_t)AT_FDCWD, ADDRESS, O_RDONLY | O_CLOEXEC),
	ROW(DLOPEN, read, 3, ADDRESS, 832),
	ROW(DLOPEN, mmap, 0, 4096, PROT_READ, MAP_PRIVATE | MAP_DENYWRITE, 3),
	ROW(DLOPEN, mmap, ADDRESS, 4096, PROT_READ | PROT_EXEC,
	    MAP_PRIVATE | MAP_FIXED | MAP_DENYWRITE, 3),
	ROW(DLOPEN, mmap, ADDRESS, 4096, PROT_READ | PROT_WRITE,
	    MAP_PRIVATE | MAP_FIXED | MAP_ANONYMOUS, UINT32_MAX),
	ROW(DLOPEN, mprotect, ADDRESS, 4096, PROT_READ),
	ROW(DLOPEN, munmap, ADDRESS, 4096),
	ROW(DLOPEN, close, 3),
	/* glibc's versions differ in which of these they use. */
	ROW(DLOPEN, fstat, 3, ADDRESS),
	ROW(DLOPEN, newfstatat, 3, ADDRESS, ADDRESS, AT_EMPTY_PATH),
	ROW(MEMFD, memfd_create, ADDRESS, MFD_CLOEXEC),
};

bool hs_filters_allow(const struct hs_tracee_filters *filters, enum hs_filter_need need,
                      struct hs_error *err)
{
	hs_vector_for_each(program, &filters->programs) {
		for (size_t i = 0; i < HS_COUNT_OF(system_calls); i++) {
			const struct system_call *call = &system_calls[i];
			uint32_t action = hs_bpf_run(program->filter, program->len, &call->data) &
			                  SECCOMP_RET_ACTION_FULL;
			/* dlopen survives an error, and tells of it. The stub does not. */
			if (call->need == need && action != SECCOMP_RET_ALLOW &&
			    action != SECCOMP_RET_LOG &&
			    (need == HS_NEEDS_CALL || action != SECCOMP_RET_ERRNO))
				return hs_fail(
					err,
					"Its seccomp filter forbids %s, which the tracer needs.\n"
					"Allow that call, or start it with 'heapscribe run' "
					"instead.",
					call->name);
		}
	}
	return true;
}

/* 0 if none has a filter. */
static pid_t find_most_confined(pid_t pid)
{
	pid_t found = 0;
	uint64_t most = 0;
	hs_thread_ids threads = hs_tracee_threads(pid);
	hs_vector_for_each(tid, &threads) {
		uint64_t mode = hs_proc_status_number(*tid, "Seccomp");
		uint64_t count = mode == SECCOMP_MODE_STRICT ? UINT64_MAX
		                 : mode ? 1 + hs_proc_status_number(*tid, "Seccomp_filters")
		                        : 0;
		if (count > most) {
			most = count;
			found = *tid;
		}
	}
	hs_vector_free(&threads);
	return found;
}

/* Returns false if the kernel does not tell. */
static bool fetch(struct hs_tracee_filters *filters, pid_t tid)
{
	for (;;) {
		struct sock_filter *program = hs_alloc(BPF_MAXINSNS, sizeof(*program));
		long length =
			ptrace(PTRACE_SECCOMP_GET_FILTER, tid, filters->programs.count, program);
		if (length < 0) {
			bool is_last = errno == ENOENT;
			free(program);
			return is_last;
		}
		hs_vector_push(&filters->programs, { (unsigned short)length, program });
	}
}

/* As within one container. The library keeps to calls that such a filter allows. */
static bool has_our_own_filters(pid_t tid)
{
	uint64_t count = hs_proc_status_number(tid, "Seccomp_filters");
	hs_auto_free char *theirs = hs_proc_text(tid, "cgroup", NULL);
	hs_auto_free char *ours = hs_proc_text(getpid(), "cgroup", NULL);
	return count && count == hs_proc_status_number(getpid(), "Seccomp_filters") &&
	       strcmp(theirs, ours) == 0;
}

bool hs_filters_read(struct hs_tracee_filters *filters, const struct hs_tracee *tracee,
                     bool trusts_unread, struct hs_error *err)
{
	struct hs_stopped_thread thread = { .tid = find_most_confined(tracee->pid) };
	if (!thread.tid)
		return true;
	if (hs_proc_status_number(thread.tid, "Seccomp") == SECCOMP_MODE_STRICT)
		return hs_fail(
			err,
			"It runs under strict seccomp, which forbids all that the tracer does.");
	if (!hs_thread_stop(tracee->pid, &thread, err))
		return false;
	bool is_read = fetch(filters, thread.tid);
	hs_thread_resume(&thread);

	return is_read || trusts_unread || has_our_own_filters(thread.tid) ||
	       hs_fail(err,
	               "It has a seccomp filter, which might kill it for the tracer's system "
	               "calls.\n"
	               "Reading the filter takes CAP_SYS_ADMIN, so run this command as root on the "
	               "host.\nIf you know the filter to be harmless, give --trust-seccomp.");
}

void hs_filters_free(struct hs_tracee_filters *filters)
{
	hs_vector_for_each(program, &filters->programs)
		free(program->filter);
	hs_vector_free(&filters->programs);
}

bool hs_filters_to_text(const struct hs_tracee_filters *filters, char *text, size_t capacity)
{
	const char *end = text + capacity;
	*text = '\0';
	hs_vector_for_each(program, &filters->programs) {
		size_t size = program->len * sizeof(*program->filter);
		if (2 * size + sizeof(",") > (size_t)(end - text))
			return false;
		for (size_t i = 0; i < size; i++)
			text += snprintf(text, sizeof("ff"), "%02x",
			                 ((const uint8_t *)program->filter)[i]);
		text = stpcpy(text, ",");
	}
	return true;
}
