/* Usage: plugin_host PLUGIN FUNCTION. It has no libpthread until the plugin brings that. */
#include <dlfcn.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
	void *plugin = argc == 3 ? dlopen(argv[1], RTLD_NOW) : NULL;
	void (*function)(void) = plugin ? dlsym(plugin, argv[2]) : NULL;
	if (!function)
		return 1;
	function();
	return dlclose(plugin);
}
