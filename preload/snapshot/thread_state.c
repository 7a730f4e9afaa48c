#include "preload/snapshot/thread_state.h"

#include <sys/prctl.h>

#include "preload/base/libc.h"
#include "preload/base/lock.h"
#include "preload/modules/loader.h"
#include "preload/modules/next.h"
#include "preload/stack/bounds.h"
#include "preload/stack/unwinder.h"

enum {
	MAX_OWN_FRAMES = 16,
	MAX_FRAMES = 1 << 16,
	MAX_BYTES_ABOVE_FRAMES = 160, /* Less than any program's outermost frames take. */
};

void hs_thread_state_identify(struct hs_thread_state *state)
{
	*state = (struct hs_thread_state){ .thread_pointer = (uintptr_t)hs_libc.pthread_self(),
		                           .tid = hs_sys_gettid() };
	hs_syscall(SYS_prctl, PR_GET_NAME, state->name);
}

void hs_thread_state_from_signal(struct hs_thread_state *state, const ucontext_t *context)
{
	hs_thread_state_identify(state);
	hs_context_registers(context, state->registers);
	state->was_interrupted = true;

	/* Across a call to the kernel these hold only what earlier functions have left there. */
	if (!hs_context_is_in_system_call(context)) {
		state->red_zone_bytes = HS_RED_ZONE_BYTES;
		state->vector_registers = hs_context_vector_registers(context);
	}
}

static bool read_stack(uint64_t address, uint64_t *value, void *bounds)
{
	bool is_allowed = hs_bounds_allow(bounds, address);
	if (is_allowed)
		*value = *(const volatile uint64_t *)address;
	return is_allowed;
}

/* `*is_call` says whether the PC is a return address, before and after. */
static bool step_out(uint64_t registers[HS_REGISTER_COUNT], bool *is_call)
{
	struct hs_bounds bounds = { .is_own_stack = false };
	struct hs_unwind_step step = { .wanted_registers = UINT64_MAX,
		                       .read = read_stack,
		                       .context = &bounds };
	memcpy(step.registers, registers, sizeof(step.registers));

	step.registers[HS_REGISTER_PC] -= *is_call;
	hs_lock(HS_LOCK_MODULES);
	enum hs_step_result result =
		hs_unwinder_step(hs_modules_find_locked(step.registers[HS_REGISTER_PC]), &step);
	hs_unlock(HS_LOCK_MODULES);
	if (result != HS_STEPPED)
		return false;
	*is_call = !step.left_signal_frame;
	memcpy(registers, step.registers, sizeof(step.registers));
	return true;
}

bool hs_registers_step_out(uint64_t registers[HS_REGISTER_COUNT])
{
	uint64_t callers[HS_REGISTER_COUNT];
	bool is_call = true;
	memcpy(callers, registers, sizeof(callers));
	if (!step_out(callers, &is_call) || !is_call ||
	    callers[HS_REGISTER_SP] <= registers[HS_REGISTER_SP])
		return false;
	memcpy(registers, callers, sizeof(callers));
	return true;
}

uint64_t hs_thread_state_lowest_use(const struct hs_thread_state *state, uint64_t top)
{
	uint64_t registers[HS_REGISTER_COUNT];
	memcpy(registers, state->registers, sizeof(registers));
	uint64_t lowest = registers[HS_REGISTER_SP] - state->red_zone_bytes;

	bool is_call = !state->was_interrupted;
	for (size_t i = 0; i < MAX_FRAMES && step_out(registers, &is_call); i++)
		lowest = HS_MIN(lowest,
		                registers[HS_REGISTER_SP] - (is_call ? 0 : HS_RED_ZONE_BYTES));
	return registers[HS_REGISTER_SP] + MAX_BYTES_ABOVE_FRAMES >= top ? lowest : 0;
}

void hs_thread_state_leave_tracer(struct hs_thread_state *state, unsigned further_frames)
{
	for (int i = 0; hs_range_holds(hs_allocator.own_range, state->registers[HS_REGISTER_PC]);
	     i++) {
		if (i == MAX_OWN_FRAMES || !hs_registers_step_out(state->registers))
			return;
	}
	const struct hs_address_range libc = hs_loader_extent_of(hs_libc.module);
	while (further_frames-- && hs_range_holds(libc, state->registers[HS_REGISTER_PC]) &&
	       hs_registers_step_out(state->registers))
		continue;
}
