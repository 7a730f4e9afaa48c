/* preload/base/arch_x86_64.h: what the tracer knows about x86-64. */
#pragma once

#include <elf.h>
#include <linux/audit.h>

#include "preload/base/types.h"

#define HS_ELF_MACHINE EM_X86_64
#define HS_AUDIT_ARCH AUDIT_ARCH_X86_64
#define HS_VDSO_CLOCK "__vdso_clock_gettime"

enum {
	HS_MIN_PAGE_BYTES = 4096,
	HS_MAX_PAGE_BYTES = 4096,
	HS_USER_ADDRESS_BITS = 47,
	HS_RELOCATION_GOT = R_X86_64_GLOB_DAT,
	HS_RELOCATION_PLT = R_X86_64_JUMP_SLOT,
	HS_RELOCATION_POINTER = R_X86_64_64,
	/* Of a thread's descriptor in glibc 2.28 to 2.33. */
	HS_OLD_DESCRIPTOR_BYTES = 2304,
	HS_OLD_DESCRIPTOR_LIST_AT = 0x2c0,
	HS_OLD_DESCRIPTOR_KEY_TABLE_AT = 0x510,
	/* DWARF's numbers. */
	HS_REGISTER_FP = 6,
	HS_REGISTER_SP = 7,
	HS_REGISTER_PC = 16,
	HS_REGISTER_COUNT = 17,
	HS_REGISTER_LINK = -1, /* No register holds a return address. */
	/* A call leaves its return address just below the caller's stack pointer. */
	HS_RETURN_TELLS_SP = true,
};

HS_INLINE long hs_enter_kernel(const struct hs_system_call *call)
{
	register long fourth __asm__("r10") = call->arguments[3];
	register long fifth __asm__("r8") = call->arguments[4];
	register long sixth __asm__("r9") = call->arguments[5];
	long result = call->number;
	__asm__ volatile("syscall"
	                 : "+a"(result)
	                 : "D"(call->arguments[0]), "S"(call->arguments[1]),
	                   "d"(call->arguments[2]), "r"(fourth), "r"(fifth), "r"(sixth)
	                 : "rcx", "r11", "memory");
	return result;
}

HS_INLINE uint64_t hs_code_address(uint64_t address)
{
	return address;
}

/* Where a hook's frame pointer points. */
struct hs_hook_frame {
	uint64_t caller_fp;
	uint64_t return_address;
};

#define HS_FRAME_OF_FUNCTION ((const struct hs_hook_frame *)__builtin_frame_address(0))

HS_INLINE uint64_t hs_hook_frame_caller_sp(const struct hs_hook_frame *frame)
{
	return (uintptr_t)(frame + 1);
}

/* The way back from a signal handler is libc's, and its unwind data tells this. */
static inline size_t hs_signal_registers_offset(uint64_t looked_up, bool (*is_readable)(uint64_t))
{
	(void)looked_up, (void)is_readable;
	return 0;
}

/* Safe against a signal handler on this thread, but not against another thread. */
HS_INLINE uint64_t hs_fetch_increment_alone(void *counter)
{
	uint64_t value = 1;
	__asm__ volatile("xaddq %0, %1" : "+r"(value), "+m"(*(uint64_t *)counter) : : "memory");
	return value;
}

/* Stores the registers that unwinding from the calling function needs. */
HS_INLINE void hs_capture_registers(uint64_t registers[HS_REGISTER_COUNT])
{
	__asm__ volatile("movq %%rbx, 3*8(%0)\n"
	                 "movq %%rbp, 6*8(%0)\n"
	                 "movq %%rsp, 7*8(%0)\n"
	                 "movq %%r12, 12*8(%0)\n"
	                 "movq %%r13, 13*8(%0)\n"
	                 "movq %%r14, 14*8(%0)\n"
	                 "movq %%r15, 15*8(%0)\n"
	                 "leaq 0(%%rip), %%rax\n"
	                 "movq %%rax, 16*8(%0)\n"
	                 :
	                 : "D"(registers)
	                 : "rax", "memory");
}

/* The body of hs_call_on_stack(argument, work, stack_top). */
#define HS_CALL_ON_STACK_CODE          \
	"pushq %rbp\n"                 \
	".cfi_def_cfa_offset 16\n"     \
	".cfi_offset %rbp, -16\n"      \
	"movq %rsp, %rbp\n"            \
	".cfi_def_cfa_register %rbp\n" \
	"movq %rdx, %rsp\n"            \
	"call *%rsi\n"                 \
	"leave\n"                      \
	".cfi_def_cfa %rsp, 8\n"       \
	"ret\n"
