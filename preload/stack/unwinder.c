#include "preload/stack/unwinder.h"

#include "common/cfi.h"
#include "common/cfi_reader.h"
#include "preload/base/lock.h"
#include "preload/modules/loader.h"
#include "preload/stack/generated.h"

/* DW_OP_*: those that compilers, linkers and hand-written assembly use for unwinding. */
enum {
	OP_DEREF = 0x06,
	OP_CONST1U = 0x08, /* Then 1S, 2U, and so on. */
	OP_CONST8S = 0x0f,
	OP_CONSTU,
	OP_CONSTS,
	OP_DUP,
	OP_DROP,
	OP_OVER,
	OP_PICK,
	OP_SWAP,
	OP_AND = 0x1a,
	OP_MINUS = 0x1c,
	OP_MUL = 0x1e,
	OP_NEG,
	OP_NOT,
	OP_OR,
	OP_PLUS,
	OP_PLUS_UCONST,
	OP_SHL,
	OP_SHR,
	OP_SHRA,
	OP_XOR,
	OP_EQ = 0x29,
	OP_GE,
	OP_GT,
	OP_LE,
	OP_LT,
	OP_NE,
	OP_LIT0 = 0x30,
	OP_LIT31 = 0x4f,
	OP_BREG0 = 0x70,
	OP_BREG31 = 0x8f,
	OP_BREGX = 0x92,
	OP_NOP = 0x96,
};

enum {
	MAX_OPERANDS = 16
};

struct evaluation {
	const struct hs_unwind_step *step;
	uint64_t operands[MAX_OPERANDS];
	size_t count;
	bool has_failed;
};

static void push(struct evaluation *evaluation, uint64_t value)
{
	evaluation->has_failed |= evaluation->count == MAX_OPERANDS;
	if (!evaluation->has_failed)
		evaluation->operands[evaluation->count++] = value;
}

static uint64_t peek(struct evaluation *evaluation, size_t depth)
{
	evaluation->has_failed |= depth >= evaluation->count;
	return evaluation->has_failed ? 0 : evaluation->operands[evaluation->count - 1 - depth];
}

static uint64_t pop(struct evaluation *evaluation)
{
	uint64_t value = peek(evaluation, 0);
	evaluation->count -= !evaluation->has_failed;
	return value;
}

static uint64_t load(struct evaluation *evaluation, uint64_t address)
{
	const struct hs_unwind_step *step = evaluation->step;
	uint64_t value = 0;
	if (!evaluation->has_failed)
		evaluation->has_failed = !step->read(address, &value, step->context);
	return value;
}

static uint64_t register_value(struct evaluation *evaluation, uint64_t number)
{
	const uint64_t *registers = evaluation->step->registers;
	/*
	 * A call overwrites the link register. Only an interrupted frame is at a whole instruction.
	 */
	evaluation->has_failed |= number >= HS_REGISTER_COUNT || ((int)number == HS_REGISTER_LINK &&
	                                                          registers[HS_REGISTER_PC] % 4);
	return evaluation->has_failed ? 0 : registers[number];
}

static uint64_t combine(struct evaluation *evaluation, unsigned opcode)
{
	uint64_t right = pop(evaluation), left = pop(evaluation);
	switch (opcode) {
	case OP_AND:
		return left & right;
	case OP_OR:
		return left | right;
	case OP_XOR:
		return left ^ right;
	case OP_PLUS:
		return left + right;
	case OP_MINUS:
		return left - right;
	case OP_MUL:
		return left * right;
	case OP_SHL:
		return left << right % 64;
	case OP_SHR:
		return left >> right % 64;
	case OP_SHRA:
		return (uint64_t)((int64_t)left >> right % 64);
	case OP_EQ:
	case OP_NE:
		return (left == right) == (opcode == OP_EQ);
	case OP_GE:
	case OP_LT:
		return ((int64_t)left >= (int64_t)right) == (opcode == OP_GE);
	case OP_GT:
	case OP_LE:
		return ((int64_t)left > (int64_t)right) == (opcode == OP_GT);
	default:
		evaluation->has_failed = true;
		return 0;
	}
}

/* Takes its operands, and gives what it pushes. */
static uint64_t operate(struct evaluation *evaluation, unsigned opcode, struct hs_cfi_reader *code)
{
	uint64_t value;
	switch (opcode) {
	case OP_LIT0 ... OP_LIT31:
		return opcode - OP_LIT0;
	case OP_CONST1U ... OP_CONST8S: {
		unsigned size = 1U << (opcode - OP_CONST1U) / 2;
		return opcode % 2 ? (uint64_t)hs_cfi_signed(code, size)
		                  : hs_cfi_unsigned(code, size);
	}
	case OP_CONSTU:
	case OP_CONSTS:
		return hs_cfi_leb128(code, opcode == OP_CONSTS);
	case OP_BREG0 ... OP_BREG31:
	case OP_BREGX:
		value = opcode == OP_BREGX ? hs_cfi_uleb(code) : opcode - OP_BREG0;
		return register_value(evaluation, value) + (uint64_t)hs_cfi_sleb(code);
	case OP_DEREF:
		return load(evaluation, pop(evaluation));
	case OP_DUP:
	case OP_OVER:
		return peek(evaluation, opcode == OP_OVER);
	case OP_PICK:
		return peek(evaluation, hs_cfi_unsigned(code, 1));
	case OP_SWAP: {
		uint64_t top = pop(evaluation);
		value = pop(evaluation);
		push(evaluation, top);
		return value;
	}
	case OP_NEG:
		return -pop(evaluation);
	case OP_NOT:
		return ~pop(evaluation);
	case OP_PLUS_UCONST:
		return pop(evaluation) + hs_cfi_uleb(code);
	default:
		return combine(evaluation, opcode);
	}
}

static uint64_t evaluate(struct evaluation *evaluation, struct hs_address_range expression,
                         uint64_t cfa)
{
	struct hs_cfi_reader code = { expression.start, expression.start + expression.size, false };
	push(evaluation, cfa);
	while (code.at < code.end) {
		unsigned opcode = (unsigned)hs_cfi_unsigned(&code, 1);
		if (opcode == OP_DROP)
			pop(evaluation);
		else if (opcode != OP_NOP)
			push(evaluation, operate(evaluation, opcode, &code));
	}
	evaluation->has_failed |= code.has_failed;
	return pop(evaluation);
}

/* `number` is the register that the rule is for. */
static bool follow(const struct hs_unwind_step *step, const struct hs_cfi_rule *rule,
                   uint32_t number, uint64_t cfa, uint64_t *result)
{
	struct evaluation evaluation = { .step = step,
		                         .has_failed = rule->kind == HS_CFI_UNDEFINED };
	uint64_t value = cfa + (uint64_t)rule->offset;

	if (rule->kind == HS_CFI_SAME_VALUE)
		value = register_value(&evaluation, number);
	else if (rule->kind == HS_CFI_REGISTER)
		value = register_value(&evaluation, rule->number) + (uint64_t)rule->offset;
	else if (rule->kind == HS_CFI_EXPRESSION || rule->kind == HS_CFI_VAL_EXPRESSION)
		value = evaluate(&evaluation, rule->expression, cfa);
	if (rule->kind == HS_CFI_OFFSET || rule->kind == HS_CFI_EXPRESSION)
		value = load(&evaluation, value);

	*result = evaluation.has_failed ? 0 : value;
	return !evaluation.has_failed;
}

static bool is_wanted(const struct hs_unwind_step *step, int number)
{
	return step->wanted_registers >> number & 1 || number == HS_REGISTER_SP ||
	       number == HS_REGISTER_PC;
}

static enum hs_step_result follow_row(struct hs_unwind_step *step, struct hs_cfi_row *row)
{
	const struct hs_cfi_rule *return_rule = &row->registers[row->return_register];
	if (return_rule->kind == HS_CFI_UNDEFINED)
		return HS_STEP_OUTERMOST;

	uint64_t cfa, pc, callers[HS_REGISTER_COUNT] = { 0 };
	if (!follow(step, &row->cfa, 0, 0, &cfa) ||
	    (return_rule->kind == HS_CFI_SAME_VALUE && row->return_register == HS_REGISTER_PC) ||
	    !follow(step, return_rule, row->return_register, cfa, &pc))
		return HS_STEP_FAILED;
	if (!pc)
		return HS_STEP_OUTERMOST;

	if (row->registers[HS_REGISTER_SP].kind == HS_CFI_SAME_VALUE)
		row->registers[HS_REGISTER_SP].kind = HS_CFI_VAL_OFFSET;
	for (int number = 0; number < HS_REGISTER_PC; number++) {
		if (is_wanted(step, number))
			follow(step, &row->registers[number], number, cfa, &callers[number]);
	}
	callers[HS_REGISTER_PC] = step->is_made_up ? pc : hs_code_address(pc);
	step->left_signal_frame = row->is_signal_frame;
	memcpy(step->registers, callers, sizeof(callers));
	return HS_STEPPED;
}

/* The kernel has saved the registers at `saved`, in the order of their numbers. */
static enum hs_step_result leave_signal_frame(struct hs_unwind_step *step, uint64_t saved)
{
	for (int number = 0; number < HS_REGISTER_COUNT; number++, saved += sizeof(uint64_t)) {
		step->registers[number] = 0;
		if (is_wanted(step, number) &&
		    !step->read(saved, &step->registers[number], step->context))
			return HS_STEP_FAILED;
	}
	step->left_signal_frame = true;
	return HS_STEPPED;
}

static struct hs_address_range readable_at(const void *module, uint64_t address)
{
	return hs_module_readable_at(module, address);
}

static bool find_row(const struct hs_loaded_module *module, uint64_t address,
                     struct hs_cfi_row *row)
{
	_Static_assert(HS_CFI_REGISTER_COUNT == HS_REGISTER_COUNT, "a row has every register");
	const struct hs_cfi_module unwind_data = { module->eh_frame_header, readable_at, module };
	return hs_sys_is_readable(module->eh_frame_header) &&
	       hs_cfi_find_row(&unwind_data, address, row);
}

struct hs_address_range hs_unwinder_cold_part(const struct hs_loaded_module *module,
                                              uint64_t function)
{
	const struct hs_cfi_module unwind_data = { module->eh_frame_header, readable_at, module };
	return hs_sys_is_readable(module->eh_frame_header)
	               ? hs_cfi_cold_part(&unwind_data, function)
	               : (struct hs_address_range){ 0 };
}

enum hs_step_result hs_unwinder_step(const struct hs_loaded_module *module,
                                     struct hs_unwind_step *step)
{
	HS_ASSERT(hs_holds_lock(HS_LOCK_MODULES));
	size_t saved_at =
		hs_signal_registers_offset(step->registers[HS_REGISTER_PC], hs_sys_is_readable);
	if (saved_at)
		return leave_signal_frame(step, step->registers[HS_REGISTER_SP] + saved_at);

	struct hs_cfi_row row;
	uint64_t pc = step->registers[HS_REGISTER_PC];
	if ((module && find_row(module, pc, &row)) || hs_generated_find_row(module, pc, &row))
		return follow_row(step, &row);
	if (hs_loader_is_entry_code(pc))
		return HS_STEP_OUTERMOST;
	return hs_may_be_code(module, pc) ? HS_STEP_NO_INFO : HS_STEP_NO_CODE;
}
