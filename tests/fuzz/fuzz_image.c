/* The input is a list of changes to the header and tables of a sound image: places and values. */
#include "decoder/graph/image_format.h"
#include "tests/fuzz/graph_questions.h"

static uint8_t sound[64 * HS_KIB];
static size_t sound_bytes;

static void change(uint8_t *image, const uint8_t *data, size_t size)
{
	struct hs_image_header header;
	memcpy(&header, sound, sizeof(header));
	const size_t tables = header.sections[HS_SECTION_LOCATIONS].offset;

	for (; size >= 4; data += 4, size -= 4) {
		size_t at = (data[0] | data[1] << 8) % (sizeof(header) + sound_bytes - tables);
		at += at < sizeof(header) ? 0 : tables - sizeof(header);
		memset(image + at, data[2], HS_MIN(data[3] % 8 + 1U, sound_bytes - at));
	}
	memcpy(&header, image, sizeof(header));
	header.crc = hs_image_header_crc(&header);
	memcpy(image, &header, sizeof(header));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (!sound_bytes) {
		hs_auto_fclose FILE *seed = fopen(HS_SEED_IMAGE, "rbe");
		FUZZ_CHECK(seed && (sound_bytes = fread(sound, 1, sizeof(sound), seed)) > 0);
	}
	hs_auto_free uint8_t *image = memcpy(hs_alloc(sound_bytes, 1), sound, sound_bytes);
	change(image, data, size);

	hs_auto_fclose FILE *file = fuzz_memory_file();
	fwrite(image, 1, sound_bytes, file);
	struct hs_stacks *stacks = hs_stacks_new(NULL, (struct hs_wrappers){ 0 });
	struct hs_ending ending;
	struct hs_graph *graph = fuzz_open_image(file, stacks, &ending);
	if (graph) {
		const uint64_t blocks = fuzz_ask_graph(graph, hs_hash_bytes(data, size));
		FUZZ_CHECK(graph->damage || blocks == graph->block_count);
		struct hs_error err;
		hs_auto_fclose FILE *copy = fuzz_memory_file();
		hs_image_write(graph, NULL, &ending, copy, &err);
	}
	hs_graph_free(graph);
	hs_stacks_unref(stacks);
	return 0;
}
