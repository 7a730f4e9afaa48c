/* decoder/graph/sparse_writer.h: writes at rising offsets, and leaves holes where a file can. */
#pragma once

#include <stdio.h>

#include "common/base.h"

struct hs_sparse_writer {
	FILE *file;
	uint64_t position;
	bool can_seek;
};

/* For one file at a time, to which nothing has been written. */
struct hs_sparse_writer hs_sparse_writer_for(FILE *file);

/* Zeroes up to `offset`, if that lies ahead. Something must be written after them. */
void hs_sparse_skip_to(struct hs_sparse_writer *out, uint64_t offset);

static inline void hs_sparse_put(struct hs_sparse_writer *out, const void *bytes, size_t size)
{
	if (size)
		fwrite_unlocked(bytes, 1, size, out->file);
	out->position += size;
}
