/* decoder/graph/image.h: a graph in a file that is used where it is mapped. */
#pragma once

#include "decoder/graph/graph.h"

/* Does the file begin as an image does? It reads nothing from a pipe. "-" is standard input. */
bool hs_is_image(const char *path);

/*
 * Checks the header, and reads no table. Its stacks go into the store as they are asked for. Sets
 * `ending` to that of the trace that it was made from.
 */
struct hs_graph *hs_image_open(const char *path, struct hs_stacks *stacks, struct hs_ending *ending,
                               struct hs_error *err);

/* Where a node lies in the file. */
uint64_t hs_image_offset(const struct hs_image *image, uint32_t node);

/*
 * With `chosen`, which has a flag for each root, writes only what those reach. Write errors stay
 * in the FILE.
 */
bool hs_image_write(struct hs_graph *graph, const bool *chosen, const struct hs_ending *ending,
                    FILE *file, struct hs_error *err);
