/* decoder/replay/heap.h: what a process holds, and the totals that a replay keeps of it. */
#pragma once

#include "common/function.h"
#include "common/note.h"
#include "decoder/base/vector.h"

struct hs_live_block {
	uint64_t address;
	uint64_t size;
	uint64_t time_us; /* Of its allocation; 0 if inherited. */
	uint32_t stack;
	uint32_t thread;    /* An index into the replay's threads; 0 if inherited. */
	uint32_t next;      /* Private to the table. */
	uint8_t function;   /* enum hs_function */
	bool inherited : 1; /* From the parent of a forked child. It is in no total but its own. */
	bool in_use : 1;    /* Private to the table. */
	bool detached : 1;  /* Likewise. */
	uint16_t dither;    /* Rounds its weight in a sampled trace. */
};

/* A mapping, or what partial unmaps have left of one. */
struct hs_mapping {
	uint64_t address;
	uint64_t size;
	uint64_t time_us;
	uint64_t event; /* That made it; 0 if inherited. */
	uint32_t stack; /* A root for the allocator's own. */
	uint32_t thread;
	uint32_t flags; /* enum hs_map_flag */
	bool inherited;
	/* It is what is left of a larger one, or was laid over another. */
	bool is_part;
};

struct hs_thread {
	uint32_t serial; /* 0 for thread 0, which stands for "not known". */
	uint32_t tid;
	uint32_t member; /* In a merged replay, the index of its process. */
	char name[32];   /* The latest. */
	bool ended;
	uint64_t start_time_us;
	uint64_t end_time_us;
	uint32_t last_block; /* Private to the replay. */
};

typedef HS_VECTOR(struct hs_thread) hs_thread_list;

/* A place in the trace. Events count from 1, so event 0 is the state before the first. */
struct hs_instant {
	uint64_t event;
	uint64_t time_us; /* Since the process image started. */
};

/* What a recorded block stands for: itself, or in a sampled trace 1/p blocks like it. */
struct hs_weight {
	uint64_t blocks;
	uint64_t bytes;
};

static inline void hs_weight_add(struct hs_weight *sum, struct hs_weight weight)
{
	sum->blocks += weight.blocks;
	sum->bytes += weight.bytes;
}

/* In a sampled trace, the heap's figures are sums of weights. */
struct hs_heap_totals {
	uint64_t allocations;
	uint64_t frees; /* Of these allocations, so `live_blocks` is the difference. */
	uint64_t allocated_bytes;
	uint64_t live_blocks;
	uint64_t live_bytes;
	uint64_t peak_bytes;
	uint64_t peak_blocks;   /* Live at the peak. */
	struct hs_instant peak; /* When `peak_bytes` was first reached. */
	uint64_t temporary;     /* Too high in a sampled trace, which misses most allocations. */
	uint64_t unmatched_frees;
	uint64_t implicit_frees; /* Among `frees`: not seen, but the address was given out again. */
};

struct hs_gauge {
	uint64_t bytes;
	uint64_t peak_bytes;
};

struct hs_mapping_totals {
	uint64_t maps;       /* The program's calls. */
	uint64_t unmaps;     /* Likewise. */
	struct hs_gauge all; /* Anonymous and file-backed. Inherited ones are left out. */
	struct hs_gauge anonymous;
	struct hs_gauge file;
	struct hs_gauge reserved;  /* The part of `all` that was mapped with no access. */
	struct hs_gauge allocator; /* In none of the above: the heap's blocks lie in it. */
};

struct hs_inherited_totals {
	struct hs_weight at_fork;
	struct hs_weight live;
	uint64_t mapped_bytes_at_fork;
	uint64_t mapped_bytes;
};

struct hs_totals {
	struct hs_heap_totals heap;
	struct hs_heap_totals pools; /* All pools together. */
	struct hs_mapping_totals mapped;
	struct hs_inherited_totals inherited;
	uint64_t reallocations; /* Each is also an allocation, and a free. */
	uint64_t failed;
	uint64_t recorded_allocations; /* Not weighted. */
	uint64_t pauses;
	struct hs_memory_note memory; /* The latest sample. */
	uint64_t peak_rss_bytes;      /* Among the samples. */
	struct hs_instant peak_rss;   /* Of the sample that was highest itself. */
	uint64_t highest_sample_bytes;
};
