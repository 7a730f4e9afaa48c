/*
 * Replaces each function of FUNCTIONS, a list of REPLACE(name), by one that names itself and
 * crashes. libc does not call its own functions by their exported names, so it is not affected.
 */
#include <stdio.h>

#define REPLACE(name)                                 \
	void replacement_##name(void) __asm__(#name); \
	void replacement_##name(void)                 \
	{                                             \
		object(#name " was called\n");        \
	}

__attribute__((unused)) static void object(const char *message)
{
	fputs_unlocked(message, stderr);
	__builtin_trap();
}

#ifdef FUNCTIONS
FUNCTIONS
#endif
