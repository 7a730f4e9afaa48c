/* c_host LIBRARY FUNCTION: a C program that calls into a library which it loads locally. */
#include <dlfcn.h>

#include "guest.h"

int main(int argc, char **argv)
{
	CHECK(argc == 3);
	void *library = dlopen(argv[1], RTLD_NOW | RTLD_LOCAL);
	CHECK(library);
	void (*function)(void) = (void (*)(void))dlsym(library, argv[2]);
	CHECK(function);
	function();
	return 0;
}
