/* preload/hooks/native.c: the functions of their own that jemalloc, tcmalloc and mimalloc offer. */
#include "preload/hooks/native.h"

#include <wchar.h>

#include "preload/hooks/hook.h"

/* clang-format off */
#define HS_NATIVE_FUNCTIONS(X)                                                        \
	X(mallocx) X(rallocx) X(xallocx) X(dallocx) X(sdallocx)                       \
	X(tc_malloc) X(tc_calloc) X(tc_memalign) X(tc_realloc) X(tc_free) X(tc_free_sized) \
	X(mi_malloc) X(mi_zalloc) X(mi_calloc) X(mi_malloc_aligned) X(mi_realloc) X(mi_free) \
	X(mi_free_size)
/* libc's own call malloc. An allocator's or a sanitizer's copies of these may not. */
#define HS_COPYING_FUNCTIONS(X) X(strdup) X(__strdup) X(strndup) X(__strndup) X(wcsdup) X(realpath)
/* clang-format on */

#define HS_NATIVE_ID(name) HS_NATIVE_##name,
enum {
	HS_NATIVE_FUNCTIONS(HS_NATIVE_ID) HS_NATIVE_COUNT
};
enum {
	HS_COPYING_FUNCTIONS(HS_NATIVE_ID) HS_COPYING_COUNT
};

static struct hs_redirection native_hooks[HS_NATIVE_COUNT];
static struct hs_redirection copying_hooks[HS_COPYING_COUNT];

/* Starts the hook for `name`: declares `real`, and passes on the calls of real's own module. */
#define NATIVE(table, name, ...)                                                                 \
	const struct hs_redirection *native = &table[HS_NATIVE_##name];                          \
	__typeof__(hook_##name) *real = native->real;                                            \
	if (hs_unlikely(hs_range_holds(native->module, (uintptr_t)__builtin_return_address(0)))) \
	return real(__VA_ARGS__)

#define ALLOCATING(name, parameters, function, size, ...)              \
	static void *hook_##name parameters                            \
	{                                                              \
		NATIVE(native_hooks, name, __VA_ARGS__);               \
		return HS_ALLOCATE(function, size, real(__VA_ARGS__)); \
	}

/* Its first two parameters are `block` and `size`. */
#define RESIZING(name, parameters, function, ...)                              \
	static void *hook_##name parameters                                    \
	{                                                                      \
		NATIVE(native_hooks, name, __VA_ARGS__);                       \
		if (!block)                                                    \
			return HS_ALLOCATE(function, size, real(__VA_ARGS__)); \
		return HS_RESIZE(function, block, size, real(__VA_ARGS__));    \
	}

/* Its first parameter is `block`. */
#define FREEING(name, parameters, function, ...)         \
	static void hook_##name parameters               \
	{                                                \
		NATIVE(native_hooks, name, __VA_ARGS__); \
		hs_before_free(block, function);         \
		real(__VA_ARGS__);                       \
		HS_KEEP_FRAME();                         \
	}

/* clang-format off */
ALLOCATING(mallocx, (size_t size, int flags), HS_FN_MALLOCX, size, size, flags)
RESIZING(rallocx, (void *block, size_t size, int flags), HS_FN_RALLOCX, block, size, flags)
FREEING(dallocx, (void *block, int flags), HS_FN_DALLOCX, block, flags)
FREEING(sdallocx, (void *block, size_t size, int flags), HS_FN_DALLOCX, block, size, flags)

ALLOCATING(tc_malloc, (size_t size), HS_FN_MALLOC, size, size)
ALLOCATING(tc_calloc, (size_t count, size_t size), HS_FN_CALLOC, hs_product(count, size), count, size)
ALLOCATING(tc_memalign, (size_t alignment, size_t size), HS_FN_MEMALIGN, size, alignment, size)
RESIZING(tc_realloc, (void *block, size_t size), HS_FN_REALLOC, block, size)
FREEING(tc_free, (void *block), HS_FN_FREE, block)
FREEING(tc_free_sized, (void *block, size_t size), HS_FN_FREE, block, size)

ALLOCATING(mi_malloc, (size_t size), HS_FN_MALLOC, size, size)
ALLOCATING(mi_zalloc, (size_t size), HS_FN_CALLOC, size, size)
ALLOCATING(mi_calloc, (size_t count, size_t size), HS_FN_CALLOC, hs_product(count, size), count, size)
ALLOCATING(mi_malloc_aligned, (size_t size, size_t alignment), HS_FN_MEMALIGN, size, size, alignment)
RESIZING(mi_realloc, (void *block, size_t size), HS_FN_REALLOC, block, size)
FREEING(mi_free, (void *block), HS_FN_FREE, block)
FREEING(mi_free_size, (void *block, size_t size), HS_FN_FREE, block, size)
/* clang-format on */

/* It resizes in place if it can, and returns the size that the block then has. */
static size_t hook_xallocx(void *block, size_t size, size_t extra, int flags)
{
	NATIVE(native_hooks, xallocx, block, size, extra, flags);

	size_t usable = real(block, size, extra, flags);
	if (usable >= size) {
		size_t granted = size + HS_MIN(usable - size, extra);
		struct hs_pending_resize resize;
		hs_record_resize_begin(&resize, block, granted, HS_FN_XALLOCX, HS_FRAME);
		hs_record_resize_end(&resize, block, granted);
	}
	return usable;
}

/* This changes with every allocation that the thread records or skips, and not with a mapping. */
static uint64_t thread_progress(void)
{
	return (uint64_t)hs_own_allocations << 32 ^ hs_bytes_to_skip;
}

/*
 * Some of these functions only pass the call on to libc's, whose malloc is then recorded as usual.
 * `size` is that of the copy, or 0 if it needed no block.
 */
#define COPYING(name, type, parameters, size, ...)                                 \
	static type *hook_##name parameters                                        \
	{                                                                          \
		NATIVE(copying_hooks, name, __VA_ARGS__);                          \
		uint64_t progress = thread_progress();                             \
		type *copy = real(__VA_ARGS__);                                    \
		size_t bytes = copy && thread_progress() == progress ? (size) : 0; \
		if (bytes && !hs_sampling_skips(bytes))                            \
			hs_record_allocation(copy, bytes, HS_FN_MALLOC, HS_FRAME); \
		return copy;                                                       \
	}

static size_t wide_text_bytes(const wchar_t *text)
{
	size_t count = 1;
	while (*text++)
		count++;
	return count * sizeof(*text);
}

/* clang-format off */
COPYING(strdup, char, (const char *text), strlen(copy) + 1, text)
COPYING(__strdup, char, (const char *text), strlen(copy) + 1, text)
COPYING(strndup, char, (const char *text, size_t most), strlen(copy) + 1, text, most)
COPYING(__strndup, char, (const char *text, size_t most), strlen(copy) + 1, text, most)
COPYING(wcsdup, wchar_t, (const wchar_t *text), wide_text_bytes(copy), text)
COPYING(realpath, char, (const char *path, char *buffer), buffer ? 0 : strlen(copy) + 1, path, buffer)
/* clang-format on */

#define REDIRECTION(function) { .name = #function, .hook = hook_##function },
static struct hs_redirection native_hooks[] = { HS_NATIVE_FUNCTIONS(REDIRECTION) };
static struct hs_redirection copying_hooks[] = { HS_COPYING_FUNCTIONS(REDIRECTION) };

void hs_native_start(void)
{
	/* Not those of the executable: its own calls to them could not be seen. */
	bool has_any = false;
	for (const struct link_map *module = hs_own_module(); (module = module->l_next);)
		has_any |= hs_redirect(module, native_hooks, HS_NATIVE_COUNT);
	if (has_any)
		hs_redirect_bound_references(native_hooks, HS_NATIVE_COUNT);

	if (hs_allocator.range.size &&
	    hs_redirect(hs_allocator.module, copying_hooks, HS_COPYING_COUNT))
		hs_redirect_bound_references(copying_hooks, HS_COPYING_COUNT);
}

void hs_native_after_load(const struct link_map *module)
{
	hs_redirect(module, native_hooks, HS_NATIVE_COUNT);
}

void hs_native_after_unload(struct hs_address_range module)
{
	hs_redirect_forget(module, native_hooks, HS_NATIVE_COUNT);
}
