#include "decoder/output/pack.h"

#include "decoder/replay/inheritance.h"
#include "decoder/symbols/packed.h"
#include "decoder/trace/rewrite.h"

static void hear_begin(void *context, struct hs_replay *replay)
{
	struct hs_pack *pack = context;
	/* A checkpoint is copied as it is, and has what was inherited. */
	if (replay->inheritance == HS_INHERITS_KNOWN && !replay->past)
		hs_replay_pack_inheritance(replay, &pack->packing);
	else if (!replay->past)
		return;
	const struct hs_live_block *block;
	for (size_t at = 0; pack->slim && (block = hs_replay_next_block(replay, &at));)
		hs_hash_map_put(&pack->inherited_addresses, block->address, NULL);
}

static void hear_other_block(void *context, struct hs_replay *replay,
                             const struct hs_block_header *header, const void *payload)
{
	(void)replay, (void)header, (void)payload;
	((struct hs_pack *)context)->has_other_records = true;
}

static void hear_other_note(void *context, struct hs_replay *replay, uint32_t type,
                            const void *fields, size_t size)
{
	(void)replay, (void)fields, (void)size;
	if (type < HS_NOTE_BREAK || type > HS_NOTE_SURVEYED)
		((struct hs_pack *)context)->has_other_records = true;
}

void hs_pack_listen(struct hs_pack *pack, struct hs_replay *replay)
{
	pack->slim |= hs_replay_is_slim(replay);
	hs_replay_listen(replay, (struct hs_listener){ .context = pack,
	                                               .begin = hear_begin,
	                                               .other_block = hear_other_block,
	                                               .other_note = hear_other_note });
}

static int compare_offsets(const void *left, const void *right)
{
	return hs_compare_u64(*(const uint64_t *)left, *(const uint64_t *)right);
}

typedef HS_VECTOR(uint64_t) offset_list;

static void pack_symbols(struct hs_pack *pack, const struct hs_stacks *stacks)
{
	hs_auto_free offset_list *lists = hs_alloc(stacks->modules.count, sizeof(*lists));
	for (uint32_t id = HS_NO_LOCATION + 1; id < hs_location_count(stacks); id++) {
		struct hs_location location = hs_location_get(stacks, id);
		if (location.module)
			hs_vector_push(&lists[location.module->id], location.offset);
	}

	for (size_t id = 0; id < stacks->modules.count; id++) {
		const struct hs_module *module = stacks->modules.items[id];
		hs_vector_sort(&lists[id], compare_offsets);
		struct hs_wanted_symbols wanted = { .offsets = lists[id].items,
			                            .offset_count = lists[id].count };
		/* Only snapshots need variables, and finding them reads all of a module's DWARF. */
		if (module->role != HS_MODULE_TRACER && pack->has_other_records && !pack->slim) {
			wanted.segments = module->segments;
			wanted.segment_count = module->segment_count;
		}
		if (module->path || wanted.offset_count > 0)
			hs_symbol_module_pack(module->symbols, &wanted, &pack->packing);
		hs_vector_free(&lists[id]);
	}
}

bool hs_pack_write(struct hs_pack *pack, struct hs_replay *replay, FILE *file, struct hs_error *err)
{
	pack_symbols(pack, replay->stacks);
	pack->packing.flags |= pack->slim ? HS_PACKED_SLIM : 0;
	return hs_trace_rewrite(hs_replay_trace(replay), &pack->packing, &pack->inherited_addresses,
	                        file, err);
}

void hs_pack_free(struct hs_pack *pack)
{
	hs_packing_free(&pack->packing);
	hs_hash_map_free(&pack->inherited_addresses);
}
