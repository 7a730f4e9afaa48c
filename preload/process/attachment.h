/* preload/process/attachment.h: what the library shares with `heapscribe attach`. */
#pragma once

#include "common/attachment.h"
#include "preload/base/types.h"

extern HS_HIDDEN struct hs_attachment hs_attachment;

/* Whether the library was loaded into a running process, or into an ancestor of this one. */
static inline bool hs_process_is_attached(void)
{
	return hs_attachment.status.state != HS_ATTACHMENT_NONE;
}

/* Whether the patched entries are only to pass their calls on. */
HS_INLINE bool hs_attachment_is_dormant(void)
{
	uint32_t state = atomic_load_explicit(&hs_attachment.status.state, memory_order_acquire);
	return state == HS_ATTACHMENT_IDLE || state == HS_ATTACHMENT_STOPPING;
}
