/*
 * decoder/trace/slim_model.h: what the writer and the reader of slim events both keep track of.
 *
 * A class is the blocks of one lane, stack, function and size. A cohort is those of a class that
 * were allocated at one time. No report can tell these apart, so a free names only the cohort.
 */
#pragma once

#include "decoder/base/vector.h"

enum hs_slim_column {
	HS_SLIM_OPERATIONS,
	HS_SLIM_COHORTS,
	HS_SLIM_CALLS,
	HS_SLIM_CLASSES,
	HS_SLIM_SIZES,
	HS_SLIM_FRAMES,
	HS_SLIM_ADDRESSES,
	HS_SLIM_TIMES,
	HS_SLIM_OTHERS,
	HS_SLIM_COLUMN_COUNT
};

/* An operation is varint(value * 4 + kind). */
enum hs_slim_kind {
	HS_SLIM_ALLOCATE, /* The class plus one, or 0 for a new one. */
	HS_SLIM_FREE,     /* The class plus one, or 0 for the latest block. */
	HS_SLIM_RESIZE,   /* Likewise. The next ALLOCATE completes the realloc. */
	HS_SLIM_SPECIAL,
};

enum hs_slim_special {
	HS_SLIM_TIME,
	HS_SLIM_NOTE,
	HS_SLIM_FREE_ADDRESS,   /* Of a block that is in no cohort. */
	HS_SLIM_RESIZE_ADDRESS, /* Likewise. */
	HS_SLIM_UNSEEN_ADDRESS, /* Its address was given out again, so its free was missed. */
	HS_SLIM_UNSEEN_BLOCK,   /* The same of a block in a cohort. */
};

/* Its live members are numbered from `first` to before `end`. */
struct hs_cohort {
	uint64_t serial;
	uint32_t first;
	uint32_t end;
};

struct hs_slim_class {
	uint64_t size;
	uint32_t backtrace;
	uint32_t lane;
	uint8_t function;

	HS_VECTOR(struct hs_cohort) cohorts; /* By age. The last is not empty; others may be. */
	uint32_t empty_count;
	uint32_t cursor;     /* The cohort that was last taken from. */
	uint64_t open_epoch; /* Until this epoch ends, the last cohort takes new blocks. */
	/* The number of the call that last freed one of its blocks, plus one. */
	uint32_t last_call;
};

struct hs_slim_model {
	HS_VECTOR(struct hs_slim_class) classes;
	uint64_t epoch; /* Starts at 1, and rises with each time and each note. */
	uint64_t cohort_count;
	uint32_t latest_class; /* Of the latest allocation. */
};

/* Adds a block, and returns its made-up address. A `solitary` one shares its cohort with none. */
uint64_t hs_slim_model_add(struct hs_slim_model *model, uint32_t class_id, bool solitary);

/* Takes the newest or the oldest block of a cohort that has one, and returns its address. */
uint64_t hs_slim_class_take(struct hs_slim_class *class, size_t index, bool newest);

/* The index of the cohort that the block at a made-up address is in. */
size_t hs_slim_class_find(const struct hs_slim_class *class, uint64_t address);

/* Is a block of the class live at that made-up address? */
bool hs_slim_class_holds(const struct hs_slim_class *class, uint64_t address);

void hs_slim_model_free(struct hs_slim_model *model);
