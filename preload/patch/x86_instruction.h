/* preload/patch/x86_instruction.h: how long an x86-64 instruction is, and where it points. */
#pragma once

#include "common/base.h"

enum hs_instruction_kind {
	HS_INSTRUCTION_PLAIN,
	HS_INSTRUCTION_PADDING, /* A nop or an int3. */
	/* These four have a target. */
	HS_INSTRUCTION_JUMP,
	HS_INSTRUCTION_CONDITIONAL_JUMP,
	HS_INSTRUCTION_CALL,
	HS_INSTRUCTION_RARE_JUMP, /* loop, jrcxz and xbegin, which have no form that reaches far. */
	/* An indirect call or a system call: a thread may wait in it for as long as it likes. */
	HS_INSTRUCTION_WAITING,
};

struct hs_instruction {
	enum hs_instruction_kind kind;
	uint8_t length;
	uint8_t condition;       /* Of a conditional jump: the low four bits of its opcode. */
	uint8_t displacement_at; /* Where the four bytes of a rip-relative operand are, or 0. */
	int32_t distance;        /* From its end to that operand, or to its target. */
};

/* False for an instruction that is cut short, invalid, or of a kind that no compiler emits. */
bool hs_instruction_decode(const uint8_t *code, size_t available, struct hs_instruction *result);
