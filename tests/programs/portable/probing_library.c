/* Tests for libpthread and libdl as libraries do. It is bound before the tracer is relocated. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>

#pragma weak pthread_create
#pragma weak dlclose

void print_probes(void)
{
	printf("pthread_create %d, dlclose %d\n", pthread_create != NULL, dlclose != NULL);
}
