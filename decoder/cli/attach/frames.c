#include "decoder/cli/attach/frames.h"

#include <ucontext.h>

#include "common/cfi.h"

enum {
	/* DWARF's numbers. */
	SP = 7,
	PC = 16,
	MAX_FRAMES = 4096,
	MAX_UNWIND_BYTES = 256 * HS_MIB,
	MAX_STACK_BYTES = 64 * HS_MIB,
	/* How much is searched of a stack whose top is not known. */
	OTHER_STACK_BYTES = 64 * HS_KIB,
	USER_CODE_SEGMENT = 0x33,
};

/* From the index or the data, whichever comes first, to the end of their segment. */
static void copy_unwind_data(const struct hs_tracee *tracee, struct hs_tracee_module *module,
                             uint64_t index)
{
	int32_t distance = 0;
	hs_tracee_read(tracee, index + sizeof(uint32_t), &distance, sizeof(distance));
	uint64_t data = index + sizeof(uint32_t) + (uint64_t)(int64_t)distance;

	hs_vector_for_each(header, &module->headers) {
		const struct hs_address_range segment = { module->bias + header->p_vaddr,
			                                  header->p_filesz };
		if (header->p_type != PT_LOAD || !hs_range_holds(segment, index) ||
		    !hs_range_holds(segment, data) || module->unwind_copy)
			continue;
		uint64_t start = hs_align_down(HS_MIN(index, data), sizeof(uint64_t));
		size_t size =
			HS_MIN(segment.start + segment.size - start, (size_t)MAX_UNWIND_BYTES);
		module->unwind_copy = hs_alloc(size, 1);
		module->unwind_range = (struct hs_address_range){
			start, hs_tracee_read_some(tracee, start, module->unwind_copy, size)
		};
	}
}

static struct hs_address_range readable_at(const void *context, uint64_t address)
{
	const struct hs_tracee_module *module = context;
	const struct hs_address_range copy = { (uintptr_t)module->unwind_copy,
		                               module->unwind_range.size };
	return hs_range_holds(copy, address) ? copy : (struct hs_address_range){ 0 };
}

/* Unwind data counts from itself, so in a copy every address is shifted by the same amount. */
static bool find_row(const struct hs_tracee *tracee, uint64_t address, struct hs_cfi_row *row)
{
	struct hs_tracee_module *module = hs_tracee_module_at(tracee, address);
	if (!module)
		return false;
	hs_vector_for_each(header, &module->headers) {
		if (header->p_type != PT_GNU_EH_FRAME)
			continue;
		uint64_t index = module->bias + header->p_vaddr;
		if (!module->unwind_copy)
			copy_unwind_data(tracee, module, index);
		uint64_t shift = (uintptr_t)module->unwind_copy - module->unwind_range.start;
		const struct hs_cfi_module copy = { index + shift, readable_at, module };
		if (!hs_cfi_find_row(&copy, address + shift, row))
			return false;
		row->function.start -= shift;
		return true;
	}
	return false;
}

struct hs_address_range hs_tracee_function_at(const struct hs_tracee *tracee, uint64_t address)
{
	struct hs_cfi_row row;
	return find_row(tracee, address, &row) ? row.function : (struct hs_address_range){ 0 };
}

/* Rules that take an expression are rare enough to be taken for the end of what is known. */
static bool step(const struct hs_tracee *tracee, const struct hs_cfi_row *row,
                 uint64_t registers[HS_CFI_REGISTER_COUNT])
{
	if (row->cfa.kind != HS_CFI_REGISTER || row->cfa.number >= HS_CFI_REGISTER_COUNT ||
	    row->registers[PC].kind == HS_CFI_SAME_VALUE)
		return false;
	uint64_t before[HS_CFI_REGISTER_COUNT];
	memcpy(before, registers, sizeof(before));
	uint64_t cfa = before[row->cfa.number] + (uint64_t)row->cfa.offset;

	for (size_t i = 0; i < HS_CFI_REGISTER_COUNT; i++) {
		const struct hs_cfi_rule *rule = &row->registers[i];
		if (rule->kind == HS_CFI_OFFSET) {
			if (!hs_tracee_read(tracee, cfa + (uint64_t)rule->offset, &registers[i],
			                    sizeof(*registers)))
				return false;
		} else if (rule->kind == HS_CFI_REGISTER && rule->number < HS_CFI_REGISTER_COUNT) {
			registers[i] = before[rule->number];
		} else if (rule->kind != HS_CFI_SAME_VALUE && rule->kind != HS_CFI_UNDEFINED) {
			return false;
		}
	}
	registers[SP] = cfa;
	return true;
}

struct hs_tracee_frames hs_tracee_unwind(const struct hs_tracee *tracee,
                                         const struct hs_stopped_thread *thread)
{
	const struct user_regs_struct *in = &thread->registers;
	uint64_t registers[HS_CFI_REGISTER_COUNT] = {
		in->rax, in->rdx, in->rcx, in->rbx, in->rsi, in->rdi, in->rbp, in->rsp, in->r8,
		in->r9,  in->r10, in->r11, in->r12, in->r13, in->r14, in->r15, in->rip,
	};
	struct hs_tracee_frames frames = { .end = HS_FRAMES_CUT };

	while (frames.code.count < MAX_FRAMES) {
		/* A call may be a function's last instruction. */
		uint64_t address = registers[PC] - (frames.code.count > 0);
		hs_vector_push(&frames.code, address);
		frames.last_sp = registers[SP];

		struct hs_cfi_row row;
		if (!find_row(tracee, address, &row))
			break;
		if (row.is_signal_frame || row.registers[PC].kind == HS_CFI_UNDEFINED) {
			frames.end = row.is_signal_frame ? HS_FRAMES_AT_SIGNAL : HS_FRAMES_COMPLETE;
			break;
		}
		if (!step(tracee, &row, registers))
			break;
	}
	return frames;
}

/* glibc keeps a thread's descriptor atop its stack. */
struct hs_address_range hs_tracee_own_stack(const struct hs_tracee *tracee,
                                            const struct hs_stopped_thread *thread)
{
	const uint64_t sp = thread->registers.rsp, descriptor = thread->registers.fs_base;
	const struct hs_tracee_area *area = hs_tracee_area_at(tracee, sp);
	if (area && strcmp(area->name, "[stack]") == 0)
		return area->range;
	if (area && hs_range_holds(area->range, descriptor) && descriptor - sp < MAX_STACK_BYTES)
		return (struct hs_address_range){ area->range.start,
			                          descriptor - area->range.start };
	return (struct hs_address_range){ 0 };
}

hs_address_list hs_tracee_interrupted_code(const struct hs_tracee *tracee,
                                           const struct hs_stopped_thread *thread, uint64_t sp)
{
	const struct hs_address_range stack = hs_tracee_own_stack(tracee, thread);
	sp = hs_align_down(sp, sizeof(uint64_t));
	size_t size = hs_range_holds(stack, sp) ? stack.start + stack.size - sp : OTHER_STACK_BYTES;
	hs_auto_free uint64_t *words = hs_alloc(size + sizeof(uint64_t), 1);
	size_t count = hs_tracee_read_some(tracee, sp, words, size) / sizeof(uint64_t);

	/* The general registers are followed by a pointer to the others, which lie close above. */
	hs_address_list found = { 0 };
	for (size_t at = 0; at + NGREG < count; at++) {
		if ((uint16_t)words[at + REG_CSGSFS] == USER_CODE_SEGMENT &&
		    words[at + NGREG] - (sp + at * sizeof(uint64_t)) < HS_KIB)
			hs_vector_push(&found, words[at + REG_RIP]);
	}
	return found;
}
