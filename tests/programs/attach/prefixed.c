/* Uses an allocator whose names begin with PREFIX, beside glibc's. */
#include "../library/guest.h"

#define JOIN(prefix, name) prefix##name
#define EXPAND(prefix, name) JOIN(prefix, name)
#define OWN(name) EXPAND(PREFIX, name)

void *OWN(malloc)(size_t size);
void *OWN(realloc)(void *block, size_t size);
void OWN(free)(void *block);

ALLOCATING_FUNCTION(with_glibc)

static void *volatile kept;

NOINLINE void with_prefix(long count)
{
	for (long i = 0; i < count; i++) {
		kept = OWN(malloc)(100);
		OWN(free)(kept);
	}
	kept = OWN(realloc)(NULL, 300);
}

int main(void)
{
	with_glibc(50);
	with_prefix(1000);
	return 0;
}
