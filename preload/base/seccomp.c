#include "preload/base/seccomp.h"

#include <string.h>

#include "common/bpf.h"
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

/* A call that would fail, or that a supervisor would be asked about, is forbidden too. */
bool hs_seccomp_first_allow(size_t count, const struct hs_system_call *call)
{
	/* For a filter that asks where the call comes from, any address in this library will do. */
	struct seccomp_data data = { .nr = (int)call->number,
		                     .arch = HS_AUDIT_ARCH,
		                     .instruction_pointer = (uintptr_t)hs_seccomp_first_allow };
	memcpy(data.args, call->arguments, sizeof(data.args));

	for (const struct filter *filter = filters; filter < filters + count; filter++) {
		uint32_t action = hs_bpf_run(filter->program, filter->length, &data) &
		                  SECCOMP_RET_ACTION_FULL;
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
