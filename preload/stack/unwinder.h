/*
 * preload/stack/unwinder.h: one step from a frame to its caller, over registers and memory of our
 * choosing.
 *
 * libunwind and libgcc can do as much, but they take the loader's lock and call functions that the
 * program may have replaced.
 */
#pragma once

#include "preload/modules/modules.h"

struct hs_unwind_step {
	/* In: the frame's, with the address to look up as PC. Out: the caller's; 0 if unknown. */
	uint64_t registers[HS_REGISTER_COUNT];
	uint64_t wanted_registers; /* Bits. SP and PC come anyway. */
	bool is_made_up; /* The words are no addresses, so no signature is to be taken off. */
	bool (*read)(uint64_t address, uint64_t *value, void *context);
	void *context;
	bool left_signal_frame; /* Out: the caller's PC is no return address. */
};

enum hs_step_result {
	HS_STEPPED,
	HS_STEP_OUTERMOST,
	HS_STEP_NO_INFO,
	HS_STEP_NO_CODE, /* The PC is not the address of any code. */
	HS_STEP_FAILED
};

/* `module` may be NULL. Needs HS_LOCK_MODULES, and a tracer stack. */
enum hs_step_result hs_unwinder_step(const struct hs_loaded_module *module,
                                     struct hs_unwind_step *step);

/* hs_cfi_cold_part(), with the same needs. */
struct hs_address_range hs_unwinder_cold_part(const struct hs_loaded_module *module,
                                              uint64_t function);
