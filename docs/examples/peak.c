/* Loads records, sorts them through a needless copy, and writes them out. */
#include <heapscribe.h>
#include <stdlib.h>
#include <string.h>

enum {
	RECORDS = 20000,
	RECORD_BYTES = 500,
};

static char *records[RECORDS];
static char *copies[RECORDS / 2];

static void load_records(void)
{
	for (int i = 0; i < RECORDS; i++)
		records[i] = calloc(1, RECORD_BYTES);
}

static void sort_records(void)
{
	for (size_t i = 0; i < RECORDS / 2; i++) {
		copies[i] = malloc((size_t)RECORD_BYTES * 4);
		memcpy(copies[i], records[2 * i], RECORD_BYTES);
	}
	for (int i = 0; i < RECORDS / 2; i++)
		free(copies[i]);
}

int main(void)
{
	heapscribe_mark("load");
	load_records();
	heapscribe_mark("sort");
	sort_records();
	heapscribe_mark("write");
	for (int i = 0; i < RECORDS; i++)
		free(records[i]);
	return 0;
}
