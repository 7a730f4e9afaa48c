/*
 * The unwinder steps once over made-up registers, and each word that it reads is made up too. Every
 * such value is a tag: far from any other, so that a result shows which tag it came from, and how
 * far it is from it.
 */
#include "preload/stack/rule.h"

#include "preload/stack/unwinder.h"

#define FIRST_TAG ((uint64_t)0x70 << 56)

enum {
	TAG_SHIFT = 40,
	MAX_LOADS = 8
};

/* Tags after these stand for the words that were read, in order. */
enum {
	TAG_UNKNOWN = -1,
	TAG_SP,
	TAG_FP,
	TAG_LINK,
	TAG_OTHER_REGISTER,
	TAG_FIRST_LOAD
};

struct term {
	int tag;
	int32_t offset;
};

struct loads {
	int count;
	uint64_t addresses[MAX_LOADS];
};

static uint64_t value_of_tag(int tag)
{
	return FIRST_TAG + ((uint64_t)tag << TAG_SHIFT);
}

static struct term term_of(uint64_t value)
{
	uint64_t tag = (value - FIRST_TAG + ((uint64_t)1 << (TAG_SHIFT - 1))) >> TAG_SHIFT;
	if (tag >= TAG_FIRST_LOAD + MAX_LOADS)
		return (struct term){ TAG_UNKNOWN, 0 };
	int64_t offset = (int64_t)(value - value_of_tag((int)tag));
	if (offset < INT32_MIN / 2 || offset > INT32_MAX / 2)
		return (struct term){ TAG_UNKNOWN, 0 };
	return (struct term){ (int)tag, (int32_t)offset };
}

static bool read_tagged(uint64_t address, uint64_t *value, void *context)
{
	struct loads *loads = context;
	int index = 0;
	while (index < loads->count && loads->addresses[index] != address)
		index++;
	if (index == MAX_LOADS || term_of(address).tag == TAG_UNKNOWN)
		return false;

	loads->addresses[index] = address;
	loads->count = HS_MAX(loads->count, index + 1);
	*value = value_of_tag(TAG_FIRST_LOAD + index);
	return true;
}

/* The address that a term's word was read from. */
static struct term source_of(const struct loads *loads, struct term term)
{
	int index = term.tag - TAG_FIRST_LOAD;
	if (index < 0 || index >= loads->count)
		return (struct term){ TAG_UNKNOWN, 0 };
	return term_of(loads->addresses[index]);
}

/* The same, for a register that is just what was read. */
static struct term slot_of(const struct loads *loads, uint64_t value)
{
	struct term term = term_of(value);
	return term.offset == 0 ? source_of(loads, term) : (struct term){ TAG_UNKNOWN, 0 };
}

static void find_fp(struct hs_rule *rule, const struct loads *loads, uint64_t callers_fp,
                    struct term cfa, struct term base)
{
	struct term slot = slot_of(loads, callers_fp);

	if (slot.tag == cfa.tag) {
		rule->fp_fate = HS_FP_SAVED_NEAR_CFA;
		rule->fp_offset = slot.offset - cfa.offset;
	} else if (slot.tag == base.tag) {
		rule->fp_fate = HS_FP_SAVED_NEAR_BASE;
		rule->fp_offset = slot.offset;
	} else {
		/* The walk counts on each saved fp being used by one frame at most. */
		bool is_kept = callers_fp == value_of_tag(TAG_FP) && !rule->base_is_fp;
		rule->fp_fate = is_kept ? HS_FP_KEPT : HS_FP_LOST;
	}
}

/* The walk counts on return addresses lying in the order of their frames. */
static bool is_usual_return_offset(int32_t offset)
{
	return HS_RETURN_TELLS_SP ? offset == -(int)sizeof(uint64_t) : offset < 0;
}

static struct hs_rule rule_from_result(const struct hs_unwind_step *step, const struct loads *loads)
{
	const struct hs_rule unusual = { .kind = HS_RULE_UNUSUAL };
	struct term cfa = term_of(step->registers[HS_REGISTER_SP]);
	struct term return_slot = slot_of(loads, step->registers[HS_REGISTER_PC]);
	bool is_indirect = cfa.tag >= TAG_FIRST_LOAD;
	struct term base = is_indirect ? source_of(loads, cfa) : cfa;

	if ((base.tag != TAG_SP && base.tag != TAG_FP) ||
	    (is_indirect && cfa.offset != (int8_t)cfa.offset))
		return unusual;

	struct hs_rule rule = {
		.kind = is_indirect ? HS_RULE_INDIRECT : HS_RULE_PLAIN,
		.base_is_fp = base.tag == TAG_FP,
		.cfa_addend = (int8_t)(is_indirect ? cfa.offset : 0),
		.cfa_offset = base.offset,
		.return_offset = return_slot.offset - cfa.offset,
	};
	if (step->left_signal_frame) {
		if (!is_indirect || return_slot.tag != base.tag)
			return unusual;
		rule.kind = HS_RULE_SIGNAL;
		rule.return_offset = return_slot.offset;
	} else if (step->registers[HS_REGISTER_PC] == value_of_tag(TAG_LINK)) {
		if (cfa.tag != TAG_SP || cfa.offset < 0 ||
		    step->registers[HS_REGISTER_FP] != value_of_tag(TAG_FP))
			return unusual;
		return (struct hs_rule){ .kind = HS_RULE_LINKED, .cfa_offset = cfa.offset };
	} else if (return_slot.tag != cfa.tag || !is_usual_return_offset(rule.return_offset)) {
		return unusual;
	}
	find_fp(&rule, loads, step->registers[HS_REGISTER_FP], cfa, base);
	return rule;
}

struct hs_rule hs_rule_learn(const struct hs_loaded_module *module, uint64_t return_address)
{
	struct loads loads = { 0 };
	struct hs_unwind_step step = {
		.wanted_registers = 1U << HS_REGISTER_FP,
		.is_made_up = true,
		.read = read_tagged,
		.context = &loads,
	};
	for (int number = 0; number < HS_REGISTER_COUNT; number++)
		step.registers[number] =
			value_of_tag(number == HS_REGISTER_LINK ? TAG_LINK : TAG_OTHER_REGISTER);
	step.registers[HS_REGISTER_SP] = value_of_tag(TAG_SP);
	step.registers[HS_REGISTER_FP] = value_of_tag(TAG_FP);
	step.registers[HS_REGISTER_PC] = return_address - 1;

	switch (hs_unwinder_step(module, &step)) {
	case HS_STEPPED:
		return rule_from_result(&step, &loads);
	case HS_STEP_OUTERMOST:
		return (struct hs_rule){ .kind = HS_RULE_OUTERMOST };
	case HS_STEP_NO_INFO:
		return (struct hs_rule){ .kind = HS_RULE_NONE };
	case HS_STEP_NO_CODE:
		return (struct hs_rule){ .kind = HS_RULE_NO_CODE };
	default:
		return (struct hs_rule){ .kind = HS_RULE_UNUSUAL };
	}
}
