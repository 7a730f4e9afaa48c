/* preload/snapshot/arch_x86_64.h: what snapshots know about x86-64, and about glibc on it. */
#pragma once

#include <signal.h>
#include <string.h>
#include <ucontext.h>

#include "preload/base/arch.h"
#include "preload/base/glibc_threads.h"
#include "preload/base/seccomp.h"

enum {
	HS_RED_ZONE_BYTES = 128
};

/* A thread's descriptor begins at its thread pointer, and its static TLS ends there. */
static inline struct hs_address_range hs_thread_storage(uint64_t descriptor,
                                                        const struct hs_thread_layout *layout)
{
	size_t size = HS_MAX(layout->static_tls_bytes, layout->descriptor_bytes);
	return (struct hs_address_range){ descriptor + layout->descriptor_bytes - size, size };
}

/* Where in a descriptor the address of the thread's table of TLS is. */
static inline size_t hs_dtv_offset(const struct hs_thread_layout *layout)
{
	(void)layout;
	return sizeof(void *);
}

/* Unwinders know a signal frame by these very bytes. */
#define HS_SIGNAL_RETURN_CODE "movq $15, %rax\nsyscall\n"

static inline void hs_context_registers(const ucontext_t *context,
                                        uint64_t registers[HS_REGISTER_COUNT])
{
	static const uint8_t by_dwarf_number[HS_REGISTER_COUNT] = {
		REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
		REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP,
	};
	for (int i = 0; i < HS_REGISTER_COUNT; i++)
		registers[i] = (uint64_t)context->uc_mcontext.gregs[by_dwarf_number[i]];
}

/* The syscall instruction leaves its return address in rcx. A restart goes back by its length. */
static inline bool hs_context_is_in_system_call(const ucontext_t *context)
{
	const greg_t *registers = context->uc_mcontext.gregs;
	return registers[REG_RCX] == registers[REG_RIP] ||
	       registers[REG_RCX] == registers[REG_RIP] + 2;
}

static inline struct hs_address_range hs_context_vector_registers(const ucontext_t *context)
{
	const struct _libc_fpstate *state = context->uc_mcontext.fpregs;
	if (!state)
		return (struct hs_address_range){ 0 };
	const struct _fpx_sw_bytes *extension = (const struct _fpx_sw_bytes *)(state + 1) - 1;
	bool is_extended = extension->magic1 == FP_XSTATE_MAGIC1;
	return (struct hs_address_range){ (uintptr_t)state,
		                          is_extended ? extension->xstate_size : sizeof(*state) };
}

/* The rest is for sleep.c. */

enum {
	HS_SYSCALL_BYTES = 2,
	HS_SYSCALL_CODE = 0x050f,
};

/* The kernel's figure counts the tiles of AMX, which it saves only for a process that has asked. */
static inline uint64_t hs_signal_frame_bytes(uint64_t most_bytes)
{
	enum {
		GET_PERMITTED_STATES = 0x1022,
		TILE_STATE = 18,
		TILE_BYTES = 8192
	};
	uint64_t states;
	bool lacks_tiles = most_bytes > TILE_BYTES &&
	                   hs_syscall(SYS_arch_prctl, GET_PERMITTED_STATES, &states) == 0 &&
	                   !(states >> TILE_STATE & 1);
	return most_bytes - (lacks_tiles ? TILE_BYTES : 0);
}

static inline uint64_t hs_context_second_argument(const ucontext_t *context)
{
	return (uint64_t)context->uc_mcontext.gregs[REG_RSI];
}

static inline bool hs_context_is_at(const ucontext_t *context, uint64_t sp, uint64_t pc)
{
	const greg_t *registers = context->uc_mcontext.gregs;
	return (uint64_t)registers[REG_RSP] == sp && (uint64_t)registers[REG_RIP] == pc;
}

static inline bool hs_is_syscall_at(uint64_t address)
{
	uint16_t code = 0;
	if (hs_sys_is_readable(hs_align_down(address, 8)) &&
	    hs_sys_is_readable(hs_align_down(address + 1, 8)))
		memcpy(&code, (const void *)address, sizeof(code));
	return code == HS_SYSCALL_CODE;
}

static inline bool hs_context_was_interrupted(const ucontext_t *context)
{
	const greg_t *registers = context->uc_mcontext.gregs;
	return registers[REG_RAX] == -EINTR && registers[REG_RCX] == registers[REG_RIP] &&
	       hs_is_syscall_at((uint64_t)registers[REG_RIP] - HS_SYSCALL_BYTES);
}

/* The number that the code has loaded just before the call, or -1. */
static inline long hs_context_guess_call(const ucontext_t *context)
{
	enum {
		MOVE_TO_EAX = 0xb8,
		MOVE_BYTES = 5,
		SEARCHED_BYTES = 24,
		NUMBER_LIMIT = 512
	};
	const uint8_t *call =
		(const uint8_t *)context->uc_mcontext.gregs[REG_RIP] - HS_SYSCALL_BYTES;
	if (!hs_sys_is_readable((uintptr_t)call - SEARCHED_BYTES))
		return -1;

	for (const uint8_t *at = call - MOVE_BYTES; at >= call - SEARCHED_BYTES; at--) {
		uint32_t number;
		memcpy(&number, at + 1, sizeof(number));
		/* A 0 is more likely some other wrapper's result than the number of read. */
		if (*at == MOVE_TO_EAX && number && number < NUMBER_LIMIT)
			return hs_is_syscall_at((uintptr_t)at + MOVE_BYTES) &&
			                       at + MOVE_BYTES != call
			               ? -1
			               : (long)number;
	}
	return -1;
}

/*
 * The seventh argument of the call that returns to `pc`, if the code has just pushed that number.
 */
static inline long hs_number_passed_at(uint64_t pc, uint64_t sp)
{
	enum {
		PUSH_BYTE = 0x6a,
		PUSH_WORD = 0x68,
		SEARCHED_BYTES = 40
	};
	if (!hs_sys_is_readable(sp) || !hs_sys_is_readable(pc - SEARCHED_BYTES))
		return -1;

	const uint64_t number = *(const uint64_t *)sp;
	const uint8_t push[] = { number <= INT8_MAX ? PUSH_BYTE : PUSH_WORD, (uint8_t)number,
		                 (uint8_t)(number >> 8), 0, 0 };
	size_t size = number <= INT8_MAX ? 2 : sizeof(push);
	for (uint64_t at = pc - SEARCHED_BYTES; number <= UINT16_MAX && at + size <= pc; at++) {
		if (memcmp((const void *)at, push, size) == 0)
			return (long)number;
	}
	return -1;
}

static inline void hs_context_repeat_call(ucontext_t *context, long number, uint64_t first_argument)
{
	(void)first_argument;
	context->uc_mcontext.gregs[REG_RAX] = number;
	context->uc_mcontext.gregs[REG_RIP] -= HS_SYSCALL_BYTES;
}

/* Whether the thread is about to call restart_syscall. */
static inline bool hs_context_is_at_restart(const ucontext_t *context)
{
	const greg_t *registers = context->uc_mcontext.gregs;
	return registers[REG_RAX] == SYS_restart_syscall &&
	       registers[REG_RCX] == registers[REG_RIP] + HS_SYSCALL_BYTES &&
	       hs_is_syscall_at((uint64_t)registers[REG_RIP]);
}

/* Only sigreturn can unwind a shadow stack, or arm a signal stack again. */
static inline bool hs_context_can_restart(const ucontext_t *context)
{
	const unsigned disarms_itself = 1U << 31;
	uint64_t shadow_sp = 0;
	__asm__ volatile("rdsspq %0" : "+r"(shadow_sp));
	return !shadow_sp && !((unsigned)context->uc_stack.ss_flags & disarms_itself) &&
	       hs_context_vector_registers(context).size > sizeof(struct _libc_fpstate) &&
	       hs_seccomp_allows(HS_CALL(SYS_restart_syscall)) &&
	       hs_seccomp_allows(HS_CALL(SYS_rt_sigprocmask, SIG_SETMASK, context, NULL, 8));
}

/* What the code below keeps under the thread's red zone while it unblocks signals. */
struct hs_restart_frame {
	greg_t rip, mask, rdi, rsi, rdx, r10;
};

/*
 * hs_restart(registers, vector_state, state_bits, mask) leaves a handler as sigreturn would, but
 * the kernel does not hear of it, and so still knows how to restart the call. A signal of the
 * program's that comes meanwhile does end the call, as it should.
 */
#define HS_RESTART_CODE                                                               \
	".globl hs_restart, hs_restart_unblocked, hs_restart_end\n"                   \
	".hidden hs_restart, hs_restart_unblocked, hs_restart_end\n"                  \
	"hs_restart:\n"                                                               \
	"movl %edx, %eax\n shrq $32, %rdx\n xrstor64 (%rsi)\n"                        \
	"movq 15*8(%rdi), %rax\n subq $176, %rax\n movq %rcx, 8(%rax)\n"              \
	"movq 16*8(%rdi), %rcx\n movq %rcx, 0(%rax)\n"                                \
	"movq 8*8(%rdi), %rcx\n movq %rcx, 16(%rax)\n"                                \
	"movq 9*8(%rdi), %rcx\n movq %rcx, 24(%rax)\n"                                \
	"movq 12*8(%rdi), %rcx\n movq %rcx, 32(%rax)\n"                               \
	"movq 2*8(%rdi), %rcx\n movq %rcx, 40(%rax)\n"                                \
	"movq 0*8(%rdi), %r8\n movq 1*8(%rdi), %r9\n"                                 \
	"movq 4*8(%rdi), %r12\n movq 5*8(%rdi), %r13\n"                               \
	"movq 6*8(%rdi), %r14\n movq 7*8(%rdi), %r15\n"                               \
	"movq 10*8(%rdi), %rbp\n movq 11*8(%rdi), %rbx\n"                             \
	"movq %rax, %rsp\n"                                                           \
	".cfi_startproc\n .cfi_def_cfa %rsp, 176\n .cfi_offset %rip, -176\n"          \
	"movl $14, %eax\n movl $2, %edi\n leaq 8(%rsp), %rsi\n" /* rt_sigprocmask */  \
	"xorl %edx, %edx\n movl $8, %r10d\n syscall\n"                                \
	"hs_restart_unblocked:\n"                                                     \
	"movq 16(%rsp), %rdi\n movq 24(%rsp), %rsi\n"                                 \
	"movq 32(%rsp), %rdx\n movq 40(%rsp), %r10\n"                                 \
	"movq (%rsp), %rcx\n addq $2, %rcx\n movl $219, %eax\n" /* restart_syscall */ \
	"ret $168\n"                                                                  \
	"hs_restart_end:\n .cfi_endproc\n"

_Static_assert(sizeof(struct hs_restart_frame) + HS_RED_ZONE_BYTES == 176 && REG_R8 == 0 &&
                       REG_RDI == 8 && REG_RSP == 15 && REG_RIP == 16,
               "the code above counts on these");

HS_HIDDEN _Noreturn void hs_restart(const greg_t *registers, const void *vector_state,
                                    uint64_t state_bits, uint64_t mask);
extern HS_HIDDEN const char hs_restart_unblocked[], hs_restart_end[];

static inline void hs_restart_without_return(const ucontext_t *context)
{
	const struct _libc_fpstate *state = context->uc_mcontext.fpregs;
	const struct _fpx_sw_bytes *extension = (const struct _fpx_sw_bytes *)(state + 1) - 1;
	uint64_t mask;
	memcpy(&mask, &context->uc_sigmask, sizeof(mask));
	hs_restart(context->uc_mcontext.gregs, state, extension->xstate_bv, mask);
}

/* For a signal that has interrupted that code: does the rest of it. */
static inline void hs_context_finish_restart(ucontext_t *context)
{
	greg_t *registers = context->uc_mcontext.gregs;
	if (registers[REG_RIP] < (greg_t)hs_restart_unblocked ||
	    registers[REG_RIP] >= (greg_t)hs_restart_end)
		return;

	const struct hs_restart_frame *frame = (const struct hs_restart_frame *)registers[REG_RSP];
	registers[REG_RDI] = frame->rdi;
	registers[REG_RSI] = frame->rsi;
	registers[REG_RDX] = frame->rdx;
	registers[REG_R10] = frame->r10;
	registers[REG_RAX] = SYS_restart_syscall;
	registers[REG_RIP] = frame->rip;
	registers[REG_RCX] = frame->rip + HS_SYSCALL_BYTES;
	registers[REG_RSP] += (greg_t)(sizeof(*frame) + HS_RED_ZONE_BYTES);
}
