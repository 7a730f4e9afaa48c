#include "common/bpf.h"

#include <string.h>

static uint32_t calculate(unsigned operation, uint32_t left, uint32_t right)
{
	switch (operation) {
	case BPF_ADD:
		return left + right;
	case BPF_SUB:
		return left - right;
	case BPF_MUL:
		return left * right;
	case BPF_DIV:
		return left / right;
	case BPF_AND:
		return left & right;
	case BPF_OR:
		return left | right;
	case BPF_XOR:
		return left ^ right;
	case BPF_LSH:
		return left << right % 32;
	case BPF_RSH:
		return left >> right % 32;
	default:
		return -left;
	}
}

static uint32_t jump_distance(const struct sock_filter *jump, uint32_t left, uint32_t right)
{
	switch (BPF_OP(jump->code)) {
	case BPF_JEQ:
		return left == right ? jump->jt : jump->jf;
	case BPF_JGT:
		return left > right ? jump->jt : jump->jf;
	case BPF_JGE:
		return left >= right ? jump->jt : jump->jf;
	case BPF_JSET:
		return left & right ? jump->jt : jump->jf;
	default:
		return jump->k;
	}
}

static uint32_t load(const struct sock_filter *step, const struct seccomp_data *data,
                     const uint32_t *memory)
{
	uint32_t word = 0;
	switch (BPF_MODE(step->code)) {
	case BPF_ABS:
		if (step->k <= sizeof(*data) - sizeof(word))
			memcpy(&word, (const char *)data + step->k, sizeof(word));
		return word;
	case BPF_MEM:
		return memory[step->k % BPF_MEMWORDS];
	case BPF_LEN:
		return sizeof(*data);
	default:
		return step->k;
	}
}

uint32_t hs_bpf_run(const struct sock_filter *program, size_t length,
                    const struct seccomp_data *data)
{
	uint32_t a = 0, x = 0, memory[BPF_MEMWORDS] = { 0 };

	for (size_t at = 0; at < length; at++) {
		const struct sock_filter *step = &program[at];
		uint32_t operand = BPF_SRC(step->code) == BPF_X ? x : step->k;
		switch (BPF_CLASS(step->code)) {
		case BPF_LD:
			a = load(step, data, memory);
			break;
		case BPF_LDX:
			x = load(step, data, memory);
			break;
		case BPF_ST:
		case BPF_STX:
			memory[step->k % BPF_MEMWORDS] = BPF_CLASS(step->code) == BPF_ST ? a : x;
			break;
		case BPF_ALU:
			if (BPF_OP(step->code) == BPF_DIV && operand == 0)
				return SECCOMP_RET_KILL_THREAD;
			a = calculate(BPF_OP(step->code), a, operand);
			break;
		case BPF_JMP:
			at += jump_distance(step, a, operand);
			break;
		case BPF_RET:
			return BPF_RVAL(step->code) == BPF_A ? a : step->k;
		default:
			a = x = BPF_MISCOP(step->code) == BPF_TAX ? a : x;
			break;
		}
	}
	return SECCOMP_RET_KILL_THREAD;
}
