/* Loses a list of 10 links, each with 500 bytes, and keeps one of 20 in a variable. */
#include <stdlib.h>

struct link {
	struct link *next;
	void *payload;
};

struct link *kept_list;
struct link *lost_list;

static __attribute__((noinline)) void *make_payload(void)
{
	return calloc(1, 500);
}

static __attribute__((noinline)) void push(struct link **list, int count)
{
	while (count--) {
		struct link *link = malloc(sizeof(*link));
		*link = (struct link){ *list, make_payload() };
		*list = link;
	}
}

int main(void)
{
	push(&lost_list, 10);
	lost_list = NULL;
	/* Coming second, this overwrites what the first call left on the stack. */
	push(&kept_list, 20);
	return 0;
}
