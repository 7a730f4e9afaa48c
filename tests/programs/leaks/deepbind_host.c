/* Opens the plugin that its argument names, with RTLD_DEEPBIND. */
#include <dlfcn.h>

int main(int argc, char **argv)
{
	void (*work)(const char *) =
		dlsym(dlopen(argv[argc - 1], RTLD_NOW | RTLD_DEEPBIND), "work");
	work("freed at once");
}
