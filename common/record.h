/*
 * common/record.h: the records of a lane, the stream of bytes that one thread writes.
 *
 * A record starts with a head, varint(value << 3 | kind). ALLOCATE, FREE, REALLOCATE and NOTE are
 * events: each has a stamp, which orders it among all lanes' events. The other kinds describe the
 * event that follows them.
 */
#pragma once

#include "common/address_model.h"
#include "common/function.h"

enum hs_record_kind {
	HS_RECORD_ALLOCATE = 0, /* Value: a stack slot. Then hs_put_allocated(). */
	HS_RECORD_FREE = 1,     /* Value: a caller slot. Then hs_put_freed(). */
	/* Value: a stack slot. Then hs_put_freed(), hs_put_allocated(). */
	HS_RECORD_REALLOCATE = 2,
	/* Value: stamps left to other lanes. Precedes an event's other records. */
	HS_RECORD_SKIP = 3,
	HS_RECORD_STACK = 4,  /* Value: a stack slot. Then hs_put_stack(). */
	HS_RECORD_CALLER = 5, /* Value: a caller slot. Then hs_put_caller(). */
	HS_RECORD_TIME = 6,   /* Value: microseconds since the lane's last TIME. */
	HS_RECORD_NOTE = 7,   /* Value: an enum hs_note_type. Then a length, and fields. */
};

enum {
	HS_MAX_LANES = 1 << 20,
	HS_MAX_STACK_SLOTS = 1 << 14,
	HS_MAX_CALLER_SLOTS = 1 << 10,
	HS_MAX_DEPTH = 4096,
	/* Room for any record but a STACK's frames and a NOTE's fields. */
	HS_RECORD_MAX_BYTES = 2 * HS_VARINT_MAX_BYTES + 2 * HS_ADDRESS_MAX_BYTES,
};

/* Why a stack has no more frames at its outer end. */
enum hs_stack_end {
	HS_STACK_WHOLE = 0,
	HS_STACK_CUT_AT_DEPTH = 1,
	HS_STACK_CUT_UNWINDING = 2,
};

HS_INLINE void hs_put_head(struct hs_writer *out, enum hs_record_kind kind, uint64_t value)
{
	hs_put_varint(out, value << 3 | kind);
}

enum {
	HS_SHORT_HEAD_VALUES = 1 << 11
};

/* Cheaper to make, for a value below that. */
HS_INLINE struct hs_prefix hs_short_head(enum hs_record_kind kind, uint64_t value)
{
	return hs_two_byte_varint(value << 3 | kind);
}

/* A whole ALLOCATE record. Most of them take one store. */
HS_INLINE void hs_put_allocation(struct hs_writer *out, struct hs_address_model *model,
                                 uint64_t slot, uint64_t address, uint64_t size)
{
	if (hs_likely(slot < HS_SHORT_HEAD_VALUES && size < HS_ONE_BYTE_VALUES)) {
		hs_put_address(out,
		               hs_prefix_and_byte(hs_short_head(HS_RECORD_ALLOCATE, slot), size),
		               &model->allocated, &model->freed, address);
	} else {
		hs_put_head(out, HS_RECORD_ALLOCATE, slot);
		hs_put_allocated(out, model, address, size);
	}
}

HS_INLINE enum hs_record_kind hs_get_head(const uint8_t **next, uint64_t *value)
{
	uint64_t head = hs_get_varint(next);
	*value = head >> 3;
	return (enum hs_record_kind)(head & 7);
}

/*
 * A stack is written as a change to the lane's previous one: that of its latest STACK, ALLOCATE or
 * REALLOCATE record, at first an empty one. The added frames follow, outermost first. A stack that
 * keeps a frame has the previous one's `end`.
 */
struct hs_stack_change {
	enum hs_function function;
	enum hs_stack_end end;
	uint64_t dropped_frames; /* From the inner end. */
	uint64_t added_frames;
};

HS_INLINE void hs_put_stack(struct hs_writer *out, const struct hs_stack_change *change)
{
	hs_put_varint(out, (uint64_t)change->function << 2 | change->end);
	hs_put_varint(out, change->dropped_frames);
	hs_put_varint(out, change->added_frames);
}

/* False if a field is out of range. */
HS_INLINE bool hs_get_stack(const uint8_t **next, struct hs_stack_change *change)
{
	uint64_t how = hs_get_varint(next);
	change->function = (enum hs_function)(how >> 2 & (HS_FN_LIMIT - 1));
	change->end = (enum hs_stack_end)(how & 3);
	change->dropped_frames = hs_get_varint(next);
	change->added_frames = hs_get_varint(next);
	return how >> 2 < HS_FN_LIMIT && change->end <= HS_STACK_CUT_UNWINDING &&
	       change->dropped_frames <= HS_MAX_DEPTH && change->added_frames <= HS_MAX_DEPTH;
}

/* `outer` is the return address of the next frame outwards, kept or added; 0 if there is none. */
HS_INLINE void hs_put_frame(struct hs_writer *out, uint64_t return_address, uint64_t outer)
{
	hs_put_varint(out, hs_zigzag((int64_t)(return_address - outer)));
}

/* Gives the return address minus `outer`, modulo 2^64. */
HS_INLINE uint64_t hs_get_frame_step(const uint8_t **next)
{
	return hs_unzigzag(hs_get_varint(next));
}

HS_INLINE void hs_put_caller(struct hs_writer *out, enum hs_function function,
                             uint64_t return_address)
{
	hs_put_varint(out, function);
	hs_put_varint(out, return_address);
}

/* False if a field is out of range. */
HS_INLINE bool hs_get_caller(const uint8_t **next, enum hs_function *function,
                             uint64_t *return_address)
{
	uint64_t number = hs_get_varint(next);
	*function = (enum hs_function)(number & (HS_FN_LIMIT - 1));
	*return_address = hs_get_varint(next);
	return number < HS_FN_LIMIT;
}
