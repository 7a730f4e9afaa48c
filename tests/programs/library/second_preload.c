/* A typical interposer: it finds the next function on first use, with lookups that allocate. */
#include <dlfcn.h>

#include "guest.h"

static long marked_calls;

static void *next(const char *name)
{
	static __thread __attribute__((tls_model("initial-exec"))) int is_probing;
	if (!is_probing++)
		CHECK(!dlsym(RTLD_NEXT, "an_optional_function"));
	is_probing--;
	return dlsym(RTLD_NEXT, name);
}

void *malloc(size_t size)
{
	static void *(*next_malloc)(size_t);
	if (!next_malloc)
		next_malloc = (void *(*)(size_t))next("malloc");
	marked_calls += size == 101;
	return next_malloc(size);
}

__attribute__((destructor)) static void finish(void)
{
	printf("the second preload saw %ld of 101 bytes\n", marked_calls);
}
