/* Any bytes as a trace, with their checksums put right so that they reach the parsers behind. */
#include <sys/mman.h>

#include "decoder/analysis/map/map.h"
#include "tests/fuzz/fuzz.h"

static void repair_live_buffer(uint8_t *payload, size_t payload_bytes)
{
	struct hs_live_buffer head;
	if (payload_bytes < sizeof(head))
		return;
	memcpy(&head, payload, sizeof(head));
	uint32_t size = (uint32_t)head.published;
	if (size > payload_bytes - sizeof(head))
		return;

	uint64_t parity = hs_live_seed(head.lane, head.position);
	for (size_t at = 0; at < size; at++)
		parity ^= (uint64_t)payload[sizeof(head) + at] << at % 8 * 8;
	head.published = hs_live_publication(size, parity);
	memcpy(payload, &head, sizeof(head));
}

static void repair(uint8_t *bytes, size_t size)
{
	struct hs_file_header file_header = hs_file_header_make();
	if (size > 2 * sizeof(file_header))
		memcpy(bytes, &file_header, sizeof(file_header));

	struct hs_stored_block block = { .offset = sizeof(file_header) };
	for (struct hs_block_header *header = &block.header; block.offset + sizeof(*header) <= size;
	     block.offset = hs_stored_block_end(&block)) {
		memcpy(header, bytes + block.offset, sizeof(*header));
		if (header->coding != HS_CODING_ZSTD)
			header->plain_bytes = header->stored_bytes;
		if (hs_stored_block_end(&block) <= size) {
			uint8_t *payload =
				bytes + hs_stored_block_end(&block) - header->stored_bytes;
			if (header->kind == HS_BLOCK_LIVE)
				repair_live_buffer(payload, header->stored_bytes);
			header->payload_crc = hs_crc32(payload, header->stored_bytes);
		}
		hs_block_header_seal(header);
		memcpy(bytes + block.offset, header, sizeof(*header));
	}
}

static void check_stack(const struct hs_replay *replay, uint32_t stack)
{
	const struct hs_stacks *stacks = replay->stacks;
	FUZZ_CHECK(stack < hs_stack_count(stacks) && hs_stack_depth(stacks, stack) <= HS_MAX_DEPTH);
	struct hs_location location = hs_location_get(stacks, hs_stack_location(stacks, stack));
	FUZZ_CHECK(!location.module ||
	           stacks->modules.items[location.module->id] == location.module);
}

static void add_block(void *bytes, struct hs_replay *replay, const struct hs_live_block *block)
{
	check_stack(replay, block->stack);
	FUZZ_CHECK(hs_replay_find_block(replay, block->address) == block);
	*(uint64_t *)bytes += hs_replay_weight(replay, block).bytes;
}

static void remove_block(void *bytes, struct hs_replay *replay, const struct hs_free *freed)
{
	FUZZ_CHECK(freed->caller < hs_location_count(replay->stacks));
	*(uint64_t *)bytes -= hs_replay_weight(replay, freed->block).bytes;
}

/* Whatever the events were, the listener, the totals and the tables must agree. */
static void play_and_check(struct hs_replay *replay)
{
	uint64_t heard = 0, walked = 0, mapped = 0;
	hs_replay_listen(replay, (struct hs_listener){ &heard, .allocate = add_block,
	                                               .free = remove_block });
	hs_auto_space struct hs_space *space = hs_space_listen(replay);
	FUZZ_CHECK(hs_replay_run(replay));

	hs_auto_map struct hs_map map = hs_map_take(space, NULL);
	hs_auto_pixels struct hs_map_pixels pixels =
		hs_map_draw(&map, hs_map_fitting_pixel(&map, 256, 1024));
	FUZZ_CHECK(pixels.count <= 1024 + map.areas.count);

	const struct hs_live_block *block;
	for (size_t at = 0; (block = hs_replay_next_block(replay, &at));)
		walked += hs_replay_weight(replay, block).bytes;
	FUZZ_CHECK(heard == walked && walked == replay->totals.heap.live_bytes);

	for (const struct hs_mapping *mapping = hs_replay_mapping_from(replay, 0); mapping;
	     mapping = hs_replay_mapping_from(replay, mapping->address + mapping->size)) {
		check_stack(replay, mapping->stack);
		mapped += mapping->size;
	}
	FUZZ_CHECK(mapped ==
	           replay->totals.mapped.all.bytes + replay->totals.mapped.allocator.bytes);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	hs_auto_free uint8_t *bytes = memcpy(hs_alloc(size, 1), data, size);
	repair(bytes, size);
	hs_auto_close int fd = memfd_create("fuzz.hst", MFD_CLOEXEC);
	FUZZ_CHECK(write(fd, bytes, size) == (ssize_t)size);

	struct hs_error err;
	hs_auto_free char *path = hs_format("/proc/self/fd/%d", fd);
	hs_auto_replay struct hs_replay *replay =
		hs_replay_open(path, (struct hs_replay_options){ 0 }, &err);
	/* A run must depend on its input alone, and not on this machine's files and processes. */
	if (!replay || replay->process->parent_trace.size || replay->process->boot_id.size)
		return 0;

	play_and_check(replay);
	const struct hs_replay first = *replay;
	FUZZ_CHECK(hs_replay_rewind(replay, &err));
	play_and_check(replay);
	FUZZ_CHECK(replay->ending.kind == first.ending.kind);
	return 0;
}
