/* Counts the squares modulo 101, in parallel if it is built with OpenMP. */
#include <stdio.h>
#include <stdlib.h>

int main(void)
{
	int count = 0;

#pragma omp parallel for schedule(dynamic) reduction(+ : count) num_threads(4)
	for (int residue = 0; residue < 101; residue++) {
		char *is_square = calloc(100000, 1);
		for (int i = 0; i < 1000; i++)
			is_square[i * i % 101] = 1;
		count += is_square[residue];
		free(is_square);
	}
	printf("%d squares\n", count);
	return 0;
}
