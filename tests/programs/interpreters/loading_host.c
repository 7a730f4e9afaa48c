/* loading_host.c LIBRARY SCRIPT...: loads and unloads Python for each, beside a busy thread. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

static atomic_bool is_done;

static void *allocate_meanwhile(void *unused)
{
	while (!is_done) {
		free(malloc(10));
		usleep(50);
	}
	return unused;
}

static void run_script(const char *path, const char *script)
{
	void *library = dlopen(path, RTLD_NOW);
	if (!library)
		exit(1);
	((void (*)(void))dlsym(library, "Py_Initialize"))();
	if (((int (*)(const char *))dlsym(library, "PyRun_SimpleString"))(script) != 0)
		exit(1);
	((void (*)(void))dlsym(library, "Py_Finalize"))();
	dlclose(library);
}

int main(int argc, char **argv)
{
	pthread_t thread;
	pthread_create(&thread, NULL, allocate_meanwhile, NULL);
	for (int i = 2; i < argc; i++)
		run_script(argv[1], argv[i]);
	is_done = 1;
	return pthread_join(thread, NULL);
}
