/*
 * decoder/graph/graph.h: a snapshot as blocks, roots and the pointers between them.
 *
 * The tables are those of a heap image, and may be a mapping of one. So read them through the
 * functions here: where a value is out of range these give a harmless one, and set `damage`.
 * decoder/query/input.h is the way to a graph.
 */
#pragma once

#include "decoder/replay/replay.h"
#include "decoder/stacks/trim.h"

/* As memcheck defines them, the worst first. */
enum hs_reach {
	HS_DEFINITELY_LOST,
	HS_INDIRECTLY_LOST, /* Only lost blocks point to it. */
	HS_POSSIBLY_LOST,   /* Every chain to it has a pointer into the middle of a block. */
	HS_REACHABLE,
	HS_REACH_COUNT,
};

#define HS_NO_NODE UINT32_MAX
#define HS_MAX_GRAPH_ITEMS (UINT32_MAX - 2) /* Nodes, and likewise pointers. */

/* A block or a root. */
struct hs_node {
	uint64_t address; /* In the process. Of the roots, only a variable has one, and a size. */
	uint64_t size;
	uint32_t first_pointer; /* Its pointers end where the next node's begin. */
	uint32_t stack;         /* See hs_graph_stack(). */
	uint32_t thread;
	uint8_t reach;
	uint8_t function;
	uint8_t is_inherited; /* From the parent of a forked child. */
	uint8_t reserved;
};

enum {
	HS_FAR_DISPLACEMENT = INT32_MAX
};

struct hs_pointer {
	uint64_t at; /* Its location, less its node's address. In a register: the DWARF number. */
	uint32_t target;
	uint32_t displacement : 31; /* Into the target. See hs_graph_displacement(). */
	uint32_t is_interior : 1;   /* Not the start, nor as good as that. */
};

enum hs_root_kind {
	HS_ROOT_GLOBAL,
	HS_ROOT_DATA, /* Of a module, outside its known variables. */
	HS_ROOT_STACK,
	HS_ROOT_REGISTERS,
	HS_ROOT_TLS,
	HS_ROOT_MAPPING,
	HS_ROOT_OTHER,
	HS_ROOT_KIND_COUNT,
};

/* The texts are offsets into the strings, where 0 is none. */
struct hs_root {
	uint32_t kind;
	uint32_t name;
	uint32_t file;
	uint32_t line;
	uint32_t module;
};

enum hs_range_kind {
	HS_RANGE_UNJOINED_THREAD, /* Its stack. The thread has ended. */
	HS_RANGE_LOST_MAPPING,
	HS_RANGE_KINDS,
};

/* A leak that is no block. */
struct hs_leaked_range {
	uint64_t address;
	uint64_t bytes; /* Of a thread's stack, only what is resident. */
	uint32_t stack; /* That created it. */
	uint32_t thread;
	uint32_t kind;
	uint32_t is_held; /* The program still has the thread's handle. */
};

typedef HS_VECTOR(struct hs_leaked_range) hs_leaked_ranges;

struct hs_snapshot_info {
	struct hs_snapshot_note note; /* Its name is followed by a NUL. */
	struct hs_instant instant;
	bool knows_every_block;
	/* Some of glibc's blocks lie in no heap that the tracer has recognised. */
	bool has_unknown_heaps;
};

/* Then a block that is in use may seem to be lost. */
static inline bool hs_snapshot_is_partial(const struct hs_snapshot_info *snapshot)
{
	return snapshot->note.running_threads || snapshot->note.has_unread_memory;
}

/* Why the snapshot may hide leaks, as a sentence; NULL if it has no such blind spot. */
static inline const char *hs_snapshot_blind_spot(const struct hs_snapshot_info *snapshot)
{
	if (snapshot->has_unknown_heaps)
		return "This glibc's heaps are not laid out as expected, so pointers in freed "
		       "memory may hide leaks.";
	if (snapshot->note.has_unknown_threads)
		return "This glibc's threads are not laid out as expected, so pointers that they "
		       "have left behind may hide leaks.";
	return NULL;
}

struct hs_memory_piece {
	uint64_t address;
	size_t size;
	uint8_t *bytes;
};

typedef HS_VECTOR(struct hs_memory_piece) hs_memory_pieces;

struct hs_graph;
struct hs_image;

/* For what an image stores in a form of its own. */
struct hs_image_access {
	uint32_t (*stack)(struct hs_graph *graph, uint32_t stored_stack);
	uint64_t (*displacement)(struct hs_graph *graph, uint32_t pointer);
	void (*read)(struct hs_graph *graph, uint32_t block, uint64_t offset, uint8_t *bytes,
	             size_t size);
	void (*close)(struct hs_image *image);
};

struct hs_graph {
	struct hs_snapshot_info snapshot;
	struct hs_stacks *stacks; /* Borrowed. */
	const struct hs_process_record *process;
	hs_thread_list threads;
	bool is_excerpt;         /* It has only what some of the roots reach. */
	bool has_changed_module; /* So some of its frames lack their names. */
	const char *damage;      /* The first that was met, or NULL. */

	uint32_t block_count; /* The blocks are the first nodes, and the roots the rest. */
	uint32_t node_count;
	uint32_t pointer_count;
	const struct hs_node *nodes;
	const struct hs_pointer *pointers;
	const struct hs_root *roots;
	const uint32_t *parents; /* By block. See hs_graph_parent(). */
	const uint32_t *order;   /* As hs_walk_graph() gives it. NULL for an image. */
	const char *strings;
	size_t string_bytes;

	/* An image has these. Otherwise blocks are by address, and the rest is made on demand. */
	struct hs_image *image;
	const struct hs_image_access *access;
	const uint32_t *by_address;
	const uint32_t *first_incoming;
	const uint32_t *incoming;

	hs_leaked_ranges leaked_ranges;
	struct hs_hash_map far_displacements;
	hs_memory_pieces contents; /* By address. */
};

/* Takes NULL too. */
void hs_graph_free(struct hs_graph *graph);

/* Notes the damage unless `is_sound`, which it returns. */
static inline bool hs_graph_expect(struct hs_graph *graph, bool is_sound, const char *damage)
{
	if (hs_unlikely(!is_sound) && !graph->damage)
		graph->damage = damage;
	return is_sound;
}

static inline bool hs_graph_is_root(const struct hs_graph *graph, uint32_t node)
{
	return node >= graph->block_count;
}

struct hs_span {
	uint32_t first;
	uint32_t end;
};

/* The indexes of the pointers that the node holds. */
static inline struct hs_span hs_graph_pointers(struct hs_graph *graph, uint32_t node)
{
	const struct hs_span span = { graph->nodes[node].first_pointer,
		                      node + 1 < graph->node_count
		                              ? graph->nodes[node + 1].first_pointer
		                              : graph->pointer_count };
	hs_graph_expect(graph, span.first <= span.end && span.end <= graph->pointer_count,
	                "a block's pointers lie outside their table");
	return graph->damage ? (struct hs_span){ 0 } : span;
}

/* Call before a walk of the whole graph: it then meets no pointer twice. */
void hs_graph_check_spans(struct hs_graph *graph);

static inline uint32_t hs_graph_target(struct hs_graph *graph, uint32_t pointer)
{
	uint32_t target = graph->pointers[pointer].target;
	return hs_graph_expect(graph, target < graph->block_count, "a pointer leads to no block")
	               ? target
	               : 0;
}

static inline enum hs_reach hs_graph_reach(struct hs_graph *graph, uint32_t block)
{
	uint8_t reach = graph->nodes[block].reach;
	return hs_graph_expect(graph, reach < HS_REACH_COUNT, "a block is of no known kind")
	               ? reach
	               : HS_REACHABLE;
}

/*
 * The node before this block on a shortest chain from a root. For an indirectly lost block, the
 * definitely lost one that it hangs from; for that one, HS_NO_NODE.
 */
uint32_t hs_graph_parent(struct hs_graph *graph, uint32_t block);

uint32_t hs_graph_source(const struct hs_graph *graph, uint32_t pointer);
uint64_t hs_graph_displacement(struct hs_graph *graph, uint32_t pointer);

/* The block's allocating stack. */
uint32_t hs_graph_stack(struct hs_graph *graph, uint32_t block);

struct hs_root_name {
	enum hs_root_kind kind;
	const char *name;
	const char *file; /* This and the rest may be NULL or 0. */
	uint32_t line;
	const char *module;
};

struct hs_root_name hs_graph_root(struct hs_graph *graph, uint32_t node);

/*
 * Does the root go by this name? A variable's may lack its qualifiers, or the number of a static.
 */
bool hs_graph_root_is_named(struct hs_graph *graph, uint32_t node, const char *name);

/* NULL for offset 0. */
const char *hs_graph_string(struct hs_graph *graph, uint32_t offset);

/* Its start counts as inside a block, even an empty one. */
static inline bool hs_node_holds(const struct hs_node *node, uint64_t address)
{
	return address - node->address < HS_MAX(node->size, 1);
}

/* The block with so many at lower addresses. */
uint32_t hs_graph_block_of_rank(struct hs_graph *graph, uint32_t rank);

/* The block that holds `address`, or HS_NO_NODE. */
uint32_t hs_graph_block_at(struct hs_graph *graph, uint64_t address);

/* The pointers to a block: pass each index in the span to hs_graph_incoming_pointer(). */
struct hs_span hs_graph_incoming(struct hs_graph *graph, uint32_t block);
uint32_t hs_graph_incoming_pointer(struct hs_graph *graph, uint32_t index);

/* Sorts pointers by target. `first` is zeroed, and has room for one more than the blocks. */
uint32_t *hs_index_incoming(const void *targets, size_t stride_bytes, uint32_t pointer_count,
                            uint32_t *first, uint32_t block_count);

/* Copies a part of a block as it was in the process. What was not recorded reads as zeroes. */
void hs_graph_read(struct hs_graph *graph, uint32_t block, uint64_t offset, void *bytes,
                   size_t size);

static inline struct hs_weight hs_graph_weight(const struct hs_graph *graph, uint32_t block)
{
	return (struct hs_weight){ .blocks = 1, .bytes = graph->nodes[block].size };
}

/* For sorting, the heavier first. */
static inline int hs_weight_compare(struct hs_weight a, struct hs_weight b)
{
	return a.bytes != b.bytes ? (a.bytes < b.bytes ? 1 : -1)
	                          : (a.blocks < b.blocks) - (a.blocks > b.blocks);
}
