/* Parses settings, and forgets the copy of each line that it rejects. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int parse_setting(const char *line)
{
	char *copy = malloc(strlen(line) + 1);
	memcpy(copy, line, strlen(line) + 1);
	char *value = strchr(copy, '=');
	if (!value)
		return 0;

	*value++ = '\0';
	int length = (int)strlen(value);
	free(copy);
	return length;
}

int main(void)
{
	int total = 0;
	for (int i = 0; i < 10000; i++) {
		char line[64];
		snprintf(line, sizeof(line), i % 8 ? "key%d=value" : "# comment %d", i);
		total += parse_setting(line);
	}
	return total == 0;
}
