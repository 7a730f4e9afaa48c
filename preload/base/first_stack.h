/*
 * preload/base/first_stack.h: what the kernel leaves atop the first stack: argc, the arguments, the
 * environment and the auxiliary vector. Unlike `environ`, these arrays are never moved or freed.
 */
#pragma once

extern void *__libc_stack_end;

static inline char **hs_first_arguments(void)
{
	return (char **)__libc_stack_end + 1;
}

static inline char **hs_first_variables(void)
{
	return hs_first_arguments() + *(long *)__libc_stack_end + 1;
}
