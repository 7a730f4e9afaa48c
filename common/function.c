#include "common/function.h"

static const char *const names[] = {
	[HS_FN_MALLOC] = "malloc",
	[HS_FN_FREE] = "free",
	[HS_FN_CALLOC] = "calloc",
	[HS_FN_REALLOC] = "realloc",
	[HS_FN_NEW] = "new",
	[HS_FN_DELETE] = "delete",
	[HS_FN_NEW_ARRAY] = "new[]",
	[HS_FN_DELETE_ARRAY] = "delete[]",
	[HS_FN_REALLOCARRAY] = "reallocarray",
	[HS_FN_MEMALIGN] = "memalign",
	[HS_FN_ALIGNED_ALLOC] = "aligned_alloc",
	[HS_FN_POSIX_MEMALIGN] = "posix_memalign",
	[HS_FN_VALLOC] = "valloc",
	[HS_FN_PVALLOC] = "pvalloc",
	[HS_FN_MALLOCX] = "mallocx",
	[HS_FN_RALLOCX] = "rallocx",
	[HS_FN_XALLOCX] = "xallocx",
	[HS_FN_DALLOCX] = "dallocx",
	[HS_FN_MMAP] = "mmap",
	[HS_FN_MREMAP] = "mremap",
	[HS_FN_MUNMAP] = "munmap",
	[HS_FN_POOL_ALLOC] = "pool_alloc",
	[HS_FN_POOL_FREE] = "pool_free",
	[HS_FN_PTHREAD_CREATE] = "pthread_create",
};

const char *hs_function_name(enum hs_function function)
{
	return (size_t)function < HS_COUNT_OF(names) ? names[function] : "unknown";
}
