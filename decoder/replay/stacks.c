#include "decoder/replay/stacks.h"

void hs_stacks_init(struct hs_stacks *stacks)
{
	*stacks = (struct hs_stacks){ .nodes.is_tree = true };
	hs_location_id(stacks, (struct hs_location){ .module = HS_NO_MODULE });

	/* Added under a key that nobody asks for: a root's child may have no location too. */
	for (uint32_t root = 0; root < HS_STACK_ROOTS; root++) {
		hs_pair_table_id(&stacks->nodes, root, hs_pair_key(1, HS_NO_LOCATION));
		stacks->nodes.pairs.items[root].extra = root;
	}
}

void hs_stacks_free(struct hs_stacks *stacks)
{
	hs_pair_table_free(&stacks->nodes);
	hs_pair_table_free(&stacks->locations);
}

uint32_t hs_location_id(struct hs_stacks *stacks, struct hs_location location)
{
	return hs_pair_table_id(&stacks->locations, location.module, location.offset);
}

uint32_t hs_stack_child(struct hs_stacks *stacks, uint32_t parent, uint32_t location)
{
	uint32_t child = hs_pair_table_id(&stacks->nodes, parent, location);
	stacks->nodes.pairs.items[child].extra = stacks->nodes.pairs.items[parent].extra + 4;
	return child;
}
