/* preload/snapshot/arch_aarch64.h: what snapshots know about aarch64, and about glibc on it. */
#pragma once

#include <string.h>
#include <ucontext.h>

#include "preload/base/arch.h"
#include "preload/base/libc.h"
#include "preload/base/sys.h"

enum {
	HS_RED_ZONE_BYTES = 0,
	HS_DESCRIPTOR_TID_AT = 0xd0,
	HS_DESCRIPTOR_FIRST_KEYS_AT = 0x110,
	HS_DESCRIPTOR_KEY_TABLE_AT = 0x310,
	HS_DESCRIPTOR_ALIGNMENT = 16,
};

/* A descriptor ends at the thread pointer. There lie the TLS table's address, then static TLS. */
#define HS_DESCRIPTOR_DTV_AT \
	((uintptr_t)__builtin_thread_pointer() - (uintptr_t)hs_libc.pthread_self())
#define HS_DESCRIPTOR_BYTES (HS_DESCRIPTOR_DTV_AT + 2 * sizeof(uint64_t))

/* The descriptor and static TLS together. `tls_bytes` is what the loader reports, or 0. */
static inline struct hs_range hs_thread_storage(uint64_t descriptor, size_t tls_bytes)
{
	return (struct hs_range){ descriptor,
		                  HS_MAX(HS_DESCRIPTOR_DTV_AT + tls_bytes, HS_DESCRIPTOR_BYTES) };
}

/* What a descriptor lies just below, in a stack that ends at `end`. */
static inline uint64_t hs_descriptor_limit(uint64_t end, size_t tls_bytes)
{
	return hs_align_down(end - tls_bytes, HS_DESCRIPTOR_ALIGNMENT) + 2 * sizeof(uint64_t);
}

/* The table of a thread's keys leads first to a part of the descriptor itself. */
static inline bool hs_is_descriptor(const uint64_t *words, uint64_t address)
{
	return words[HS_DESCRIPTOR_KEY_TABLE_AT / sizeof(uint64_t)] ==
	       address + HS_DESCRIPTOR_FIRST_KEYS_AT;
}

/* Unwinders know a signal frame by these very bytes. */
#define HS_SIGNAL_RETURN_CODE "mov x8, 139\nsvc 0\n"

static inline void hs_context_registers(const ucontext_t *context,
                                        uint64_t registers[HS_REGISTER_COUNT])
{
	memcpy(registers, context->uc_mcontext.regs, sizeof(context->uc_mcontext.regs));
	registers[HS_REGISTER_SP] = context->uc_mcontext.sp;
	registers[HS_REGISTER_PC] = context->uc_mcontext.pc;
}

/* It is past `svc 0`, or has been put back on it for a restart. */
static inline bool hs_context_is_in_system_call(const ucontext_t *context)
{
	const uint32_t *code = (const uint32_t *)context->uc_mcontext.pc - 1;
	return hs_sys_is_readable((uintptr_t)code) &&
	       (code[0] == 0xd4000001 || code[1] == 0xd4000001);
}

static inline struct hs_range hs_context_vector_registers(const ucontext_t *context)
{
	const struct fpsimd_context *state = (const void *)context->uc_mcontext.__reserved;
	if (state->head.magic != FPSIMD_MAGIC)
		return (struct hs_range){ 0 };
	return (struct hs_range){ (uintptr_t)state->vregs, sizeof(state->vregs) };
}

/* The rest is for sleep.c. Here a call is always made again, and never restarted by the kernel. */

#define HS_RESTART_CODE ""

static inline uint64_t hs_signal_frame_bytes(uint64_t most_bytes)
{
	return most_bytes;
}

static inline uint64_t hs_context_second_argument(const ucontext_t *context)
{
	return context->uc_mcontext.regs[1];
}

static inline bool hs_context_is_at(const ucontext_t *context, uint64_t sp, uint64_t pc)
{
	return context->uc_mcontext.sp == sp && context->uc_mcontext.pc == pc;
}

static inline bool hs_context_was_interrupted(const ucontext_t *context)
{
	return (long)context->uc_mcontext.regs[0] == -EINTR &&
	       hs_context_is_in_system_call(context);
}

/* Its number is still there, but its result has replaced its first argument. */
static inline long hs_context_guess_call(const ucontext_t *context)
{
	(void)context;
	return -1;
}

static inline void hs_context_repeat_call(ucontext_t *context, long number, uint64_t first_argument)
{
	(void)number;
	context->uc_mcontext.regs[0] = first_argument;
	context->uc_mcontext.pc -= sizeof(uint32_t);
}

#define hs_context_is_at_restart(context) false
#define hs_context_can_restart(context) false
#define hs_restart_without_return(context) ((void)(context))
#define hs_context_finish_restart(context) ((void)(context))
