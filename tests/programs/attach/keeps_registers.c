/*
 * gcc sees which registers this malloc uses, and keeps the caller's values in the others, although
 * the ABI does not preserve them.
 */
#include <stddef.h>
#include <stdio.h>

static _Alignas(16) char arena[1 << 20];
static volatile size_t used_bytes, frees;

__attribute__((noinline)) void *malloc(size_t size)
{
	used_bytes += (size + 15) & ~(size_t)15;
	return arena + sizeof(arena) - used_bytes;
}

__attribute__((noinline)) void free(void *block)
{
	frees += block != NULL;
}

__attribute__((noinline)) double work(long count, double step)
{
	double sum = 0, product = 1;
	long a = 1, b = 2, c = 3, d = 4, e = 5, f = 6, g = 7, h = 8;
	for (long i = 0; i < count; i++) {
		free(malloc(16));
		sum += step;
		product *= 1 + step / 1000;
		a += b, b ^= c, c += d, d ^= e, e += f, f ^= g, g += h, h ^= a + i;
		a &= 0xffff, c &= 0xffff, e &= 0xffff, g &= 0xffff;
	}
	return sum + product + (double)(a + b + c + d + e + f + g + h);
}

int main(int argc, char **argv)
{
	(void)argv;
	printf("%f\n", work(1000L * argc, 0.5 * argc));
	return 0;
}
