/* Any bytes as the blocks of a snapshot, of a heap whose addresses are low enough to be hit. */
#include "decoder/graph/snapshots.h"
#include "tests/fuzz/graph_questions.h"
#include "tests/unit/synthetic_trace.h"

enum {
	BLOCKS = 16
};

/* Each payload is a byte for its kind and place, a byte for its length, and then that. */
static struct synthetic *make_trace(const uint8_t *data, size_t size)
{
	struct synthetic *trace = synthetic_new((struct synthetic_options){ 0 });
	for (uint64_t i = 0; i < BLOCKS; i++)
		synthetic_allocate(trace, 0, 64 + i * 48, i * 13 % 64,
		                   STACK(0x1000 + i % 5, 0x2000));

	struct hs_note note = { HS_NOTE_SNAPSHOT, .snapshot = { .serial = 1,
		                                                .name = { "", 0 },
		                                                .has_contents = true } };
	for (; size >= 2; note.snapshot.block_count++) {
		const size_t length = HS_MIN(data[1], size - 2);
		const struct hs_block_header label = { .kind = HS_BLOCK_REGIONS + data[0] % 3,
			                               .stream = 1,
			                               .position = data[0] * 4ULL };
		synthetic_block(trace, label, data + 2, length);
		data += 2 + length;
		size -= 2 + length;
	}
	synthetic_note(trace, 0, note);
	synthetic_exit(trace);
	return trace;
}

/* What is built from a trace is never damaged, and neither is its image. */
static void check(struct hs_graph *graph, uint64_t choice)
{
	FUZZ_CHECK(fuzz_ask_graph(graph, choice) == BLOCKS && !graph->damage);

	struct hs_error err;
	hs_auto_fclose FILE *file = fuzz_memory_file();
	FUZZ_CHECK(hs_image_write(graph, NULL, &(struct hs_ending){ 0 }, file, &err));
	struct hs_graph *image = fuzz_open_image(file, graph->stacks, &(struct hs_ending){ 0 });
	FUZZ_CHECK(image);
	struct hs_retainers retainers = hs_retainers_find(image);
	FUZZ_CHECK(retainers.reached.blocks + retainers.lost.blocks == BLOCKS && !image->damage);
	hs_retainers_free(&retainers);
	FUZZ_CHECK(image->pointer_count == graph->pointer_count);
	hs_graph_free(image);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct synthetic *trace = make_trace(data, size);
	struct hs_replay *replay = synthetic_open(trace);
	struct hs_snapshot_reader reader = { HS_GRAPH_ROOT_NAMES | HS_GRAPH_CONTENTS, .serial = 1 };

	hs_replay_listen(replay, hs_snapshot_reader_listener(&reader));
	hs_replay_run(replay);
	FUZZ_CHECK(reader.snapshots.count == 1);
	if (reader.graph)
		check(reader.graph, hs_hash_bytes(data, size));

	hs_snapshot_reader_free(&reader);

	hs_replay_close(replay);
	synthetic_delete(trace);
	return 0;
}
