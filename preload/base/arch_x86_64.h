/* preload/base/arch_x86_64.h: what the tracer knows about x86-64. */
#pragma once

#include <elf.h>

#include "common/base.h"

#define HS_ELF_MACHINE EM_X86_64
#define HS_UNWIND_LIBRARY "libunwind-x86_64.so.8"

enum {
	HS_PAGE_BYTES = 4096,
	HS_USER_ADDRESS_BITS = 47,
	/* DWARF's numbers, which libunwind uses too. */
	HS_REGISTER_FP = 6,
	HS_REGISTER_SP = 7,
	HS_REGISTER_PC = 16,
	HS_REGISTER_COUNT = 17,
};

/* Where a hook's frame pointer points. The caller's stack pointer is just above. */
struct hs_frame {
	uint64_t caller_fp;
	uint64_t return_address;
};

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
