/*
 * decoder/cli/heap.h: the graph of a snapshot, from a trace or from an image.
 *
 *	hs_auto_heap struct hs_input_heap heap = { 0 };
 *	if (!hs_input_heap_open(&heap, call, path, HS_GRAPH_ROOT_NAMES, err))
 *		return false;
 *	struct hs_retainers retainers = hs_retainers_find(heap.graph);
 */
#pragma once

#include "decoder/cli/input.h"
#include "decoder/graph/recording.h"

/*
 * The last snapshot up to --at or --to, for the caller to free. `parts` are HS_GRAPH_ bits. Fails,
 * with the reason and the remedy, if there is none or not every block is known.
 *
 * It plays the trace, which must be HS_INPUT_REWINDABLE, once or twice from its start, and drops
 * its listeners. The graph borrows `input->names`.
 */
struct hs_graph *hs_input_trace_graph(struct hs_input_trace *input, unsigned parts,
                                      struct hs_error *err);

/* It must not move while it is open. */
struct hs_input_heap {
	struct hs_graph *graph;
	struct hs_filter *filter;
	struct hs_stack_style style;
	const struct hs_ending *ending;

	struct hs_invocation *call;
	struct hs_input_trace *trace; /* NULL for an image. */
	struct hs_filter image_filter;
};

/* Close it even if this fails. */
bool hs_input_heap_open(struct hs_input_heap *heap, struct hs_invocation *call, const char *path,
                        unsigned parts, struct hs_error *err);
void hs_input_heap_close(struct hs_input_heap *heap);

#define hs_auto_heap __attribute__((cleanup(hs_input_heap_close)))

/* Fails if damage has been met in the image. Ask before printing, and again after. */
bool hs_input_heap_is_sound(const struct hs_input_heap *heap, struct hs_error *err);

/* Says which process and snapshot it is: as text, or as the first members of a new document. */
void hs_input_heap_begin_answer(const struct hs_input_heap *heap);

/* Flags each root of that name. Fails, and names some that there are, if there is none. */
bool hs_input_heap_choose_roots(const struct hs_input_heap *heap, const char *name, bool *chosen,
                                struct hs_error *err);

/* Takes "0x" and hexadecimal digits, and nothing else. */
bool hs_parse_address(const char *text, uint64_t *address);

/* Fails if no block holds the address. */
bool hs_input_heap_find_block(const struct hs_input_heap *heap, uint64_t address, uint32_t *block,
                              struct hs_error *err);

/* Writes what `heapscribe leaks` does, for one trace or image. */
bool hs_write_leaks_of(struct hs_invocation *call, const char *path, struct hs_error *err);
