/*
 * Any bytes as the payload of a packed trace's block, which in a real file compression would hide.
 */
#include <sys/mman.h>

#include "decoder/replay/replay.h"
#include "decoder/symbols/packed.h"
#include "tests/fuzz/fuzz.h"

static void write_block(int fd, struct hs_block_header label, const void *payload, size_t size)
{
	struct hs_block block = hs_block_make(label, payload, size, NULL);
	FUZZ_CHECK(write(fd, &block.header, sizeof(block.header)) == sizeof(block.header));
	FUZZ_CHECK(write(fd, payload, size) == (ssize_t)size);
}

static void write_front(int fd, uint64_t front_blocks)
{
	const struct hs_file_header header = hs_file_header_make();
	FUZZ_CHECK(write(fd, &header, sizeof(header)) == sizeof(header));

	uint8_t payload[256];
	struct hs_fields fields = hs_fields_writing(payload, sizeof(payload));
	hs_process_record_fields(&fields, &(struct hs_process_record){ .origin = HS_ORIGIN_FORK });
	write_block(fd,
	            (struct hs_block_header){ .kind = HS_BLOCK_PROCESS,
	                                      .stream = HS_PACKED | HS_PACKED_SLIM |
	                                                HS_PACKED_INHERITANCE,
	                                      .position = front_blocks },
	            payload, (size_t)(fields.next - payload));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (size == 0)
		return 0;
	static const uint8_t kinds[] = { HS_BLOCK_SYMBOLS, HS_BLOCK_INHERITED, HS_BLOCK_SLIM,
		                         HS_BLOCK_CHECKPOINT };
	const uint8_t kind = kinds[data[0] % HS_COUNT_OF(kinds)];
	hs_auto_close int fd = memfd_create("fuzz.hst", MFD_CLOEXEC);
	write_front(fd, kind < HS_BLOCK_SLIM);
	write_block(fd,
	            (struct hs_block_header){
			    .kind = kind, .position = kind == HS_BLOCK_CHECKPOINT ? size - 1 : 0 },
	            data + 1, size - 1);

	struct hs_error err;
	hs_auto_free char *path = hs_format("/proc/self/fd/%d", fd);
	hs_auto_replay struct hs_replay *replay =
		hs_replay_open(path, (struct hs_replay_options){ 0 }, &err);
	FUZZ_CHECK(replay && hs_replay_run(replay));

	uint64_t bytes = 0;
	const struct hs_live_block *block;
	for (size_t at = 0; (block = hs_replay_next_block(replay, &at)); bytes += block->size)
		FUZZ_CHECK(block->stack < hs_stack_count(replay->stacks));
	FUZZ_CHECK(bytes == replay->totals.heap.live_bytes + replay->totals.inherited.live.bytes);

	struct hs_symbols *symbols = hs_symbols_new(&(struct hs_symbol_options){ 0 });
	hs_symbols_unpack(symbols, hs_trace_packing(hs_replay_trace(replay)));
	hs_symbols_free(symbols);
	return 0;
}
