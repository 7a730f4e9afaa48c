/* Every C entry point, each from a function of its own. */
#include <malloc.h>
#include <stdint.h>

#include "guest.h"

static volatile size_t too_large = PTRDIFF_MAX / 2;
static void *kept[4];

#define USE(name, call, alignment)                                   \
	NOINLINE void use_##name(void)                               \
	{                                                            \
		void *block = call;                                  \
		CHECK(block && (uintptr_t)block % (alignment) == 0); \
		free(block);                                         \
	}

USE(malloc, malloc(101), 16)
USE(malloc_zero, malloc(0), 1)
USE(malloc_huge, malloc(64 << 20), 16)
USE(calloc, calloc(3, 34), 16)
USE(realloc_null, realloc(NULL, 103), 16)
USE(reallocarray_null, reallocarray(NULL, 4, 26), 16)
USE(memalign, memalign(64, 105), 64)
USE(aligned_alloc, aligned_alloc(128, 256), 128)
USE(valloc, valloc(107), 4096)
USE(pvalloc, pvalloc(4096), 4096)
USE(strdup, strdup("seven.."), 1)

NOINLINE void use_posix_memalign(void)
{
	void *block;
	CHECK(posix_memalign(&block, 256, 106) == 0 && (uintptr_t)block % 256 == 0);
	free(block);
}

NOINLINE void use_realloc(void)
{
	char *block = malloc(10);
	CHECK(block);
	memcpy(block, "contents", 9);
	CHECK((block = realloc(block, 200000)));
	CHECK((block = reallocarray(block, 10, 2)));
	CHECK(strcmp(block, "contents") == 0);
	kept[0] = block;
}

NOINLINE void use_realloc_to_zero(void)
{
	kept[1] = realloc(malloc(108), 0);
}

NOINLINE void fail_to_allocate(void)
{
	void *block = &block;
	errno = 0;
	CHECK(!malloc(too_large) && errno == ENOMEM);
	errno = 0;
	CHECK(!calloc(too_large, too_large) && errno == ENOMEM);
	CHECK(!memalign(64, too_large));
	CHECK(!aligned_alloc(64, too_large));
	CHECK(posix_memalign(&block, 64, too_large) == ENOMEM && block == &block);
	CHECK(posix_memalign(&block, 3, 8) == EINVAL && block == &block);

	CHECK((kept[2] = malloc(109)));
	errno = 0;
	CHECK(!realloc(kept[2], too_large) && errno == ENOMEM);
	errno = 0;
	CHECK(!reallocarray(kept[2], too_large, too_large) && errno == ENOMEM);
}

static void portable(void)
{
	use_malloc();
	use_malloc_zero();
	use_malloc_huge();
	use_calloc();
	use_realloc_null();
	use_reallocarray_null();
	use_memalign();
	use_aligned_alloc();
	use_posix_memalign();
	use_valloc();
	use_strdup();
	use_realloc();
	use_realloc_to_zero();
	free(NULL);
}

/* memcheck has no pvalloc, and counts a realloc that fails. */
static void everything(void)
{
	portable();
	use_pvalloc();
	fail_to_allocate();
}

SCENARIO_MAIN(SCENARIO(portable), SCENARIO(everything))
