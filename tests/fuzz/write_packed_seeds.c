/*
 * write_packed_seeds FOLDER: the payloads of the kept slim trace, each after a byte for its kind.
 */
#include "decoder/base/memory.h"
#include "decoder/trace/block_reader.h"

int main(int argc, char **argv)
{
	struct hs_error err;
	struct hs_block_reader *reader =
		argc == 2 ? hs_block_reader_open(HS_SEED_TRACE, (struct hs_open_options){ 0 }, &err)
			  : NULL;
	if (!reader)
		return 2;

	struct hs_stored_block block;
	for (int number = 0; hs_block_reader_next(reader, &block) == HS_BLOCK_READ; number++) {
		if (block.header.kind < HS_BLOCK_SYMBOLS)
			continue;
		hs_auto_free uint8_t *seed = hs_alloc(block.header.plain_bytes + 1, 1);
		hs_auto_free char *path = hs_format("%s/%d", argv[1], number);
		hs_auto_fclose FILE *file = fopen(path, "we");
		seed[0] = block.header.kind - HS_BLOCK_SYMBOLS;
		if (!file || !hs_block_reader_unpack(reader, &block.header, block.stored, seed + 1))
			return 1;
		fwrite(seed, block.header.plain_bytes + 1, 1, file);
	}
	hs_block_reader_close(reader);
	return 0;
}
