#include "preload/stack/walk_slowly.h"

#include "preload/base/lock.h"
#include "preload/stack/rule_table.h"
#include "preload/stack/unwinder.h"

enum {
	MAX_OWN_FRAMES = 16
};

struct slow_walk {
	const struct hs_walk_request *request;
	struct hs_cached_stack *stack;
	struct hs_bounds bounds;
	struct hs_unwind_step step;
};

static bool read_stack(uint64_t address, uint64_t *value, void *bounds)
{
	if (!hs_bounds_allow(bounds, address))
		return false;
	*value = *(const volatile uint64_t *)address;
	return true;
}

static enum hs_step_result step_out(struct slow_walk *walk, uint64_t frame_address)
{
	uint64_t sp = walk->step.registers[HS_REGISTER_SP];
	walk->step.registers[HS_REGISTER_PC] = frame_address - 1;
	hs_rule_of(walk->request->lane, frame_address);

	hs_lock(HS_LOCK_MODULES);
	enum hs_step_result result =
		hs_unwinder_step(hs_modules_find_locked(frame_address - 1), &walk->step);
	hs_unlock(HS_LOCK_MODULES);

	uint64_t callers_sp = walk->step.registers[HS_REGISTER_SP];
	if (result != HS_STEPPED)
		return result;
	if (walk->step.left_signal_frame)
		walk->bounds = hs_bounds_at(walk->request->own_stack, callers_sp);
	bool has_moved_on = walk->step.left_signal_frame ? callers_sp != sp : callers_sp >= sp;
	return has_moved_on ? HS_STEPPED : HS_STEP_FAILED;
}

/* Steps out of the tracer's own frames, to learn the registers of the hook's caller. */
static bool reach_hooks_caller(struct slow_walk *walk)
{
	const uint64_t *registers = walk->step.registers;
	uint64_t callers_sp = hs_hook_frame_caller_sp(walk->request->frame);

	for (int i = 0; i < MAX_OWN_FRAMES && registers[HS_REGISTER_SP] < callers_sp; i++) {
		if (step_out(walk, registers[HS_REGISTER_PC]) != HS_STEPPED)
			return false;
	}
	return registers[HS_REGISTER_SP] == callers_sp;
}

static void walk_frames(void *argument)
{
	struct slow_walk *walk = argument;
	struct hs_cached_stack *stack = walk->stack;
	uint64_t address = walk->request->frame->return_address;
	bool has_registers = reach_hooks_caller(walk);
	enum hs_step_result result;

	*stack = (struct hs_cached_stack){ .has_offsets = false };
	do {
		/* Nothing is verified by this offset. It only tells where the frame begins. */
		uint64_t bottom = walk->step.registers[HS_REGISTER_SP];
		int32_t offset = (int32_t)((bottom - (uintptr_t)walk->request->frame) / 8);
		stack->words[stack->depth++] = (struct hs_stack_word){ .value = address,
			                                               .offset = offset,
			                                               .kind = HS_WORD_RETURN };
		result = has_registers ? step_out(walk, address) : HS_STEP_FAILED;
		address = walk->step.registers[HS_REGISTER_PC] + walk->step.left_signal_frame;
	} while (result == HS_STEPPED && stack->depth < walk->request->max_depth);

	stack->depth -= result == HS_STEP_NO_CODE && stack->depth > 1;
	stack->word_count = stack->depth;
	stack->words[stack->depth].kind = HS_WORD_END;
	stack->end = result == HS_STEPPED          ? HS_STACK_CUT_AT_DEPTH
	             : result == HS_STEP_OUTERMOST ? HS_STACK_WHOLE
	                                           : HS_STACK_CUT_UNWINDING;
}

HS_COLD void hs_walk_slowly(const struct hs_walk_request *request, struct hs_cached_stack *stack)
{
	struct slow_walk walk = {
		.request = request,
		.stack = stack,
		.step = { .wanted_registers = UINT64_MAX,
		          .read = read_stack,
		          .context = &walk.bounds },
	};
	hs_capture_registers(walk.step.registers);
	walk.bounds = hs_bounds_at(request->own_stack, walk.step.registers[HS_REGISTER_SP]);
	hs_run_critical(request->lane->tracer_stack, walk_frames, &walk);
}
