/*
 * heapscribe.h: lets a program talk to the heap tracer, from C or C++.
 *
 * There is nothing to link. When the program is not traced, each call costs a load and a branch.
 * All are safe in any thread and in a signal handler, and keep errno.
 *
 * SPDX-License-Identifier: MIT
 */
#ifndef HEAPSCRIBE_H
#define HEAPSCRIBE_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The plumbing: use the functions further down. */

enum {
	HEAPSCRIBE_REQUEST_MARK = 1,
	HEAPSCRIBE_REQUEST_SNAPSHOT = 2,
	HEAPSCRIBE_REQUEST_PAUSE = 3,
	HEAPSCRIBE_REQUEST_RESUME = 4,
	HEAPSCRIBE_REQUEST_POOL_ALLOC = 5,
	HEAPSCRIBE_REQUEST_POOL_FREE = 6
};

typedef void heapscribe_entry_type(int request, const void *subject, const void *block,
                                   size_t size);

#define HEAPSCRIBE_INLINE static __inline__ __attribute__((__always_inline__, __unused__))

#if defined(__linux__) && defined(__LP64__) && defined(__x86_64__)
/* Through the GOT: in an executable that is not PIE, a plain weak reference would be 0 for ever. */
#define HEAPSCRIBE_FIND_ENTRY(entry)                                                   \
	__asm__(".weak heapscribe_entry\n\t{movq heapscribe_entry@GOTPCREL(%%rip), %0" \
	        "|mov %0, qword ptr [rip + heapscribe_entry@GOTPCREL]}"                \
	        : "=r"(entry))
#elif defined(__linux__) && defined(__LP64__) && defined(__aarch64__)
#define HEAPSCRIBE_FIND_ENTRY(entry)                                       \
	__asm__(".weak heapscribe_entry\n\tadrp %0, :got:heapscribe_entry" \
	        "\n\tldr %0, [%0, :got_lo12:heapscribe_entry]"             \
	        : "=r"(entry))
#else
#define HEAPSCRIBE_FIND_ENTRY(entry) ((entry) = NULL)
#endif

/* The empty statement prevents a tail call, which would hide the caller's frame. */
#define HEAPSCRIBE_SEND(request, subject, block, size)                   \
	do {                                                             \
		heapscribe_entry_type *heapscribe_found;                 \
		HEAPSCRIBE_FIND_ENTRY(heapscribe_found);                 \
		if (heapscribe_found) {                                  \
			heapscribe_found(request, subject, block, size); \
			__asm__ __volatile__("");                        \
		}                                                        \
	} while (0)

/* Names this moment, for `--at mark:NAME`, and begins a phase. Up to 1,024 bytes are kept. */
HEAPSCRIBE_INLINE void heapscribe_mark(const char *name)
{
	HEAPSCRIBE_SEND(HEAPSCRIBE_REQUEST_MARK, name, NULL, 0);
}

/* Sets a mark and records the pointer graph. Other threads stop meanwhile. */
HEAPSCRIBE_INLINE void heapscribe_snapshot(const char *name)
{
	HEAPSCRIBE_SEND(HEAPSCRIBE_REQUEST_SNAPSHOT, name, NULL, 0);
}

/* No thread's new blocks are recorded until a resume. Pauses do not nest. */
HEAPSCRIBE_INLINE void heapscribe_pause(void)
{
	HEAPSCRIBE_SEND(HEAPSCRIBE_REQUEST_PAUSE, NULL, NULL, 0);
}

HEAPSCRIBE_INLINE void heapscribe_resume(void)
{
	HEAPSCRIBE_SEND(HEAPSCRIBE_REQUEST_RESUME, NULL, NULL, 0);
}

/*
 * Tells of a block from the program's own allocator, to be counted beside the heap. `pool` is any
 * pointer that stands for the pool; it is never read. Call after taking the block from the pool.
 */
HEAPSCRIBE_INLINE void heapscribe_pool_alloc(const void *pool, void *block, size_t size)
{
	HEAPSCRIBE_SEND(HEAPSCRIBE_REQUEST_POOL_ALLOC, pool, block, size);
}

/* Call before giving the block back. */
HEAPSCRIBE_INLINE void heapscribe_pool_free(const void *pool, void *block)
{
	HEAPSCRIBE_SEND(HEAPSCRIBE_REQUEST_POOL_FREE, pool, block, 0);
}

#undef HEAPSCRIBE_SEND
#undef HEAPSCRIBE_FIND_ENTRY
#undef HEAPSCRIBE_INLINE

#ifdef __cplusplus
}
#endif

#endif
