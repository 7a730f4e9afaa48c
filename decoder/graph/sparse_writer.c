#include "decoder/graph/sparse_writer.h"

#include <fcntl.h>
#include <sys/stat.h>

enum {
	LEAST_HOLE_BYTES = 64 * HS_KIB
};

struct hs_sparse_writer hs_sparse_writer_for(FILE *file)
{
	/* Gigabytes in writes of a page would spend a second on entering the kernel. */
	static char buffer[64 * HS_KIB];
	setvbuf(file, buffer, _IOFBF, sizeof(buffer));

	struct stat status;
	bool can_seek = fstat(fileno(file), &status) == 0 && S_ISREG(status.st_mode) &&
	                status.st_size == 0 && !(fcntl(fileno(file), F_GETFL) & O_APPEND);
	return (struct hs_sparse_writer){ .file = file, .can_seek = can_seek };
}

void hs_sparse_skip_to(struct hs_sparse_writer *out, uint64_t offset)
{
	static const uint8_t zeroes[4096];

	if (out->can_seek && offset >= out->position + LEAST_HOLE_BYTES &&
	    fseeko(out->file, (off_t)(offset - out->position), SEEK_CUR) == 0)
		out->position = offset;
	while (out->position < offset && !ferror_unlocked(out->file))
		hs_sparse_put(out, zeroes, HS_MIN(offset - out->position, sizeof(zeroes)));
}
