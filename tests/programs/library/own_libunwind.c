/* Walks its own stack with libunwind, allocating on the way. */
#include <libunwind.h>

#include "guest.h"

ALLOCATING_FUNCTION(while_unwinding)

NOINLINE void print_stack(void)
{
	unw_context_t context;
	unw_cursor_t cursor;
	CHECK(unw_getcontext(&context) == 0 && unw_init_local(&cursor, &context) == 0);
	for (int i = 0; i < 2; i++) {
		char name[64];
		unw_word_t offset;
		while_unwinding(5);
		CHECK(unw_get_proc_name(&cursor, name, sizeof name, &offset) == 0);
		puts(name);
		CHECK(unw_step(&cursor) > 0);
	}
}

int main(void)
{
	void *frames[32];
	print_stack();
	printf("%d frames\n", unw_backtrace(frames, COUNT_OF(frames)));
	printf("the next descriptor is %d\n", dup(STDOUT_FILENO));
	return 0;
}
