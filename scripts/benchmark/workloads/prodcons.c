/* Two producers allocate lists, two consumers free them: every free is cross-thread. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
	PAIRS = 2,
	BATCHES = 1000,
	BATCH = 1000,
	SLOTS = 16
};
struct node {
	struct node *next;
	size_t size;
};
struct queue {
	pthread_mutex_t m;
	pthread_cond_t c;
	struct node *slot[SLOTS];
	unsigned head, tail;
	size_t bytes;
};

static __attribute__((noinline)) struct node *make(unsigned depth, unsigned r)
{
	struct node *n;
	if (depth == 0) {
		size_t size = sizeof *n + r % 200;
		if (!(n = malloc(size)))
			abort();
		memset(n, 0, size);
		n->size = size;
		return n;
	}
	n = make(depth - 1, r);
	__asm__ volatile("" ::: "memory"); /* no tail call: keep the frame */
	return n;
}

static void *produce(void *arg)
{
	struct queue *q = arg;
	unsigned r = 1;
	for (int b = 0; b < BATCHES; b++) {
		struct node *list = NULL;
		for (int i = 0; i < BATCH; i++) {
			r = r * 1664525u + 1013904223u;
			struct node *n = make(r >> 29, r >> 8);
			n->next = list;
			list = n;
		}
		pthread_mutex_lock(&q->m);
		while (q->head - q->tail == SLOTS)
			pthread_cond_wait(&q->c, &q->m);
		q->slot[q->head++ % SLOTS] = list;
		pthread_cond_signal(&q->c);
		pthread_mutex_unlock(&q->m);
	}
	return NULL;
}

static void *consume(void *arg)
{
	struct queue *q = arg;
	size_t bytes = 0;
	for (int b = 0; b < BATCHES; b++) {
		pthread_mutex_lock(&q->m);
		while (q->head == q->tail)
			pthread_cond_wait(&q->c, &q->m);
		struct node *n = q->slot[q->tail++ % SLOTS];
		pthread_cond_signal(&q->c);
		pthread_mutex_unlock(&q->m);
		while (n) {
			struct node *next = n->next;
			bytes += n->size;
			free(n);
			n = next;
		}
	}
	q->bytes = bytes;
	return NULL;
}

int main(void)
{
	static struct queue q[PAIRS];
	pthread_t t[2 * PAIRS];
	for (int i = 0; i < PAIRS; i++) {
		pthread_mutex_init(&q[i].m, NULL);
		pthread_cond_init(&q[i].c, NULL);
		pthread_create(&t[2 * i], NULL, produce, &q[i]);
		pthread_create(&t[2 * i + 1], NULL, consume, &q[i]);
	}
	for (int i = 0; i < 2 * PAIRS; i++)
		pthread_join(t[i], NULL);
	printf("%zu\n", q[0].bytes + q[1].bytes);
	return 0;
}
