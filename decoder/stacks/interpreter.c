#include "decoder/stacks/interpreter.h"

enum owner {
	OWNER_INTERPRETER,
	OWNER_OTHER,
	OWNER_EITHER, /* A program, which may have an interpreter linked in. */
};

static enum owner owner_of(struct hs_stacks *stacks, const char *module)
{
	bool added;
	uint64_t *owner = hs_hash_map_put(&stacks->owner_by_module, (uintptr_t)module, &added);
	if (added)
		*owner = hs_is_interpreters_module(module) ? OWNER_INTERPRETER
		         : strstr(basename(module), ".so") ? OWNER_OTHER
		                                           : OWNER_EITHER;
	return *owner;
}

bool hs_stack_is_interpreters(struct hs_stacks *stacks, uint32_t stack)
{
	uint32_t location = hs_stack_location(stacks, stack);
	if (hs_location_is_interpreted(stacks, location)) {
		const struct hs_frame frame = hs_location_frame(stacks, location, 0);
		return frame.file && hs_frame_language(&frame)->owns_file(frame.file);
	}

	const char *module = hs_location_module(stacks, location);
	enum owner owner = module ? owner_of(stacks, module) : OWNER_OTHER;
	if (owner != OWNER_EITHER)
		return owner == OWNER_INTERPRETER;
	const char *function = hs_location_function(stacks, location);
	return function && hs_is_interpreters_function(function);
}

static bool is_passed_over(struct hs_stacks *stacks, uint32_t stack)
{
	return (!stacks->wrappers.keeps_native &&
	        !hs_location_is_interpreted(stacks, hs_stack_location(stacks, stack))) ||
	       hs_stack_is_interpreters(stacks, stack);
}

void hs_skip_to_script(struct hs_stacks *stacks, struct hs_frame_cursor *cursor)
{
	while (hs_stack_is_interpreted(stacks, hs_stack_parent(stacks, cursor->stack)) &&
	       is_passed_over(stacks, cursor->stack))
		*cursor = hs_all_frames_of(hs_stack_parent(stacks, cursor->stack));
}
