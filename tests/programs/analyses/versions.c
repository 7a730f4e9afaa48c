/* Two versions of a program. With -DNEW every line is one further down, and the code has moved. */
#include <stdlib.h>

#ifdef NEW
#define PICK(old, new) new
#else
#define PICK(old, new) old
#endif

#line PICK(100, 101)
static void *only_new(void)
{
	return malloc(700);
}

static void *only_old(void)
{
	return malloc(50);
}

static void twins(void)
{
	malloc(PICK(100, 110));
	malloc(PICK(2000, 2500));
}

static void gains_a_line(void)
{
	malloc(9000);
	PICK(NULL, malloc(33));
	malloc(8000);
}

static void ambiguous(void)
{
	malloc(PICK(10, 11));
	PICK(NULL, malloc(12));
}

static void steady(void)
{
	for (int i = 0; i < 20; i++)
		free(malloc(64));
}

int main(void)
{
	PICK(only_old, only_new)();
	twins();
	gains_a_line();
	ambiguous();
	steady();
	return 0;
}
