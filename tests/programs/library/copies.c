/* Copies strings. Built with -DALLOCATOR, it is an allocator that has its own strdup and strndup.
 */
#include <sys/mman.h>

#include "guest.h"

#ifdef ALLOCATOR
void *__libc_malloc(size_t size);

void *malloc(size_t size)
{
	return __libc_malloc(size);
}

char *strndup(const char *text, size_t most)
{
	size_t length = strnlen(text, most);
	char *copy = __libc_malloc(length + 1);
	copy[length] = '\0';
	return memcpy(copy, text, length);
}

/* It asks the kernel for memory, as an allocator does now and then. */
char *strdup(const char *text)
{
	munmap(mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 4096);
	return strcpy(__libc_malloc(strlen(text) + 1), text);
}
#else
char *kept[1000];

int main(void)
{
	static char text[1000];
	memset(text, 'x', sizeof(text) - 1);
	for (int i = 0; i < 1000; i++) {
		kept[i] = strdup(text);
		free(strndup(text, 500));
	}
	return 0;
}
#endif
