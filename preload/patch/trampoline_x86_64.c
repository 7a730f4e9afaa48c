#include <string.h>

#include "preload/patch/trampoline.h"
#include "preload/patch/x86_instruction.h"

enum {
	JUMP_BYTES = 5,
	CALL = 0xe8,
	JUMP = 0xe9,
	/* A call is taken apart into a push of its return address, which is kept here, and a jump.
	 */
	RETURN_ADDRESS_AT = HS_TRAMPOLINE_BYTES - sizeof(uint64_t),
	LEAST_FUNCTION_ALIGNMENT = 8,
};

static const uint8_t endbr64[] = { 0xf3, 0x0f, 0x1e, 0xfa };

struct emitter {
	uint8_t *next;
	uint64_t address; /* Where that byte will be. */
	bool is_out_of_reach;
};

static void emit(struct emitter *out, const void *bytes, size_t size)
{
	memcpy(out->next, bytes, size);
	out->next += size;
	out->address += size;
}

#define EMIT(out, ...) \
	emit(out, (const uint8_t[]){ __VA_ARGS__ }, sizeof((const uint8_t[]){ __VA_ARGS__ }))

/* For an instruction that has `bytes_after` more bytes. */
static void emit_distance(struct emitter *out, uint64_t target, size_t bytes_after)
{
	int64_t distance = (int64_t)(target - (out->address + sizeof(int32_t) + bytes_after));
	int32_t narrow = (int32_t)distance;
	out->is_out_of_reach |= narrow != distance;
	emit(out, &narrow, sizeof(narrow));
}

static void emit_jump(struct emitter *out, uint64_t target)
{
	EMIT(out, JUMP);
	emit_distance(out, target, 0);
}

static void emit_way_to_hook(struct emitter *out, const struct hs_diversion *diversion)
{
	if (diversion->entry_number != HS_NO_ENTRY_NUMBER) {
		/* push %rbp; mov %rsp, %rbp; push $number. No register is free for the number. */
		EMIT(out, 0x55, 0x48, 0x89, 0xe5, 0x68);
		emit(out, &diversion->entry_number, sizeof(diversion->entry_number));
	}
	/* jmp *0(%rip) */
	EMIT(out, 0xff, 0x25, 0, 0, 0, 0);
	emit(out, (const void *)&diversion->hook, sizeof(diversion->hook));
}

/* rdssp does nothing unless there is one. */
static bool has_shadow_stack(void)
{
	uint64_t pointer = 0;
	__asm__ volatile(".byte 0xf3, 0x48, 0x0f, 0x1e, 0xc8" : "+a"(pointer));
	return pointer;
}

static const char *move_instruction(struct emitter *out, struct hs_patch *patch, uint64_t address,
                                    const struct hs_instruction *instruction)
{
	const uint8_t *code = (const uint8_t *)address;
	const uint64_t end = address + instruction->length;
	const uint64_t target = end + (uint64_t)(int64_t)instruction->distance;

	switch (instruction->kind) {
	case HS_INSTRUCTION_RARE_JUMP:
	case HS_INSTRUCTION_WAITING:
		return "begins with an instruction that cannot be moved";
	case HS_INSTRUCTION_CALL:
		if (has_shadow_stack())
			return "begins with a call, which a shadow stack does not allow to move";
		memcpy(patch->trampoline + RETURN_ADDRESS_AT, &end, sizeof(end));
		EMIT(out, 0xff, 0x35);
		emit_distance(out, patch->trampoline_at + RETURN_ADDRESS_AT, 0);
		emit_jump(out, target);
		return NULL;
	case HS_INSTRUCTION_JUMP:
		emit_jump(out, target);
		return NULL;
	case HS_INSTRUCTION_CONDITIONAL_JUMP:
		EMIT(out, 0x0f, 0x80 | instruction->condition);
		emit_distance(out, target, 0);
		return NULL;
	default:
		break;
	}

	size_t before = instruction->displacement_at;
	emit(out, code, before ? before : instruction->length);
	if (before) {
		size_t after = instruction->length - before - sizeof(int32_t);
		emit_distance(out, target, after);
		emit(out, code + instruction->length - after, after);
	}
	return NULL;
}

/* A function that is shorter than a jump must be followed by padding up to the next one. */
static bool has_room_for_jump(uint64_t address, uint64_t end)
{
	if (address + JUMP_BYTES <= end)
		return true;
	uint64_t next_function = hs_align_up(end, LEAST_FUNCTION_ALIGNMENT);
	uint64_t limit = hs_align_up(end, 2 * LEAST_FUNCTION_ALIGNMENT);
	struct hs_instruction padding;
	while (end < limit && end != next_function &&
	       hs_instruction_decode((const uint8_t *)end, limit - end, &padding) &&
	       padding.kind == HS_INSTRUCTION_PADDING)
		end += padding.length;
	return (end == next_function || end == limit) && address + JUMP_BYTES <= end;
}

/* A jump to the very start is refused too: it would look like a new call. */
static const char *check_jumps(struct hs_address_range function, uint64_t patch_end)
{
	const struct hs_address_range patched = { function.start, patch_end - function.start };
	const uint64_t end = function.start + function.size;
	struct hs_instruction instruction;

	for (uint64_t at = function.start; at < end;) {
		if (!hs_instruction_decode((const uint8_t *)at, end - at, &instruction))
			return "has an instruction that is not known";
		at += instruction.length;
		uint64_t target = at + (uint64_t)(int64_t)instruction.distance;
		bool has_target = instruction.kind >= HS_INSTRUCTION_JUMP &&
		                  instruction.kind <= HS_INSTRUCTION_RARE_JUMP;
		bool is_recursion =
			instruction.kind == HS_INSTRUCTION_CALL && target == function.start;
		if (has_target && !is_recursion && hs_range_holds(patched, target))
			return "jumps back into its first bytes";
	}
	return NULL;
}

static const char *emit_real_entry(struct emitter *out, struct hs_patch *patch, uint64_t end)
{
	uint64_t at = patch->address;
	while (at < HS_MIN(end, patch->address + JUMP_BYTES)) {
		struct hs_instruction instruction;
		hs_instruction_decode((const uint8_t *)at, end - at, &instruction);
		if (*(const uint8_t *)at == 0xcc)
			return "has a debugger's breakpoint";
		const char *problem = move_instruction(out, patch, at, &instruction);
		if (problem)
			return problem;
		at += instruction.length;
	}
	emit_jump(out, at);
	return NULL;
}

const char *hs_trampoline_build(struct hs_patch *patch, const struct hs_diversion *diversion)
{
	const struct hs_address_range function = diversion->function;
	const uint64_t end = function.start + function.size;
	/* Where indirect branches are tracked, this has to stay the first instruction. */
	bool is_marked = function.size > sizeof(endbr64) &&
	                 memcmp((const void *)function.start, endbr64, sizeof(endbr64)) == 0;
	patch->address = function.start + (is_marked ? sizeof(endbr64) : 0);
	patch->size = JUMP_BYTES;

	if (!has_room_for_jump(patch->address, end))
		return "is too short to hold a jump";
	const char *problem = check_jumps(function, patch->address + JUMP_BYTES);
	if (problem)
		return problem;

	memset(patch->trampoline, 0xcc, sizeof(patch->trampoline));
	emit_way_to_hook(&(struct emitter){ .next = patch->trampoline }, diversion);
	struct emitter real = { .next = patch->trampoline + HS_TRAMPOLINE_REAL_AT,
		                .address = patch->trampoline_at + HS_TRAMPOLINE_REAL_AT };
	problem = emit_real_entry(&real, patch, end);

	struct emitter jump = { .next = patch->patched, .address = patch->address };
	emit_jump(&jump, patch->trampoline_at);
	memcpy(patch->original, (const void *)patch->address, JUMP_BYTES);
	if (!problem && (real.is_out_of_reach || jump.is_out_of_reach))
		return "lies too far from any free page";
	return problem;
}

bool hs_is_direct_call(uint64_t return_address, uint64_t function)
{
	int32_t distance;
	__builtin_memcpy(&distance, (const void *)(return_address - sizeof(distance)),
	                 sizeof(distance));
	return return_address + (uint64_t)(int64_t)distance == function &&
	       *(const uint8_t *)(return_address - JUMP_BYTES) == CALL;
}

/* The processor sees its own stores to code. */
void hs_code_has_changed(struct hs_address_range range)
{
	(void)range;
}
