/* preload/base/arch_aarch64.h: what the tracer knows about aarch64. */
#pragma once

#include <elf.h>
#include <linux/audit.h>
#include <signal.h>
#include <stdatomic.h>

#include "preload/base/types.h"

#define HS_ELF_MACHINE EM_AARCH64
#define HS_AUDIT_ARCH AUDIT_ARCH_AARCH64
#define HS_VDSO_CLOCK "__kernel_clock_gettime"

enum {
	HS_MIN_PAGE_BYTES = 4096,
	HS_MAX_PAGE_BYTES = 65536,
	HS_USER_ADDRESS_BITS = 48,
	HS_RELOCATION_GOT = R_AARCH64_GLOB_DAT,
	HS_RELOCATION_PLT = R_AARCH64_JUMP_SLOT,
	HS_RELOCATION_POINTER = R_AARCH64_ABS64,
	/* Of a thread's descriptor in glibc 2.28 to 2.33. */
	HS_OLD_DESCRIPTOR_BYTES = 1792,
	HS_OLD_DESCRIPTOR_LIST_AT = 0xc0,
	HS_OLD_DESCRIPTOR_KEY_TABLE_AT = 0x310,
	/* DWARF's numbers. */
	HS_REGISTER_FP = 29,
	HS_REGISTER_LINK = 30,
	HS_REGISTER_SP = 31,
	HS_REGISTER_PC = 32,
	HS_REGISTER_COUNT = 33,
	/* A function saves its return address anywhere in its frame, with gcc at the bottom. */
	HS_RETURN_TELLS_SP = false,
};

HS_INLINE long hs_enter_kernel(const struct hs_system_call *call)
{
	register long number __asm__("x8") = call->number;
	register long result __asm__("x0") = call->arguments[0];
	register long second __asm__("x1") = call->arguments[1];
	register long third __asm__("x2") = call->arguments[2];
	register long fourth __asm__("x3") = call->arguments[3];
	register long fifth __asm__("x4") = call->arguments[4];
	register long sixth __asm__("x5") = call->arguments[5];
	__asm__ volatile("svc 0"
	                 : "+r"(result)
	                 : "r"(number), "r"(second), "r"(third), "r"(fourth), "r"(fifth), "r"(sixth)
	                 : "memory");
	return result;
}

/* Takes the signature off a return address. A processor that cannot sign skips the hint. */
HS_INLINE uint64_t hs_code_address(uint64_t address)
{
	register uint64_t link __asm__("x30") = address;
	__asm__("hint 7 // xpaclri" : "+r"(link));
	return link;
}

/* A local of the hook, as its frame record does not tell where its frame ends. */
struct hs_hook_frame {
	uint64_t caller_fp;
	uint64_t return_address;
	uint64_t caller_sp;
};

#ifdef __clang__
#define HS_CALLER_SP __builtin_sponentry()
#else
#define HS_CALLER_SP __builtin_dwarf_cfa()
#endif

#define HS_FRAME_OF_FUNCTION                                                                     \
	(&(const struct hs_hook_frame){ *(const uint64_t *)__builtin_frame_address(0),           \
	                                hs_code_address((uintptr_t)__builtin_return_address(0)), \
	                                (uintptr_t)HS_CALLER_SP })

HS_INLINE uint64_t hs_hook_frame_caller_sp(const struct hs_hook_frame *frame)
{
	return frame->caller_sp;
}

/*
 * The kernel's way back from a handler has no unwind data to rely on, and is known by its code:
 * mov x8, #__NR_rt_sigreturn; svc #0. For that, how far above sp the registers lie; otherwise 0.
 */
static inline size_t hs_signal_registers_offset(uint64_t looked_up, bool (*is_readable)(uint64_t))
{
	const uint32_t *code = (const uint32_t *)hs_align_up(looked_up, 4);
	if (!is_readable((uintptr_t)code) || code[0] != 0xd2801168 || code[1] != 0xd4000001)
		return 0;
	return sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext.regs);
}

/* Safe against a signal handler on this thread, and spares the barriers that threads need. */
HS_INLINE uint64_t hs_fetch_increment_alone(_Atomic uint64_t *counter)
{
	atomic_signal_fence(memory_order_seq_cst);
	uint64_t value = atomic_fetch_add_explicit(counter, 1, memory_order_relaxed);
	atomic_signal_fence(memory_order_seq_cst);
	return value;
}

/* Stores the registers that unwinding from the calling function needs, which must save x30. */
HS_INLINE void hs_capture_registers(uint64_t registers[HS_REGISTER_COUNT])
{
	__asm__ volatile("stp x19, x20, [%0, 19*8]\n"
	                 "stp x21, x22, [%0, 21*8]\n"
	                 "stp x23, x24, [%0, 23*8]\n"
	                 "stp x25, x26, [%0, 25*8]\n"
	                 "stp x27, x28, [%0, 27*8]\n"
	                 "str x29, [%0, 29*8]\n"
	                 "mov x16, sp\n"
	                 "adr x30, .\n"
	                 "stp x16, x30, [%0, 31*8]\n"
	                 :
	                 : "r"(registers)
	                 : "x16", "x30", "memory");
}

/* The body of hs_call_on_stack(argument, work, stack_top). */
#define HS_CALL_ON_STACK_CODE         \
	"stp x29, x30, [sp, -16]!\n"  \
	".cfi_def_cfa_offset 16\n"    \
	".cfi_offset x29, -16\n"      \
	".cfi_offset x30, -8\n"       \
	"mov x29, sp\n"               \
	".cfi_def_cfa_register x29\n" \
	"mov sp, x2\n"                \
	"blr x1\n"                    \
	"mov sp, x29\n"               \
	"ldp x29, x30, [sp], 16\n"    \
	".cfi_def_cfa sp, 0\n"        \
	".cfi_restore x29\n"          \
	".cfi_restore x30\n"          \
	"ret\n"
