/* Exits on a fiber whose stack is an array in an outer frame. */
#include <stdlib.h>
#include <ucontext.h>
static ucontext_t caller, fiber;
static void body(void)
{
	exit(0);
}
static void run(char *stack, size_t size)
{
	void *volatile in_use = malloc(111);
	getcontext(&fiber);
	fiber.uc_stack.ss_sp = stack;
	fiber.uc_stack.ss_size = size;
	makecontext(&fiber, body, 0);
	swapcontext(&caller, &fiber);
	free(in_use);
}
int main(void)
{
	char stack[65536];
	run(stack, sizeof stack);
}
