/* Keeps a pointer in the spare bytes that the allocator reports. */
#include <malloc.h>
#include <stdlib.h>
void **vec; /* a vector that uses all the capacity that the allocator reports */
int main(void)
{
	vec = malloc(4 * sizeof *vec);
	size_t capacity = malloc_usable_size(vec) / sizeof *vec;
	for (size_t i = 0; i < capacity; i++)
		vec[i] = calloc(1, 55);
	return 0;
}
