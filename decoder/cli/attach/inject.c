#include "decoder/cli/attach/inject.h"

#include <cpuid.h>
#include <errno.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

#include "decoder/base/clock.h"

enum {
	PAGE_BYTES = 4096,
	RED_ZONE_BYTES = 128,
	SYSCALL_BYTES = 2,
	XSAVE_ALIGNMENT = 64,
	DIRECTION_FLAG = 0x400,
	/* glibc's setuid waits for every thread to take this, and holds a lock that dlopen needs.
	 */
	SETXID_SIGNAL = 33,
	POLL_US = 50,
	EARLIER_PATIENCE_US = 1000 * 1000,
	PATIENCE_US = 30 * 1000 * 1000,
};

/* It lies below the red zone. The stub knows these offsets. */
struct frame {
	uint64_t blocked_signals; /* 0 */
	uint64_t own_mask;        /* 8 */
	uint64_t errno_location;  /* 16 */
	uint64_t mailbox;         /* 24 */
	uint64_t token;           /* 32 */
	/* A handler with one of these flags does not end the wait. */
	uint64_t restarting_flags;                                                        /* 40 */
	uint64_t interrupted_rax;                                                         /* 48 */
	uint64_t interrupted_rip;                                                         /* 56 */
	uint64_t pending_signals;                                                         /* 64 */
	uint64_t action[4];                                                               /* 72 */
	struct hs_injected_call calls[HS_MAX_INJECTED_CALLS + 1];                         /* 104 */
	uint64_t rax, rbx, rcx, rdx, rsi, rdi, rbp, r8, r9, r10, r11, r12, r13, r14, r15; /* 232 */
	uint64_t flags;
	uint64_t rip; /* 360 */
};

_Static_assert(offsetof(struct frame, rax) == 232 && offsetof(struct frame, rip) == 360,
               "the stub knows the offsets");

/* The stack does not outlast the calls, so their results go here. */
struct mailbox {
	uint64_t started;
	uint64_t finished; /* The same token, once the results are there. */
	uint64_t results[HS_MAX_INJECTED_CALLS];
};

/*
 * It starts with the frame in rbx, and the stack pointer at room for the processor's state.
 *
 * Signals are blocked meanwhile. One that comes would have ended the wait that the thread was in,
 * so the stub looks at the pending ones, and returns EINTR as the kernel would have.
 */
__asm__(".pushsection .rodata\n"
        "stub_start:\n"
        "xorl %edi, %edi\n movq %rbx, %rsi\n xorl %edx, %edx\n"
        "pushq $8\n popq %r10\n pushq $14\n popq %rax\n syscall\n" /* sigprocmask(SIG_BLOCK) */
        "movl $0x800ff, %eax\n xsave64 (%rsp)\n" /* All but AMX, which no call here uses. */
        "call *16(%rbx)\n movq %rax, %r12\n movl (%rax), %r13d\n"
        "leaq 104(%rbx), %rbp\n movq 24(%rbx), %r14\n leaq 16(%r14), %r15\n"
        "1: movq 8(%rbp), %rdi\n movq 16(%rbp), %rsi\n movq 24(%rbp), %rdx\n"
        "xorl %eax, %eax\n call *(%rbp)\n"
        "movq %rax, (%r15)\n addq $8, %r15\n addq $32, %rbp\n cmpq $0, (%rbp)\n jne 1b\n"
        "movl %r13d, (%r12)\n movq 32(%rbx), %rax\n movq %rax, 8(%r14)\n"
        "movl $0x800ff, %eax\n xorl %edx, %edx\n xrstor64 (%rsp)\n"

        "leaq 64(%rbx), %rdi\n pushq $8\n popq %rsi\n movq %rsi, %r10\n"
        "pushq $127\n popq %rax\n syscall\n" /* sigpending */
        "movq 8(%rbx), %rbp\n notq %rbp\n andq 64(%rbx), %rbp\n"
        "2: bsfq %rbp, %rdi\n jz 3f\n btrq %rdi, %rbp\n incl %edi\n"
        "xorl %esi, %esi\n leaq 72(%rbx), %rdx\n pushq $13\n popq %rax\n syscall\n" /* sigaction */
        "cmpq $1, 72(%rbx)\n jbe 2b\n" /* SIG_DFL and SIG_IGN. */
        "movq 80(%rbx), %rax\n testq %rax, 40(%rbx)\n jnz 2b\n"
        "pushq 48(%rbx)\n popq 232(%rbx)\n pushq 56(%rbx)\n popq 360(%rbx)\n"
        "3: pushq $2\n popq %rdi\n leaq 8(%rbx), %rsi\n xorl %edx, %edx\n"
        "pushq $14\n popq %rax\n syscall\n" /* sigprocmask(SIG_SETMASK) */

        "leaq 232(%rbx), %rsp\n"
        ".irp register, rax,rbx,rcx,rdx,rsi,rdi,rbp,r8,r9,r10,r11,r12,r13,r14,r15\n"
        "popq %\\register\n .endr\n"
        "popfq\n ret $128\n"
        "stub_end:\n"
        ".popsection\n");

extern const uint8_t stub_start[] __attribute__((visibility("hidden")));
extern const uint8_t stub_end[] __attribute__((visibility("hidden")));

static bool overlaps_segment(const struct hs_tracee_module *module, uint64_t start, uint64_t end)
{
	hs_vector_for_each(header, &module->headers) {
		if (header->p_type == PT_LOAD && header->p_vaddr < end &&
		    header->p_vaddr + header->p_memsz > start)
			return true;
	}
	return false;
}

/* The unused end of a segment's last page. Every command finds the same one. 0 if there is none. */
static uint64_t find_slack(const struct hs_tracee *tracee, uint32_t flag, size_t size)
{
	size = hs_align_up(size, sizeof(uint64_t));
	for (size_t i = tracee->first_modules.count; i-- > 0;) {
		const struct hs_tracee_module *module = tracee->first_modules.items[i];
		/* The loader allocates from the end of its own data. */
		if (flag == PF_W && module == tracee->loader)
			continue;
		hs_vector_for_each(header, &module->headers) {
			uint64_t end = hs_align_up(header->p_vaddr + header->p_memsz, PAGE_BYTES);
			const struct hs_tracee_area *area =
				hs_tracee_area_at(tracee, module->bias + end - size);
			if (header->p_type == PT_LOAD && header->p_flags & flag && area &&
			    (flag == PF_W ? area->is_writable : area->is_executable) &&
			    !overlaps_segment(module, end - size, end))
				return module->bias + end - size;
		}
	}
	return 0;
}

/* Says whether the latest calls have finished. */
static bool await_calls(const struct hs_tracee *tracee, uint64_t address, struct mailbox *mailbox,
                        uint64_t patience_us)
{
	const uint64_t start_us = hs_clock_us(CLOCK_MONOTONIC);
	while (hs_tracee_read(tracee, address, mailbox, sizeof(*mailbox))) {
		/* A copy may have taken the results from before the token. */
		if (mailbox->finished == mailbox->started)
			return hs_tracee_read(tracee, address, mailbox, sizeof(*mailbox));
		uint64_t waited_us = hs_clock_us(CLOCK_MONOTONIC) - start_us;
		if (waited_us > patience_us)
			break;
		usleep((useconds_t)(POLL_US + waited_us / 64));
	}
	return false;
}

void hs_injection_await_earlier(const struct hs_tracee *tracee)
{
	struct mailbox mailbox;
	await_calls(tracee, find_slack(tracee, PF_W, sizeof(mailbox)), &mailbox,
	            EARLIER_PATIENCE_US);
}

static uint64_t signal_bit(int signal)
{
	return (uint64_t)1 << (signal - 1);
}

/* A fault must still reach its handler, or it would kill. */
static uint64_t signals_to_block(void)
{
	return ~(signal_bit(SIGSEGV) | signal_bit(SIGBUS) | signal_bit(SIGILL) |
	         signal_bit(SIGFPE) | signal_bit(SIGTRAP) | signal_bit(SIGSYS) |
	         signal_bit(SETXID_SIGNAL));
}

/* Where the thread is to go on. Making a sleep's call again would sleep the whole time again. */
static struct frame frame_for(const struct hs_stopped_thread *thread)
{
	const struct user_regs_struct *in = &thread->registers;
	struct frame frame = {
		.blocked_signals = signals_to_block(),
		.interrupted_rax = in->rax,
		.interrupted_rip = in->rip,
		.rax = in->rax,
		.rbx = in->rbx,
		.rcx = in->rcx,
		.rdx = in->rdx,
		.rsi = in->rsi,
		.rdi = in->rdi,
		.rbp = in->rbp,
		.r8 = in->r8,
		.r9 = in->r9,
		.r10 = in->r10,
		.r11 = in->r11,
		.r12 = in->r12,
		.r13 = in->r13,
		.r14 = in->r14,
		.r15 = in->r15,
		.flags = in->eflags,
		.rip = in->rip,
	};
	if (hs_thread_is_waiting(thread)) {
		int64_t restart = (int64_t)in->rax;
		frame.rip -= SYSCALL_BYTES;
		frame.rax =
			restart == HS_RESTART_WITH_REMAINDER ? SYS_restart_syscall : in->orig_rax;
		frame.interrupted_rax = (uint64_t)(int64_t)-EINTR;
		frame.restarting_flags =
			restart == HS_RESTART_UNLESS_HANDLER_FORBIDS ? SA_RESTART : 0;
	}
	return frame;
}

/* For all that the kernel has enabled. 0 if the processor has no xsave. */
static size_t xsave_bytes(void)
{
	unsigned a, b, c, d;
	if (!__get_cpuid(1, &a, &b, &c, &d) || !(c & bit_OSXSAVE))
		return 0;
	return __get_cpuid_count(0xd, 0, &a, &b, &c, &d) ? b : 0;
}

struct places {
	uint64_t stub;
	uint64_t mailbox;
	uint64_t errno_location;
	size_t xsave_bytes;
};

/* From the red zone downwards: the frame, the text, and the processor's state, which is zeroed. */
static bool write_stack(const struct hs_tracee *tracee, struct frame *frame,
                        const struct hs_injection *injection, size_t state_bytes,
                        struct user_regs_struct *registers)
{
	size_t text_bytes = injection->text ? strlen(injection->text) + 1 : 0;
	uint64_t top = registers->rsp - RED_ZONE_BYTES;
	uint64_t frame_at = top - sizeof(*frame), text_at = frame_at - text_bytes;
	uint64_t bottom = hs_align_down(text_at - state_bytes, XSAVE_ALIGNMENT);
	hs_auto_free char *bytes = hs_alloc(top - bottom, 1);

	memcpy(frame->calls, injection->calls, sizeof(injection->calls));
	if (injection->text) {
		frame->calls[0].arguments[injection->text_at] = text_at;
		memcpy(bytes + (text_at - bottom), injection->text, text_bytes);
	}
	memcpy(bytes + (frame_at - bottom), frame, sizeof(*frame));
	registers->rbx = frame_at;
	registers->rsp = bottom;
	return hs_tracee_write(tracee, bottom, bytes, top - bottom);
}

static bool send_into_stub(const struct hs_tracee *tracee, const struct hs_stopped_thread *thread,
                           const struct places *places, const struct hs_injection *injection)
{
	struct frame frame = frame_for(thread);
	frame.errno_location = places->errno_location;
	frame.mailbox = places->mailbox;
	frame.token = hs_mix(hs_clock_us(CLOCK_MONOTONIC));
	struct user_regs_struct registers = thread->registers;
	registers.rip = places->stub;
	registers.orig_rax = UINT64_MAX;
	registers.eflags &= ~(uint64_t)DIRECTION_FLAG;

	if (ptrace(PTRACE_GETSIGMASK, thread->tid, sizeof(frame.own_mask), &frame.own_mask) != 0 ||
	    !hs_tracee_write(tracee, places->stub, stub_start, (size_t)(stub_end - stub_start)) ||
	    !write_stack(tracee, &frame, injection, places->xsave_bytes, &registers) ||
	    !hs_tracee_write(tracee, places->mailbox, &frame.token, sizeof(frame.token)) ||
	    ptrace(PTRACE_SETREGS, thread->tid, 0, &registers) != 0)
		return false;

	/* A signal that came during the stop would be handled before the stub's first instruction.
	 */
	uint64_t mask = frame.own_mask | frame.blocked_signals;
	ptrace(PTRACE_SETSIGMASK, thread->tid, sizeof(mask), &mask);
	return true;
}

static bool find_places(const struct hs_tracee *tracee, struct places *places, struct hs_error *err)
{
	*places = (struct places){
		.stub = find_slack(tracee, PF_X, (size_t)(stub_end - stub_start)),
		.mailbox = find_slack(tracee, PF_W, sizeof(struct mailbox)),
		.errno_location = hs_tracee_symbol(tracee, tracee->libc, "__errno_location").start,
		.xsave_bytes = xsave_bytes(),
	};
	if (!places->errno_location)
		return hs_tracee_fail_as_gone(tracee, err);
	if (!places->xsave_bytes)
		return hs_fail(err,
		               "This processor lacks xsave, so a thread's state cannot be kept.");
	if (!places->stub || !places->mailbox)
		return hs_fail(err, "None of its modules has room for a few bytes of ours.\n"
		                    "Start it with 'heapscribe run' instead.");
	hs_auto_free char *status = hs_proc_text(tracee->live_thread, "status", NULL);
	return !strstr(status, "\nx86_Thread_features:\tshstk") ||
	       hs_fail(err,
	               "It has a shadow stack, which would not let a thread return from our call.\n"
	               "Start it with 'heapscribe run' instead.");
}

bool hs_inject(struct hs_safety *safety, struct hs_injection *injection, struct hs_error *err)
{
	const struct hs_tracee *tracee = safety->tracee;
	struct places places;
	struct hs_stopped_thread thread;
	uint64_t since_us;
	if (!find_places(tracee, &places, err) ||
	    !hs_stop_at_safe_moment(safety, injection->will_load, &thread, &since_us, err))
		return false;
	bool is_sent = send_into_stub(tracee, &thread, &places, injection);
	int error = errno;
	hs_thread_resume(&thread);

	struct mailbox mailbox;
	bool has_finished = is_sent && await_calls(tracee, places.mailbox, &mailbox, PATIENCE_US);
	if (!has_finished && !hs_tracee_read(tracee, places.mailbox, &mailbox, sizeof(mailbox)))
		return hs_tracee_fail_as_gone(tracee, err);
	if (!is_sent)
		return hs_fail(err, "Its memory cannot be written: %s.", strerror(error));
	if (!has_finished)
		return hs_fail(err,
		               "Its thread %d has not come back from the tracer's call.\n"
		               "It may be stopped, or wait for a lock.",
		               thread.tid);
	injection->pause_us = hs_clock_us(CLOCK_MONOTONIC) - since_us;
	memcpy(injection->results, mailbox.results, sizeof(mailbox.results));
	return true;
}
