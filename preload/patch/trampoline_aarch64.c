#include <string.h>

#include "preload/patch/trampoline.h"

#define BTI_C 0xd503245fU
#define BREAKPOINT 0xd4200000U
#define BRANCH 0x14000000U
#define BRANCH_WITH_LINK 0x94000000U
#define BRANCH_TO_X16 0xd61f0200U
#define LOAD_LITERAL 0x58000000U
#define MOVE_TO_W17 0x52800011U

enum {
	WORD_BYTES = 4,
	LINK_REGISTER = 30,
};

/* Where an instruction keeps the distance to its target, in words. No bits: it has none. */
struct field {
	unsigned shift;
	unsigned bits;
};

static struct field target_field(uint32_t word)
{
	if ((word & 0x7c000000) == BRANCH)
		return (struct field){ 0, 26 };
	/* b.cond, and cbz and cbnz. */
	if ((word & 0xff000000) == 0x54000000 || (word & 0x7e000000) == 0x34000000)
		return (struct field){ 5, 19 };
	/* tbz and tbnz. */
	if ((word & 0x7e000000) == 0x36000000)
		return (struct field){ 5, 14 };
	return (struct field){ 0 };
}

static uint64_t sign_extend(uint64_t value, unsigned bits)
{
	return (uint64_t)((int64_t)(value << (64 - bits)) >> (64 - bits));
}

static uint64_t target_of(uint64_t address, struct field field)
{
	return address +
	       sign_extend(*(const uint32_t *)address >> field.shift, field.bits) * WORD_BYTES;
}

struct emitter {
	uint8_t *next;
	uint64_t address; /* Where that byte will be. */
	bool is_out_of_reach;
};

static void emit(struct emitter *out, uint32_t word)
{
	memcpy(out->next, &word, sizeof(word));
	out->next += sizeof(word);
	out->address += sizeof(word);
}

static void emit_branch(struct emitter *out, uint64_t target)
{
	uint64_t distance = target - out->address;
	out->is_out_of_reach |= sign_extend(distance, 28) != distance;
	emit(out, BRANCH | (uint32_t)(distance / WORD_BYTES & 0x3ffffff));
}

/* The value lies in the code, which steps over it. */
static void emit_load(struct emitter *out, unsigned number, uint64_t value)
{
	emit(out, LOAD_LITERAL | 2 << 5 | number);
	emit_branch(out, out->address + 3 * WORD_BYTES);
	emit(out, (uint32_t)value);
	emit(out, (uint32_t)(value >> 32));
}

static const char *move_instruction(struct emitter *out, uint64_t address)
{
	const uint32_t word = *(const uint32_t *)address;
	const struct field field = target_field(word);

	/* A literal load, an exception, a call through a register, and an exclusive access. */
	if ((word & 0x3b000000) == 0x18000000 || (word & 0xff000000) == 0xd4000000 ||
	    (word & 0xfeff0000) == 0xd63f0000 || (word & 0x3f800000) == 0x08000000)
		return "begins with an instruction that cannot be moved";

	if ((word & 0x1f000000) == 0x10000000) {
		/* adr, or with the top bit adrp. */
		uint64_t distance = sign_extend((word >> 5 & 0x7ffff) << 2 | (word >> 29 & 3), 21);
		emit_load(out, word & 0x1f,
		          word >> 31 ? hs_align_down(address, 4096) + distance * 4096
		                     : address + distance);
	} else if (field.bits == 26) {
		if ((word & 0xfc000000) == BRANCH_WITH_LINK)
			emit_load(out, LINK_REGISTER, address + WORD_BYTES);
		emit_branch(out, target_of(address, field));
	} else if (field.bits) {
		/* The same test, which now leads to a branch that reaches further. */
		emit(out, (word & ~(((1U << field.bits) - 1) << field.shift)) | 2U << field.shift);
		emit_branch(out, out->address + 2 * WORD_BYTES);
		emit_branch(out, target_of(address, field));
	} else {
		emit(out, word);
	}
	return NULL;
}

/* A branch to the very start is refused too: it would look like a new call. */
static bool branches_back(struct hs_address_range function, uint64_t patch_end)
{
	const struct hs_address_range patched = { function.start, patch_end - function.start };
	for (uint64_t at = function.start; hs_range_holds(function, at); at += WORD_BYTES) {
		const struct field field = target_field(*(const uint32_t *)at);
		if (field.bits && hs_range_holds(patched, target_of(at, field)) &&
		    !hs_is_direct_call(at + WORD_BYTES, function.start))
			return true;
	}
	return false;
}

/* Any call may lose x16 and x17 to a linker's veneer, so they are free. */
static void emit_way_to_hook(struct emitter *out, const struct hs_diversion *diversion)
{
	emit(out, MOVE_TO_W17 | (uint32_t)(uint16_t)diversion->entry_number << 5);
	emit_load(out, 16, (uintptr_t)diversion->hook);
	emit(out, BRANCH_TO_X16);
}

const char *hs_trampoline_build(struct hs_patch *patch, const struct hs_diversion *diversion)
{
	const struct hs_address_range function = diversion->function;
	const uint32_t first = *(const uint32_t *)function.start;
	/* Where indirect branches are checked, they may land only on bti, paciasp or pacibsp. */
	bool is_landing = (first & 0xffffff3f) == 0xd503241f || (first & 0xffffffbf) == 0xd503233f;
	patch->address = function.start;
	patch->size = is_landing ? 2 * WORD_BYTES : WORD_BYTES;
	const uint64_t end = patch->address + patch->size;

	if (function.size < patch->size)
		return "is too short to hold a jump";
	if (branches_back(function, end))
		return "jumps back into its first bytes";

	struct emitter out = { .next = patch->trampoline, .address = patch->trampoline_at };
	emit_way_to_hook(&out, diversion);
	for (uint64_t at = patch->address; at < end; at += WORD_BYTES) {
		const char *problem = move_instruction(&out, at);
		if (problem)
			return problem;
	}
	emit_branch(&out, end);
	while (out.next < patch->trampoline + sizeof(patch->trampoline))
		emit(&out, BREAKPOINT);

	struct emitter jump = { .next = patch->patched, .address = patch->address };
	if (is_landing)
		emit(&jump, BTI_C);
	emit_branch(&jump, patch->trampoline_at);
	memcpy(patch->original, (const void *)patch->address, patch->size);
	return out.is_out_of_reach || jump.is_out_of_reach ? "lies too far from any free page"
	                                                   : NULL;
}

bool hs_is_direct_call(uint64_t return_address, uint64_t function)
{
	const uint64_t call = return_address - WORD_BYTES;
	return (*(const uint32_t *)call & 0xfc000000) == BRANCH_WITH_LINK &&
	       target_of(call, (struct field){ 0, 26 }) == function;
}

/* A cache line has a word at least. */
void hs_code_has_changed(struct hs_address_range range)
{
	for (uint64_t at = range.start; hs_range_holds(range, at); at += WORD_BYTES)
		__asm__ volatile("dc cvau, %0\n dsb ish\n ic ivau, %0" : : "r"(at) : "memory");
	__asm__ volatile("dsb ish\n isb" : : : "memory");
}
