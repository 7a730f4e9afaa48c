/* preload/process/heap_events.h: recording what the heap's hooks have seen. */
#pragma once

#include "preload/process/call_site.h"

/* After the real call. `block` is NULL if that failed. Returns it, to spare the hook a register. */
void *hs_record_allocation(void *block, size_t size, enum hs_function function,
                           const struct hs_hook_frame *frame);

/* How often this thread has called that. */
extern HS_THREAD_LOCAL HS_HIDDEN uint32_t hs_own_allocations;

/* Before the real call. Returns the block too. */
void *hs_record_free(void *block, enum hs_function function, const struct hs_hook_frame *frame);

/* A resize releases one address and obtains another, so it needs a stamp on each side. */
struct hs_pending_resize {
	struct hs_recorder *recorder;
	const struct hs_hook_frame *frame;
	const struct hs_cached_stack *stack; /* NULL if neither block is recorded. */
	uint64_t stamp;                      /* From before the real call; 0 if none is held. */
	void *old_block;
	bool records_old;
	bool records_new;
};

/* Before the real call. `old_block` is not NULL. */
void hs_record_resize_begin(struct hs_pending_resize *resize, void *old_block, size_t size,
                            enum hs_function function, const struct hs_hook_frame *frame);

/* After it. With no `new_block`, a size of 0 means freed, and any other means failed. */
void hs_record_resize_end(struct hs_pending_resize *resize, void *new_block, size_t size);
