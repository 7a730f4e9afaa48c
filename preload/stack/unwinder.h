/*
 * preload/stack/unwinder.h: one step of libunwind, over registers and memory of our choosing.
 *
 * libunwind is loaded privately, because some builds export _Unwind_* and would displace the
 * program's own. Only a private address space is used, so that it calls neither malloc nor the
 * loader, and remembers nothing that an unload could make stale.
 */
#pragma once

#include "preload/modules/modules.h"

/* Call while aside, and only where dlopen is safe. Warns if it fails. */
bool hs_unwinder_load(void);

bool hs_unwinder_is_loaded(void);

/* In a forked child: gives libunwind up if another thread was inside it. */
void hs_unwinder_after_fork(void);

struct hs_unwind_step {
	/* In: the frame's, with the address to look up as PC. Out: the caller's; 0 if unknown. */
	uint64_t registers[HS_REGISTER_COUNT];
	uint64_t wanted_registers; /* Bits. SP and PC come anyway. */
	bool is_made_up; /* The words are no addresses, so no signature is to be taken off. */
	/* Reads a word that lies outside the module. */
	bool (*read)(uint64_t address, uint64_t *value, void *context);
	void *context;
	bool left_signal_frame; /* Out: the caller's PC is no return address. */
};

enum hs_step_result {
	HS_STEPPED,
	HS_STEP_OUTERMOST,
	HS_STEP_NO_INFO,
	HS_STEP_FAILED
};

/* Needs HS_LOCK_MODULES, inside the fork gate. */
enum hs_step_result hs_unwinder_step(const struct hs_module *module, struct hs_unwind_step *step);
