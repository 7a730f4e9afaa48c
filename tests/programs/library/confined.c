/* confined PROGRAM ARGUMENT...: runs it under a seccomp filter that kills at any other call. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "guest.h"

/* All are in systemd's @system-service. Look there before adding one. */
static const unsigned allowed[] = {
	/* The library's. */
	SYS_brk,
	SYS_clock_gettime,
	SYS_close,
	SYS_close_range,
	SYS_execveat,
	SYS_exit_group,
	SYS_fchmod,
	SYS_fcntl,
	SYS_fstat,
	SYS_ftruncate,
	SYS_futex,
	SYS_getcwd,
	SYS_getdents64,
	SYS_geteuid,
	SYS_getpid,
	SYS_getppid,
	SYS_getrandom,
	SYS_getrusage,
	SYS_gettid,
	SYS_madvise,
	SYS_memfd_create,
	SYS_mmap,
	SYS_mprotect,
	SYS_mremap,
	SYS_munmap,
	SYS_nanosleep,
	SYS_newfstatat,
	SYS_openat,
	SYS_ppoll,
	SYS_prctl,
	SYS_pread64,
	SYS_prlimit64,
	SYS_process_vm_readv,
	SYS_pwritev,
	SYS_read,
	SYS_readlinkat,
	SYS_rt_sigaction,
	SYS_rt_sigpending,
	SYS_rt_sigprocmask,
	SYS_rt_sigreturn,
	SYS_rt_sigtimedwait,
	SYS_rt_tgsigqueueinfo,
	SYS_sigaltstack,
	SYS_sysinfo,
	SYS_tgkill,
	SYS_timer_create,
	SYS_timer_delete,
	SYS_timer_settime,
	SYS_uname,
	SYS_writev,
	/* The loader's and the test program's. */
	SYS_clone,
	SYS_clone3,
	SYS_execve,
	SYS_exit,
	SYS_faccessat,
	SYS_rseq,
	SYS_set_robust_list,
	SYS_set_tid_address,
	SYS_wait4,
	SYS_write,
#ifdef __x86_64__
	SYS_access,
	SYS_arch_prctl,
#endif
};

int main(int argc, char **argv)
{
	struct sock_filter code[COUNT_OF(allowed) + 3];
	struct sock_filter *next = code;
	*next++ = (struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS,
	                                       offsetof(struct seccomp_data, nr));
	for (size_t i = 0; i < COUNT_OF(allowed); i++)
		*next++ = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, allowed[i],
		                                       COUNT_OF(allowed) - i, 0);
	*next++ = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS);
	*next++ = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);

	CHECK(argc > 1 && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
	CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
	            &(struct sock_fprog){ COUNT_OF(code), code }) == 0);
	execv(argv[1], argv + 1);
	return 127;
}
