/* Loads, calls and unloads each plugin in turn, and prints where it was. */
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		void *plugin = dlopen(argv[i], RTLD_NOW);
		void *(*enter)(void) = (void *(*)(void))dlsym(plugin, "enter");
		enter();
		printf("%p\n", (void *)enter);
		dlclose(plugin);
	}
	return 0;
}
