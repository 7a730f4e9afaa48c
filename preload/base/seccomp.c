#include "preload/base/seccomp.h"

#include <linux/seccomp.h>
#include <string.h>

#include "preload/base/arch.h"

enum {
	/* The kernel's limit for all of a thread's filters together. */
	MAX_INSTRUCTIONS = 32768,
	MAX_FILTERS = 1024,
	/* In text, an instruction is its bytes in hexadecimal, and a comma ends a filter. */
	INSTRUCTION_DIGITS = 2 * sizeof(struct sock_filter),
};

static struct sock_filter instructions[MAX_INSTRUCTIONS];
static size_t instruction_count;

static struct filter {
	const struct sock_filter *program;
	uint32_t length;
	atomic_bool is_withdrawn;
} filters[MAX_FILTERS];

_Atomic size_t hs_seccomp_count;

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

/* Classic BPF. The kernel has yet to check the program, so a bad one must do no harm here. */
static uint32_t run(const struct filter *filter, const struct seccomp_data *data)
{
	uint32_t a = 0, x = 0, memory[BPF_MEMWORDS] = { 0 };

	for (size_t at = 0; at < filter->length; at++) {
		const struct sock_filter *step = &filter->program[at];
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

/* A call that would fail, or that a supervisor would be asked about, is forbidden too. */
bool hs_seccomp_first_allow(size_t count, const struct hs_system_call *call)
{
	/* For a filter that asks where the call comes from, any address in this library will do. */
	struct seccomp_data data = { .nr = (int)call->number,
		                     .arch = HS_AUDIT_ARCH,
		                     .instruction_pointer = (uintptr_t)hs_seccomp_first_allow };
	memcpy(data.args, call->arguments, sizeof(data.args));

	for (const struct filter *filter = filters; filter < filters + count; filter++) {
		uint32_t action = run(filter, &data) & SECCOMP_RET_ACTION_FULL;
		if (action != SECCOMP_RET_ALLOW && action != SECCOMP_RET_LOG &&
		    !filter->is_withdrawn)
			return false;
	}
	return true;
}

size_t hs_seccomp_add(const struct sock_filter *program, size_t length)
{
	size_t number = hs_seccomp_count;
	if (number == MAX_FILTERS)
		return number;
	/* With no room to keep it, the only safe guess is that it forbids everything. */
	if (number == MAX_FILTERS - 1 || length > MAX_INSTRUCTIONS - instruction_count)
		length = 0;

	struct sock_filter *copy = instructions + instruction_count;
	if (length)
		memmove(copy, program, length * sizeof(*program));
	instruction_count += length;
	filters[number] = (struct filter){ .program = copy, .length = (uint32_t)length };
	hs_seccomp_count++;
	return number;
}

void hs_seccomp_withdraw(size_t number)
{
	if (number < MAX_FILTERS - 1)
		filters[number].is_withdrawn = true;
}

static const char digits[] = "0123456789abcdef";

void hs_seccomp_to_text(char *text, size_t capacity)
{
	const char *end = text + capacity;
	for (const struct filter *filter = filters; filter < filters + hs_seccomp_count; filter++) {
		if (filter->is_withdrawn)
			continue;
		bool fits =
			filter->length * INSTRUCTION_DIGITS + sizeof(",,") <= (size_t)(end - text);
		const uint8_t *bytes = (const uint8_t *)filter->program;
		for (size_t i = 0; fits && i < filter->length * sizeof(*filter->program); i++) {
			*text++ = digits[bytes[i] / 16];
			*text++ = digits[bytes[i] % 16];
		}
		*text++ = ',';
		if (!fits)
			break;
	}
	*text = '\0';
}

static uint8_t value_of_digit(char digit)
{
	return (uint8_t)(digit <= '9' ? digit - '0' : digit - 'a' + 10);
}

void hs_seccomp_add_from_text(const char *text)
{
	for (size_t size; text[size = strspn(text, digits)] == ','; text += size + 1) {
		struct sock_filter *program = instructions + instruction_count;
		size_t length = size / INSTRUCTION_DIGITS;
		if (length > MAX_INSTRUCTIONS - instruction_count)
			length = 0;
		for (size_t i = 0; i < length * sizeof(*program); i++)
			((uint8_t *)program)[i] = (uint8_t)(value_of_digit(text[2 * i]) * 16 +
			                                    value_of_digit(text[2 * i + 1]));
		hs_seccomp_add(program, length);
	}
}
