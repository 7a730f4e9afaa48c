/* Formats numbers. Unless it is built with -DFIXED, it takes a buffer from the heap for each. */
#include <stdio.h>
#include <stdlib.h>

static int format_number(int number)
{
#ifdef FIXED
	char buffer[32];
	return snprintf(buffer, sizeof(buffer), "%d", number);
#else
	char *buffer = malloc(32);
	int length = snprintf(buffer, 32, "%d", number);
	free(buffer);
	return length;
#endif
}

int main(void)
{
	int *lengths = calloc(100000, sizeof(*lengths));
	for (int i = 0; i < 100000; i++)
		lengths[i] = format_number(i);
	int last = lengths[99999];
	free(lengths);
	return last != 5;
}
