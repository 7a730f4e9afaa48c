/* Preloaded into the decoder. A place is the innermost frames of an allocation's stack. */
#include <errno.h>
#include <execinfo.h>

#include "fault.h"

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);

static __thread bool is_choosing __attribute__((tls_model("initial-exec")));
static bool has_started;

__attribute__((constructor)) static void load_the_unwinder(void)
{
	void *frame;
	backtrace(&frame, 1);
	has_started = true;
}

__attribute__((noinline)) static bool fails(void)
{
	if (!has_started || is_choosing)
		return false;

	is_choosing = true;
	void *frames[5];
	uint64_t place = 0;
	for (int count = backtrace(frames, 5); count > 0; count--)
		place = place * 31 + (uintptr_t)frames[count - 1];
	bool chosen = is_chosen(place);
	is_choosing = false;

	if (chosen)
		errno = ENOMEM;
	return chosen;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
void *malloc(size_t size)
{
	return fails() ? NULL : __libc_malloc(size);
}

void *calloc(size_t count, size_t size)
{
	return fails() ? NULL : __libc_calloc(count, size);
}

void *realloc(void *block, size_t size)
{
	return fails() ? NULL : __libc_realloc(block, size);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
