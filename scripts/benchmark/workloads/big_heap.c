/* Ten million blocks and a gigabyte: a list, in which each also points to a random earlier one. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum {
	BLOCKS = 10 * 1000 * 1000
};

struct record {
	struct record *next;
	struct record *friend;
	char text[88];
};

struct record *volatile records;

int main(void)
{
	struct record **all = malloc(BLOCKS * sizeof(*all));
	uint64_t random = 1;
	for (size_t i = 0; i < BLOCKS; i++) {
		struct record *record = all[i] = malloc(sizeof(*record));
		random = random * 6364136223846793005 + 1442695040888963407;
		memset(record->text, 'a' + (int)(i % 26), sizeof(record->text));
		record->friend = all[(random >> 33) % (i + 1)];
		record->next = records;
		records = record;
	}
	free(all);
	return 0;
}
