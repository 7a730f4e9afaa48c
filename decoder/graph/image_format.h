/*
 * decoder/graph/image_format.h: a heap image, as it lies in its file.
 * docs/reference/image-format.md specifies it.
 */
#pragma once

#include "common/block.h"
#include "decoder/graph/graph.h"

#define HS_IMAGE_MAGIC "\x89HSI\r\n\x1a\n"

enum {
	HS_IMAGE_VERSION = 1,
	HS_IMAGE_PAGE_BYTES = 4096,
};

enum hs_section {
	HS_SECTION_HEAP,           /* Bytes: the blocks, and then each root's pointers. */
	HS_SECTION_LOCATIONS,      /* By pointer: its offset in the file. */
	HS_SECTION_OFFSETS,        /* By node: its offset in the file. */
	HS_SECTION_ROOTS,          /* struct hs_root */
	HS_SECTION_STRINGS,        /* Bytes. */
	HS_SECTION_NODES,          /* struct hs_node */
	HS_SECTION_POINTERS,       /* struct hs_pointer */
	HS_SECTION_PARENTS,        /* By block. */
	HS_SECTION_BY_ADDRESS,     /* Blocks. */
	HS_SECTION_FIRST_INCOMING, /* By block, and one more. */
	HS_SECTION_INCOMING,       /* Pointers. */
	HS_SECTION_STACKS,         /* struct hs_image_stack */
	HS_SECTION_FRAMES,         /* struct hs_image_frame */
	HS_SECTION_THREADS,        /* struct hs_image_thread */
	HS_SECTION_PROCESS,        /* Bytes: the fields of the trace's PROCESS block. */
	HS_SECTION_COUNT,
};

enum hs_image_flag {
	HS_IMAGE_HAS_CONTENTS = 1,
	HS_IMAGE_AT_EXIT = 2,
	HS_IMAGE_IS_EXCERPT = 4, /* Of what some of the roots reach. */
	HS_IMAGE_HAS_UNKNOWN_HEAPS = 8,
	HS_IMAGE_HAS_UNKNOWN_THREADS = 16,
	HS_IMAGE_HAS_CHANGED_MODULE = 32,
	HS_IMAGE_HAS_UNREAD_MEMORY = 64,
};

struct hs_image_header {
	char magic[8];
	uint32_t version;
	uint32_t crc; /* Of the rest of the header. */
	struct {
		uint64_t offset;
		uint64_t count;
	} sections[HS_SECTION_COUNT];
	uint64_t file_bytes;
	uint64_t time_us;
	uint64_t pause_us;
	uint32_t flags;
	uint32_t name; /* Of the snapshot. */
	uint32_t threads;
	uint32_t running_threads;
	/* How the trace ended: enum hs_ending_kind, and the END block's reason and code. */
	uint32_t ending;
	uint32_t end_reason;
	uint32_t end_code;
	uint32_t leaked_ranges; /* So many struct hs_leaked_range end the file. */
};

/* The first HS_STACK_ROOTS have no frames. Any other is its parent, a lower one, and one call. */
struct hs_image_stack {
	uint64_t offset;
	uint32_t module;
	uint32_t parent;
	uint32_t first_frame;
	uint32_t frame_count;
};

struct hs_image_frame {
	uint32_t function;
	uint32_t file;
	uint32_t line;
};

struct hs_image_thread {
	uint32_t tid;
	uint32_t name;
};

_Static_assert(sizeof(struct hs_image_header) == 312 && sizeof(struct hs_node) == 32 &&
                       sizeof(struct hs_pointer) == 16 && sizeof(struct hs_root) == 20 &&
                       sizeof(struct hs_image_stack) == 24 && sizeof(struct hs_leaked_range) == 32,
               "these are written as they lie in memory");

static inline size_t hs_section_item_bytes(enum hs_section section)
{
	static const uint8_t sizes[HS_SECTION_COUNT] = {
		[HS_SECTION_HEAP] = 1,
		[HS_SECTION_LOCATIONS] = sizeof(uint64_t),
		[HS_SECTION_OFFSETS] = sizeof(uint64_t),
		[HS_SECTION_ROOTS] = sizeof(struct hs_root),
		[HS_SECTION_STRINGS] = 1,
		[HS_SECTION_NODES] = sizeof(struct hs_node),
		[HS_SECTION_POINTERS] = sizeof(struct hs_pointer),
		[HS_SECTION_PARENTS] = sizeof(uint32_t),
		[HS_SECTION_BY_ADDRESS] = sizeof(uint32_t),
		[HS_SECTION_FIRST_INCOMING] = sizeof(uint32_t),
		[HS_SECTION_INCOMING] = sizeof(uint32_t),
		[HS_SECTION_STACKS] = sizeof(struct hs_image_stack),
		[HS_SECTION_FRAMES] = sizeof(struct hs_image_frame),
		[HS_SECTION_THREADS] = sizeof(struct hs_image_thread),
		[HS_SECTION_PROCESS] = 1,
	};
	return sizes[section];
}

static inline uint32_t hs_image_header_crc(const struct hs_image_header *header)
{
	return hs_crc32(header->sections,
	                sizeof(*header) - offsetof(struct hs_image_header, sections));
}
