/* decoder/graph/registers.h: a traced machine's registers, by ELF's and DWARF's numbers. */
#pragma once

#include <elf.h>

#include "common/base.h"

static inline uint64_t hs_stack_pointer_number(uint32_t machine)
{
	return machine == EM_AARCH64 ? 31 : 7;
}

/* Any that is not a general one is "vector". */
static inline const char *hs_register_name(uint32_t machine, uint64_t number)
{
	static const char *const x86_64[] = { "rax", "rdx", "rcx", "rbx", "rsi", "rdi",
		                              "rbp", "rsp", "r8",  "r9",  "r10", "r11",
		                              "r12", "r13", "r14", "r15", "rip" };
	static const char *const aarch64[] = { "x0",  "x1",  "x2",  "x3",  "x4",  "x5",  "x6",
		                               "x7",  "x8",  "x9",  "x10", "x11", "x12", "x13",
		                               "x14", "x15", "x16", "x17", "x18", "x19", "x20",
		                               "x21", "x22", "x23", "x24", "x25", "x26", "x27",
		                               "x28", "x29", "x30", "sp",  "pc" };

	if (machine == EM_AARCH64)
		return number < HS_COUNT_OF(aarch64) ? aarch64[number] : "vector";
	return number < HS_COUNT_OF(x86_64) ? x86_64[number] : "vector";
}
