#include <heapscribe.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>
/* Two threads move the only pointers to 64 blocks about. Nothing is ever lost. */
static _Atomic(void *) lo[64];
static _Atomic(void *) *volatile hi;
static void *mover(void *x)
{
	for (unsigned i = 0;; i++) {
		void *p = atomic_exchange(&lo[i % 64], 0);
		p = atomic_exchange(&hi[(i * 7) % 64], p);
		if (p)
			while ((p = atomic_exchange(&lo[++i % 64], p)))
				;
	}
}
int main(void)
{
	hi = calloc(1, 1 << 20);
	for (int i = 0; i < 48; i++)
		lo[i] = malloc(1000);
	pthread_t t;
	pthread_create(&t, 0, mover, 0);
	usleep(50000);
	heapscribe_snapshot("s");
	_exit(0);
}
