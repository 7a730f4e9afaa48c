/*
 * preload/stack/mixed.h: stacks that hold an interpreter's frames among the native ones.
 *
 * An interpreter's frames lie in its heap, and change while the native ones stay. So the native
 * stack is found in a cache of its own, as in any program, and the interpreter's frames are read at
 * each event. Each pair of the two that has been merged is remembered, and has a slot in the lane.
 *
 * The lane's own cache then stays empty, and only knows what has been written. Every search in it
 * fails at once and leads here, so a program without an interpreter has nothing to test for.
 */
#pragma once

#include "preload/stack/cache.h"

struct hs_mixed_cache;

/* Whether the interpreter's frames may be read, and are worth reading, under this native stack. */
bool hs_mixed_is_needed(const struct hs_cached_stack *native, struct hs_lane_writer *lane);

/* NULL if there is no memory for one. Call in a critical section. */
struct hs_mixed_cache *hs_mixed_cache_new(unsigned max_depth);

/* False for NULL. A later trace of the process may have another depth. */
bool hs_mixed_cache_fits(const struct hs_mixed_cache *cache, unsigned max_depth);

/* Clears both caches. `written`, the lane's, must get no other stack until it is cleared again. */
void hs_mixed_cache_open(struct hs_mixed_cache *cache, struct hs_stack_cache *written);

/* As hs_stack_cache_find() and hs_stack_cache_add(), for the native stack. */
const struct hs_cached_stack *hs_mixed_find_native(struct hs_mixed_cache *cache,
                                                   const struct hs_hook_frame *frame,
                                                   enum hs_function function, uint64_t *key);
const struct hs_cached_stack *hs_mixed_add_native(struct hs_mixed_cache *cache,
                                                  struct hs_lane_writer *lane,
                                                  const struct hs_hook_frame *frame,
                                                  enum hs_function function, uint64_t key);

/* The whole stack. If it is new, the lane's next event must write it, as for any other. */
const struct hs_cached_stack *hs_mixed_stack(struct hs_mixed_cache *cache,
                                             struct hs_lane_writer *lane,
                                             const struct hs_cached_stack *native,
                                             const struct hs_hook_frame *frame);
