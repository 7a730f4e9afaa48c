/* joinable threads that are never joined: each leaks its stack */
#include <pthread.h>
#include <string.h>
#include <unistd.h>
static void *w(void *a)
{
	volatile char b[60000];
	for (int i = 0; i < 60000; i += 512)
		b[i] = 1;
	return 0;
}
int main(void)
{
	for (int i = 0; i < 1000; i++) {
		pthread_t t;
		pthread_create(&t, 0, w, 0);
		usleep(2000);
	}
}
