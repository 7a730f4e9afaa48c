/* Each scenario is named by the argument. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static void *volatile sink, *volatile kept[2];
static pthread_t handle;

static void lose(void)
{
	sink = malloc(77);
	sink = NULL;
}

/* Each goes far from any other, since a pointer to a neighbour's start would be one to its end. */
static void *map(size_t pages)
{
	static size_t count;
	void *place = (void *)(0x2345670000 + ((size_t)++count << 24));
	return mmap(place, pages * 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
	            0);
}

static void lose_mapping(void)
{
	sink = map(3);
	sink = NULL;
}

static void scrub(void)
{
	volatile char bytes[16384];
	for (size_t i = 0; i < sizeof(bytes); i++)
		bytes[i] = 0;
}

static void mappings(void)
{
	kept[0] = (char *)map(5) + 100;
	kept[1] = (char *)map(5) + 5 * 4096;
	lose_mapping();
}

static void *nothing(void *unused)
{
	return unused;
}

static void *churn(void *unused)
{
	for (;;)
		free(realloc(malloc(10), 300));
	return unused;
}

static void raise_again(int number)
{
	raise(number);
}

/* Prints what it is told of the signal, which must be the same when it is traced. */
static void serve(const char *how)
{
	struct sigaction old;
	sigaction(SIGTERM, NULL, &old);
	printf("%d %d\n", old.sa_handler == SIG_DFL, signal(SIGINT, SIG_DFL) == SIG_DFL);
	if (strcmp(how, "reraise") == 0)
		sigaction(SIGTERM,
		          &(struct sigaction){ .sa_handler = raise_again,
		                               .sa_flags = (int)SA_RESETHAND },
		          NULL);
	if (strcmp(how, "ignore") == 0)
		signal(SIGTERM, SIG_IGN);
	if (strcmp(how, "busy") == 0)
		pthread_create(&handle, NULL, churn, NULL);
	lose();
	scrub();
	fflush(stdout);
	if (strcmp(how, "busy") == 0)
		churn(NULL);
	for (;;)
		pause();
}

int main(int argc, char **argv)
{
	const char *scenario = argv[argc - 1];
	if (strcmp(scenario, "mappings") == 0) {
		mappings();
	} else if (strcmp(scenario, "kept_handle") == 0) {
		pthread_create(&handle, NULL, nothing, NULL);
		usleep(200000);
	} else {
		serve(scenario);
	}
	scrub();
}
