/* Holds a list of sessions and a small graph, loses a request, and takes two snapshots. */
#include <heapscribe.h>
#include <stdlib.h>
#include <string.h>

#include "node.h"

struct session {
	struct session *next;
	char *buffer;
};

static struct session *volatile session_cache;
static struct node *volatile tree;
static void *volatile first_owner, *volatile second_owner;

__attribute__((noinline)) static void session_new(void)
{
	struct session *session = calloc(1, sizeof(*session));
	session->buffer = calloc(1, 1000);
	session->next = session_cache;
	session_cache = session;
}

__attribute__((noinline)) static struct node *node_new(long value, struct node *left,
                                                       struct node *right)
{
	struct node *node = aligned_alloc(256, 256);
	memset(node, 0, 256);
	*node = (struct node){ value, left, right, node->label + 3, "no:label" };
	return node;
}

__attribute__((noinline)) static void plant(void)
{
	struct node *shared = node_new(4, NULL, NULL);
	tree = node_new(1, node_new(2, shared, NULL), node_new(3, NULL, shared));
	shared->left = tree;
}

__attribute__((noinline)) static void handle_request(void)
{
	char *volatile *request = calloc(4, sizeof(*request));
	request[0] = strdup("/index.html");
	request[1] = calloc(1, 4096);
}

int main(int argc, char **argv)
{
	plant();
	first_owner = second_owner = calloc(1, 5000);
	heapscribe_snapshot("planted");
	for (long i = argc > 1 ? atol(argv[1]) : 100; i > 0; i--)
		session_new();
	for (volatile int i = 0; i < 3; i++)
		handle_request();
	return 0;
}
