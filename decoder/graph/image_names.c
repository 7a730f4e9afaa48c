#include "decoder/graph/image_names.h"

static struct hs_image_stack add_location(struct hs_image_names *table, struct hs_names *names,
                                          uint32_t location)
{
	struct hs_image_stack *stored = hs_vector_at_grown(&table->stored_by_location, location);
	if (stored->frame_count)
		return *stored;

	stored->first_frame = (uint32_t)table->frames.count;
	stored->frame_count = (uint32_t)hs_location_frame_count(names, location);
	for (size_t i = 0; i < stored->frame_count; i++) {
		const struct hs_frame frame = hs_location_frame(names, location, i);
		const uint32_t function = hs_string_table_add(&table->strings, frame.function);
		const uint32_t file = hs_string_table_add(&table->strings, frame.file);
		hs_vector_push(&table->frames, { function, file, frame.line });
		stored->module = hs_string_table_add(&table->strings, frame.module);
		stored->offset = frame.offset;
	}
	return *stored;
}

static uint32_t stored_number(struct hs_image_names *table, uint32_t stack)
{
	return hs_stack_is_root(stack) ? stack
	                               : *hs_vector_at_grown(&table->stored_by_stack, stack);
}

uint32_t hs_image_names_add_stack(struct hs_image_names *table, struct hs_names *names,
                                  uint32_t stack)
{
	const struct hs_stacks *stacks = &names->replay->stacks;
	uint32_t way[HS_MAX_DEPTH];
	size_t depth = 0;

	hs_vector_at_grown(&table->stacks, HS_STACK_ROOTS - 1);
	for (; !hs_stack_is_root(stack) && !stored_number(table, stack);
	     stack = hs_stack_parent(stacks, stack))
		way[depth++] = stack;

	uint32_t number = stored_number(table, stack);
	while (depth--) {
		struct hs_image_stack stored =
			add_location(table, names, hs_stack_location(stacks, way[depth]));
		stored.parent = number;
		number = table->stored_by_stack.items[way[depth]] = (uint32_t)table->stacks.count;
		hs_vector_push(&table->stacks, stored);
	}
	return number;
}

void hs_image_names_free(struct hs_image_names *table)
{
	hs_string_table_free(&table->strings);
	hs_vector_free(&table->stacks);
	hs_vector_free(&table->frames);
	hs_vector_free(&table->stored_by_stack);
	hs_vector_free(&table->stored_by_location);
}
