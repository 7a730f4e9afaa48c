/* Keeps one block from before a mark, and one from after it. */
#include <heapscribe.h>
#include <stdlib.h>

void *kept[2];

int main(void)
{
	kept[0] = malloc(1000);
	heapscribe_mark("ready");
	kept[1] = malloc(4321);
	return 0;
}
