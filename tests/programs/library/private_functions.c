/*
 * Uses the private functions of the allocator that a macro names. It serves as a program and as a
 * plugin. With WEAK_REFERENCES it needs no allocator at link time.
 */
#include "guest.h"

#ifdef WEAK_REFERENCES
#define IMPORTED __attribute__((weak))
#else
#define IMPORTED
#endif

#if defined(jemalloc)
IMPORTED void *mallocx(size_t size, int flags);
IMPORTED void *rallocx(void *block, size_t size, int flags);
IMPORTED void sdallocx(void *block, size_t size, int flags);
#define ALLOCATE(size) mallocx(size, 0)
#define RESIZE(block, size) rallocx(block, size, 0)
#define RELEASE(block, size) sdallocx(block, size, 0)
#elif defined(tcmalloc)
IMPORTED void *tc_malloc(size_t size);
IMPORTED void *tc_realloc(void *block, size_t size);
IMPORTED void tc_free(void *block);
#define ALLOCATE tc_malloc
#define RESIZE tc_realloc
#define RELEASE(block, size) tc_free(block)
#else
IMPORTED void *mi_malloc(size_t size);
IMPORTED void *mi_realloc(void *block, size_t size);
IMPORTED void mi_free(void *block);
#define ALLOCATE mi_malloc
#define RESIZE mi_realloc
#define RELEASE(block, size) mi_free(block)
#endif

NOINLINE void use_private_functions(void)
{
	for (int i = 0; i < 10; i++)
		RELEASE(RESIZE(ALLOCATE(100), 5000), 5000);
	CHECK(ALLOCATE(77));
}

__attribute__((constructor)) NOINLINE void in_constructor(void)
{
	RELEASE(ALLOCATE(50), 50);
}

int main(void)
{
	use_private_functions();
	return 0;
}
