/*
 * preload/stack/rule.h: how to get from a frame to its caller, in a form that is quick to follow.
 */
#pragma once

#include "preload/modules/modules.h"

enum hs_rule_kind {
	HS_RULE_PLAIN,    /* The CFA is base + cfa_offset. */
	HS_RULE_INDIRECT, /* The CFA is the word there, plus cfa_addend: a realigned stack. */
	HS_RULE_SIGNAL,   /* Likewise, but the caller was interrupted, maybe on another stack. */
	HS_RULE_LINKED,   /* Plain, but interrupted with its return address in the link register. */
	HS_RULE_OUTERMOST, /* There is no caller. */
	HS_RULE_NONE,      /* There is no unwind data. */
	HS_RULE_NO_CODE,   /* The word is no return address, so the step to it went astray. */
	HS_RULE_UNUSUAL,   /* It takes registers that the fast walk does not follow. */
};

enum hs_fp_fate {
	HS_FP_KEPT,
	HS_FP_SAVED_NEAR_CFA,
	HS_FP_SAVED_NEAR_BASE,
	HS_FP_LOST,
};

/* The CFA is the caller's stack pointer. The base is the frame's own sp or fp. */
struct hs_rule {
	uint8_t kind;
	bool base_is_fp;
	uint8_t fp_fate;
	int8_t cfa_addend;
	int32_t cfa_offset;
	int32_t return_offset; /* From the CFA; in a signal frame, from the base. */
	int32_t fp_offset;
};

/* `module` may be NULL. Needs what hs_unwinder_step() needs. */
struct hs_rule hs_rule_learn(const struct hs_loaded_module *module, uint64_t return_address);
