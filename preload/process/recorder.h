/*
 * preload/process/recorder.h: what a thread records with.
 *
 * A thread takes a recorder at its first event, and it passes to another once the thread is dead:
 * no earlier moment is safe, as frees still come after the last destructor. A signal handler that
 * interrupts an event records with a second one.
 */
#pragma once

#include "preload/process/process.h"
#include "preload/process/selection.h"
#include "preload/record/clock.h"
#include "preload/stack/mixed.h"

enum {
	HS_CALLER_SLOT_BITS = 10
};

struct hs_recorder {
	uint64_t event; /* hs_event_token() of the hook that is using it, or 0. */
	uint64_t epoch;
	struct hs_selection selection;
	struct hs_lane_writer lane;
	struct hs_stack_cache stacks;
	/* What each caller slot of the lane stands for. */
	uint64_t callers[1 << HS_CALLER_SLOT_BITS];

	/* Made when the thread is first seen in an interpreter, and used until the epoch ends. */
	struct hs_mixed_cache *mixed_stacks;
	bool mixes_stacks;

	/* The hs_process_generation in which its lane was opened; 0 if it needs a new lane. */
	uint32_t generation;
	bool is_owned;
	bool has_thread_note; /* Whether the lane has a THREAD note for its present owner. */
	atomic_bool is_ending;
	_Atomic pid_t tid; /* 0 if not known. */
	char name[16];
	uint64_t next_name_check_us;
	struct hs_recorder *spare; /* The same thread's next recorder, for a signal handler. */
	struct hs_recorder *older;
	struct hs_tracer_stack tracer_stack;
	_Alignas(64) uint8_t cache_memory[];
};

/* The calling thread's first recorder. Those for its signal handlers follow by `spare`. */
extern HS_THREAD_LOCAL HS_HIDDEN struct hs_recorder *hs_own_recorder;

enum {
	HS_TOKEN_ADDRESS_BITS = 48
};

/*
 * The address of a hook's frame, and some bits of the return address in it. If those have changed,
 * the hook has been left by a jump. They share a word so that no signal can come between them.
 */
HS_INLINE uint64_t hs_event_token(const void *frame)
{
	return (uintptr_t)frame | ((const volatile uint64_t *)frame)[1] << HS_TOKEN_ADDRESS_BITS;
}

struct hs_recorder *hs_recorder_enter_slowly(const void *frame);

/* Whether an event can start with nothing rare to see to first. `recorder` may be NULL. */
HS_INLINE bool hs_recorder_is_ready(const struct hs_recorder *recorder)
{
	return hs_likely(recorder) && hs_likely(!recorder->event) &&
	       hs_likely(recorder->epoch ==
	                 atomic_load_explicit(&hs_wiped_on_fork.epoch, memory_order_acquire)) &&
	       hs_likely(recorder->lane.tick == *hs_tick_word);
}

HS_INLINE void hs_recorder_enter_ready(struct hs_recorder *recorder, const void *frame)
{
	recorder->event = hs_event_token(frame);
	atomic_signal_fence(memory_order_seq_cst);
}

/* Starts an event in the hook whose frame is given. NULL if it is not to be recorded. */
HS_INLINE struct hs_recorder *hs_recorder_enter(const void *frame)
{
	struct hs_recorder *recorder = hs_own_recorder;
	if (!hs_recorder_is_ready(recorder))
		return hs_recorder_enter_slowly(frame);
	hs_recorder_enter_ready(recorder, frame);
	return recorder;
}

HS_INLINE void hs_recorder_leave(struct hs_recorder *recorder)
{
	atomic_signal_fence(memory_order_seq_cst);
	HS_ASSERT(recorder->event && recorder->lane.state == HS_LANE_IDLE);
	recorder->event = 0;
}

/*
 * Whether the calling thread, whose program is at this stack pointer, is in the midst of an event.
 */
bool hs_thread_is_inside_event(uint64_t sp);

/*
 * hs_recorder_enter_slowly() calls this before it takes a recorder, which is where a thread can
 * stop for a snapshot or take one. It must be set before the first event.
 */
void hs_recorders_set_checkpoint(void (*callback)(void));

/* For the first events of a trace, which are written in a critical section. */
struct hs_recorder *hs_recorder_enter_at_start(void);

/*
 * Frees the recorders of the threads that a child lacks. Says whether the fork cut into an event.
 */
bool hs_recorders_after_fork(void);

/* Whether no thread is in an event, or in a critical section other than the caller's. */
bool hs_recorders_are_idle(void);

/* Before an attach begins a trace. `has_forked`: since the last one, with no call of the above. */
void hs_recorders_restart(bool has_forked);

/* The start does this itself. Call it again if libpthread is loaded only later. */
void hs_recorders_watch_thread_ends(void);
