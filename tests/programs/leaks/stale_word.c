/* The only word that points to a lost block is left over in a new one. */
#include <stdlib.h>
void **kept;
int main(void)
{
	void **holder = malloc(32);
	holder[3] = malloc(100); /* the 100 bytes leak */
	free(holder);
	holder = 0;
	kept = malloc(32); /* same address, not written yet */
}
