/* Frees a block that libc has allocated, and keeps the only pointer to another in its own. */
#include <stdlib.h>
#include <string.h>
char **kept;

void work(const char *text)
{
	free(strdup(text));
	kept = malloc(sizeof(*kept));
	*kept = strdup(text);
}
