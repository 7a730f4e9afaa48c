/*
 * preload/hooks/native.c: the functions of their own that jemalloc, tcmalloc and mimalloc offer.
 *
 * Because we export them, a program that probes for one finds it whatever its allocator is. Each
 * therefore has a stand-in made of the standard functions, whose calls to our hooks come from this
 * library and so are not recorded a second time.
 */
#include "preload/hooks/hook.h"

enum {
	MALLOCX_ALIGNMENT_BITS = 0x3f,
	MALLOCX_ZERO = 0x40
};

struct native {
	const char *name;
	void *stand_in;
	void *_Atomic function;
	struct hs_range module; /* What it asks of its own exported functions is not recorded. */
	_Atomic uint64_t searched_epoch;
};

HS_COLD static void *search(struct native *native, const void *caller)
{
	hs_process_ready();
	uint64_t epoch = hs_fresh.epoch;

	/* It may come with a later dlopen. */
	if (native->searched_epoch != epoch + 1) {
		struct hs_definition found = hs_definition_for(native->name, caller);
		native->module = found.module;
		native->function = found.function;
		native->searched_epoch = epoch + 1;
	}
	return native->function ? native->function : native->stand_in;
}

/* Starts the hook `name`: declares `real`, and passes on the calls of real's own module. */
#define NATIVE(name, stand_in_function, ...)                                                    \
	static struct native native = { #name, stand_in_function, NULL, { 0, 0 }, 0 };          \
	__typeof__(name) *real = native.function;                                               \
	if (hs_unlikely(!real))                                                                 \
		real = search(&native, __builtin_return_address(0));                            \
	if (hs_unlikely(hs_range_holds(native.module, (uintptr_t)__builtin_return_address(0)))) \
	return real(__VA_ARGS__)

#define ALLOCATING(name, parameters, function, size, stand_in, ...)       \
	HS_EXPORT void *name parameters;                                  \
	void *name parameters                                             \
	{                                                                 \
		NATIVE(name, stand_in, __VA_ARGS__);                      \
		return HS_ALLOCATE(function, size, 0, real(__VA_ARGS__)); \
	}

/* Its first two parameters are `block` and `size`. */
#define RESIZING(name, parameters, function, stand_in, ...)                       \
	HS_EXPORT void *name parameters;                                          \
	void *name parameters                                                     \
	{                                                                         \
		NATIVE(name, stand_in, __VA_ARGS__);                              \
		if (!block)                                                       \
			return HS_ALLOCATE(function, size, 0, real(__VA_ARGS__)); \
		return HS_RESIZE(function, block, size, real(__VA_ARGS__));       \
	}

/* Its first parameter is `block`. */
#define FREEING(name, parameters, function, ...)     \
	HS_EXPORT void name parameters;              \
	void name parameters                         \
	{                                            \
		NATIVE(name, free, __VA_ARGS__);     \
		if (hs_before_free(block, function)) \
			real(__VA_ARGS__);           \
		HS_KEEP_FRAME();                     \
	}

static void *zeroed(size_t size)
{
	return calloc(1, size);
}

static void *aligned(size_t size, size_t alignment)
{
	return memalign(alignment, size);
}

static void *plain_mallocx(size_t size, int flags)
{
	void *block = memalign((size_t)1 << (flags & MALLOCX_ALIGNMENT_BITS), size);
	return block && flags & MALLOCX_ZERO ? memset(block, 0, malloc_usable_size(block)) : block;
}

static void *plain_rallocx(void *block, size_t size, int flags)
{
	void *moved = plain_mallocx(size, flags);
	if (moved) {
		memcpy(moved, block, HS_MIN(size, malloc_usable_size(block)));
		free(block);
	}
	return moved;
}

/* clang-format off */
ALLOCATING(mallocx, (size_t size, int flags), HS_FN_MALLOCX, size, plain_mallocx, size, flags)
RESIZING(rallocx, (void *block, size_t size, int flags), HS_FN_RALLOCX, plain_rallocx, block, size, flags)
FREEING(dallocx, (void *block, int flags), HS_FN_DALLOCX, block, flags)
FREEING(sdallocx, (void *block, size_t size, int flags), HS_FN_DALLOCX, block, size, flags)

ALLOCATING(tc_malloc, (size_t size), HS_FN_MALLOC, size, malloc, size)
ALLOCATING(tc_calloc, (size_t count, size_t size), HS_FN_CALLOC, hs_product(count, size), calloc, count, size)
ALLOCATING(tc_memalign, (size_t alignment, size_t size), HS_FN_MEMALIGN, size, memalign, alignment, size)
RESIZING(tc_realloc, (void *block, size_t size), HS_FN_REALLOC, realloc, block, size)
FREEING(tc_free, (void *block), HS_FN_FREE, block)
FREEING(tc_free_sized, (void *block, size_t size), HS_FN_FREE, block, size)

ALLOCATING(mi_malloc, (size_t size), HS_FN_MALLOC, size, malloc, size)
ALLOCATING(mi_zalloc, (size_t size), HS_FN_CALLOC, size, zeroed, size)
ALLOCATING(mi_calloc, (size_t count, size_t size), HS_FN_CALLOC, hs_product(count, size), calloc, count, size)
ALLOCATING(mi_malloc_aligned, (size_t size, size_t alignment), HS_FN_MEMALIGN, size, aligned, size, alignment)
RESIZING(mi_realloc, (void *block, size_t size), HS_FN_REALLOC, realloc, block, size)
FREEING(mi_free, (void *block), HS_FN_FREE, block)
FREEING(mi_free_size, (void *block, size_t size), HS_FN_FREE, block, size)
/* clang-format on */

HS_EXPORT size_t xallocx(void *block, size_t size, size_t extra, int flags);

/* It resizes in place if it can, and returns the size that the block then has. */
size_t xallocx(void *block, size_t size, size_t extra, int flags)
{
	NATIVE(xallocx, malloc_usable_size, block, size, extra, flags);

	size_t usable = real(block, size, extra, flags);
	if (usable >= size) {
		size_t granted = size + HS_MIN(usable - size, extra);
		struct hs_resize resize;
		hs_record_resize_begin(&resize, block, granted, HS_FN_XALLOCX, HS_FRAME);
		hs_record_resize_end(&resize, block, granted);
	}
	return usable;
}
