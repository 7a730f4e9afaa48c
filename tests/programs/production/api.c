/* Uses all of heapscribe.h. Valid as C89 and as C++98. */
#include <errno.h>
#include <heapscribe.h>
#include <stdio.h>
#include <stdlib.h>

#define NOINLINE __attribute__((noinline))

static char arena[1000];
static void *volatile kept;

NOINLINE static void unseen(void)
{
	kept = malloc(11);
}

NOINLINE static void seen(void)
{
	kept = malloc(22);
}

/* The call is this function's last, and must not cost it its frame. */
NOINLINE static void from_pool(size_t offset)
{
	heapscribe_pool_alloc(arena, arena + offset, 100);
}

int main(void)
{
	errno = EDOM;
	heapscribe_mark("first");
	heapscribe_pause();
	unseen();
	heapscribe_resume();
	seen();
	from_pool(0);
	from_pool(100);
	from_pool(200);
	heapscribe_pool_free(arena, arena + 100);
	heapscribe_snapshot("second");
	puts(errno == EDOM ? "done" : "errno changed");
	return 0;
}
