/* preload/snapshot/arch_x86_64.h: what snapshots know about x86-64, and about glibc on it. */
#pragma once

#include <signal.h>
#include <ucontext.h>

#include "preload/base/arch.h"
#include "preload/base/sys.h"

enum {
	HS_RED_ZONE_BYTES = 128,
	/* A thread's descriptor begins at its thread pointer, and its static TLS ends there. */
	HS_DESCRIPTOR_ALIGNMENT = 64,
	HS_DESCRIPTOR_BYTES = 2304,
	HS_DESCRIPTOR_DTV_AT = 8,
	HS_DESCRIPTOR_SELF_AT = 16,
	HS_DESCRIPTOR_TID_AT = 0x2d0,
};

/* The descriptor and static TLS together. `tls_bytes` is what the loader reports, or 0. */
static inline struct hs_range hs_thread_storage(uint64_t descriptor, size_t tls_bytes)
{
	size_t size = HS_MAX(tls_bytes, (size_t)HS_DESCRIPTOR_BYTES);
	return (struct hs_range){ descriptor + HS_DESCRIPTOR_BYTES - size, size };
}

/* What a descriptor lies just below, in a stack that ends at `end`. */
static inline uint64_t hs_descriptor_limit(uint64_t end, size_t tls_bytes)
{
	(void)tls_bytes;
	return end;
}

/* It points to itself twice. */
static inline bool hs_is_descriptor(const uint64_t *words, uint64_t address)
{
	return words[0] == address && words[HS_DESCRIPTOR_SELF_AT / sizeof(uint64_t)] == address;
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

static inline struct hs_range hs_context_vector_registers(const ucontext_t *context)
{
	const struct _libc_fpstate *state = context->uc_mcontext.fpregs;
	if (!state)
		return (struct hs_range){ 0 };
	const struct _fpx_sw_bytes *extension = (const struct _fpx_sw_bytes *)(state + 1) - 1;
	bool is_extended = extension->magic1 == FP_XSTATE_MAGIC1;
	return (struct hs_range){ (uintptr_t)state,
		                  is_extended ? extension->xstate_size : sizeof(*state) };
}
