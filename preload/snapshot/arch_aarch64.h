/* preload/snapshot/arch_aarch64.h: what snapshots know about aarch64, and about glibc on it. */
#pragma once

#include <string.h>
#include <ucontext.h>

#include "preload/base/arch.h"
#include "preload/base/glibc_threads.h"
#include "preload/base/libc.h"

enum {
	HS_RED_ZONE_BYTES = 0
};

/* A descriptor ends at the thread pointer. There lie the TLS table's address, then static TLS. */
static inline size_t hs_dtv_offset(const struct hs_thread_layout *layout)
{
	(void)layout;
	return (uintptr_t)__builtin_thread_pointer() - (uintptr_t)hs_libc.pthread_self();
}

/* The descriptor and static TLS together. */
static inline struct hs_address_range hs_thread_storage(uint64_t descriptor,
                                                        const struct hs_thread_layout *layout)
{
	return (struct hs_address_range){ descriptor,
		                          hs_dtv_offset(layout) + HS_MAX(layout->static_tls_bytes,
		                                                         2 * sizeof(void *)) };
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

static inline struct hs_address_range hs_context_vector_registers(const ucontext_t *context)
{
	const struct fpsimd_context *state = (const void *)context->uc_mcontext.__reserved;
	if (state->head.magic != FPSIMD_MAGIC)
		return (struct hs_address_range){ 0 };
	return (struct hs_address_range){ (uintptr_t)state->vregs, sizeof(state->vregs) };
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

#define hs_number_passed_at(pc, sp) (-1L)
#define hs_context_is_at_restart(context) false
#define hs_context_can_restart(context) false
#define hs_restart_without_return(context) ((void)(context))
#define hs_context_finish_restart(context) ((void)(context))
