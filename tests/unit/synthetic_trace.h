/*
 * tests/unit/synthetic_trace.h: writes a trace from events that a test makes up.
 *
 *	struct synthetic *trace = synthetic_new((struct synthetic_options){ .live = true });
 *	synthetic_allocate(trace, 0, 0x5000, 24, STACK(0x1010, 0x1020));
 *	synthetic_exit(trace);
 *	struct hs_replay *replay = synthetic_open(trace);
 *
 * Events get their stamps in the order of the calls. Each call names the lane that it goes into.
 */
#pragma once

#include "common/record.h"
#include "decoder/replay/replay.h"

struct synthetic_options {
	/* A trace id of 0 becomes 1. Stamps are dense unless `sparse_stamps` is set. */
	struct hs_process_record process;
	bool sparse_stamps;
	/* With LIVE blocks, as in a file. Otherwise events show only once they are flushed. */
	bool live;
	bool compressed;
	size_t buffer_bytes; /* A lane is sealed when it holds this much. 0: 4 KiB. */
};

struct synthetic_stack {
	const uint64_t *frames; /* Return addresses, innermost first. */
	size_t depth;
	enum hs_stack_end end;
	enum hs_function function;
};

/* A whole stack of a call to malloc. */
#define STACK(...)                                                    \
	((struct synthetic_stack){ (const uint64_t[]){ __VA_ARGS__ }, \
	                           HS_COUNT_OF(((const uint64_t[]){ __VA_ARGS__ })), 0, 0 })

struct synthetic;

struct synthetic *synthetic_new(struct synthetic_options options);
void synthetic_delete(struct synthetic *trace);

/* Events. */

void synthetic_allocate(struct synthetic *trace, uint32_t lane_id, uint64_t address, uint64_t size,
                        struct synthetic_stack stack);
void synthetic_free(struct synthetic *trace, uint32_t lane_id, uint64_t address, uint64_t caller);
void synthetic_free_with(struct synthetic *trace, uint32_t lane_id, uint64_t address,
                         uint64_t caller, enum hs_function function);
void synthetic_reallocate(struct synthetic *trace, uint32_t lane_id, uint64_t old_address,
                          uint64_t address, uint64_t size, struct synthetic_stack stack);
void synthetic_note(struct synthetic *trace, uint32_t lane_id, struct hs_note note);
/* A note that has a stack slot: FAILED, MAP or POOL_ALLOC. */
void synthetic_call(struct synthetic *trace, uint32_t lane_id, enum hs_note_type type,
                    struct hs_call_note call, struct synthetic_stack stack);
void synthetic_thread(struct synthetic *trace, uint32_t lane_id, uint32_t serial, const char *name);
/* Loads a library whose bias is `start`, without a CRC. */
void synthetic_module(struct synthetic *trace, uint32_t lane_id, uint32_t serial, const char *path,
                      uint64_t start, uint64_t size);
/* Bytes that go into the lane as they are. */
void synthetic_raw(struct synthetic *trace, uint32_t lane_id, const void *bytes, size_t size);

/* The time of the events that follow. */
void synthetic_set_time(struct synthetic *trace, uint64_t time_us);
/* Uses a stamp up, as a thread that dies inside a hook does. */
void synthetic_lose_stamp(struct synthetic *trace);
/* What a child that is forked now has as its `parent_stamp`. */
uint64_t synthetic_next_stamp(const struct synthetic *trace);

/* Blocks. */

/* Appends the lane's new bytes, and uses its buffer again. */
void synthetic_seal(struct synthetic *trace, uint32_t lane_id);
/* Appends every lane's new bytes, and a WATERMARK. */
void synthetic_flush(struct synthetic *trace);
void synthetic_end(struct synthetic *trace, struct hs_end_record end);
/* Flushes if there are no LIVE blocks, and ends with status 0. */
void synthetic_exit(struct synthetic *trace);
void synthetic_block(struct synthetic *trace, struct hs_block_header label, const void *payload,
                     size_t size);

/* The trace as it stands. More events may follow. */

/* The bytes hold until the next call. */
const uint8_t *synthetic_bytes(struct synthetic *trace, size_t *size);
/* Brings a file of the trace's own up to date. It goes when the trace is deleted. */
const char *synthetic_path(struct synthetic *trace);
void synthetic_save(struct synthetic *trace, const char *path);
/* Opens synthetic_path(), or ends the test program with the message. */
struct hs_replay *synthetic_open(struct synthetic *trace);
