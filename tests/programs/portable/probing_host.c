/* A program with neither libpthread nor libdl. */
#include <stdlib.h>

void print_probes(void);

int main(void)
{
	print_probes();
	return !malloc(4321);
}
