#include "decoder/replay/sharing.h"

struct hs_layer {
	struct hs_layer *parent;
	struct hs_layer *children[2];
	struct hs_layer **leaf; /* NULL if it is frozen. */
	uint64_t since; /* Of the blocks that can be seen from here, those born later are its. */
	uint32_t first_block;
	struct hs_hash_map dropped;
};

static struct hs_layer *new_leaf(struct hs_layer **leaf, struct hs_layer *parent, uint64_t since)
{
	*leaf = hs_new(struct hs_layer);
	**leaf = (struct hs_layer){ parent, .leaf = leaf, .since = since };
	return *leaf;
}

void hs_sharing_start(struct hs_layer **leaf)
{
	new_leaf(leaf, NULL, 0);
}

void hs_sharing_fork(struct hs_sharing *sharing, struct hs_layer **parent, struct hs_layer **child)
{
	struct hs_layer *frozen = *parent;
	frozen->leaf = NULL;
	frozen->children[0] = new_leaf(parent, frozen, ++sharing->clock);
	frozen->children[1] = new_leaf(child, frozen, sharing->clock);
}

static void set_first(struct hs_sharing *sharing, struct hs_layer *layer, uint32_t id)
{
	layer->first_block = id;
	if (id)
		sharing->blocks.items[id].first_of = layer;
}

/* Adds the whole ring that `id` is in. */
static void add_ring(struct hs_sharing *sharing, struct hs_layer *layer, uint32_t id)
{
	struct hs_shared_block *blocks = sharing->blocks.items;
	const uint32_t first = layer->first_block;
	if (!first) {
		set_first(sharing, layer, id);
		return;
	}
	const uint32_t last = blocks[first].previous, added_last = blocks[id].previous;
	blocks[id].first_of = NULL;
	blocks[last].next = id;
	blocks[id].previous = last;
	blocks[added_last].next = first;
	blocks[first].previous = added_last;
}

void hs_sharing_add(struct hs_sharing *sharing, struct hs_layer *leaf, uint32_t id)
{
	*hs_vector_at_grown(&sharing->blocks, id) =
		(struct hs_shared_block){ ++sharing->clock, id, id, NULL };
	add_ring(sharing, leaf, id);
}

static void remove_block(struct hs_sharing *sharing, uint32_t id)
{
	struct hs_shared_block *blocks = sharing->blocks.items, *block = &blocks[id];
	blocks[block->previous].next = block->next;
	blocks[block->next].previous = block->previous;
	if (block->first_of)
		set_first(sharing, block->first_of, block->next == id ? 0 : block->next);
	sharing->gone(sharing->context, id);
}

static struct hs_layer *sibling_of(const struct hs_layer *layer)
{
	return layer->parent->children[layer->parent->children[0] == layer];
}

bool hs_sharing_is_private(const struct hs_sharing *sharing, const struct hs_layer *leaf,
                           uint32_t id)
{
	return sharing->blocks.items[id].birth > leaf->since;
}

bool hs_sharing_is_alone(const struct hs_layer *leaf)
{
	return !leaf->parent;
}

void hs_sharing_drop(struct hs_sharing *sharing, struct hs_layer *leaf, uint32_t id)
{
	for (struct hs_layer *layer = leaf; !hs_sharing_is_private(sharing, layer, id);
	     layer = layer->parent) {
		if (!hs_hash_map_remove(&sibling_of(layer)->dropped, id)) {
			hs_hash_map_put(&layer->dropped, id, NULL);
			return;
		}
	}
	remove_block(sharing, id);
}

/* The survivor is all that is left under its parent, which takes its place. */
static void join_with_parent(struct hs_sharing *sharing, struct hs_layer *survivor)
{
	struct hs_layer *parent = survivor->parent;
	if (survivor->first_block)
		add_ring(sharing, parent, survivor->first_block);
	parent->leaf = survivor->leaf;
	if (parent->leaf)
		*parent->leaf = parent;
	for (size_t i = 0; !parent->leaf && i < 2; i++) {
		parent->children[i] = survivor->children[i];
		parent->children[i]->parent = parent;
	}

	const struct hs_hash_entry *entry;
	for (size_t at = 0; (entry = hs_hash_map_next(&survivor->dropped, &at));)
		hs_sharing_drop(sharing, parent, (uint32_t)entry->key);
	hs_hash_map_free(&survivor->dropped);
	free(survivor);
}

void hs_sharing_exit(struct hs_sharing *sharing, struct hs_layer **leaf)
{
	struct hs_layer *layer = *leaf;
	while (layer->first_block)
		remove_block(sharing, layer->first_block);
	if (layer->parent)
		join_with_parent(sharing, sibling_of(layer));
	hs_hash_map_free(&layer->dropped);
	free(layer);
	*leaf = NULL;
}
