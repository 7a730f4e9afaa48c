/* A timeout frees a session that is used again a million requests later. */
#include <stdio.h>
#include <stdlib.h>

struct session {
	struct session *self;
	char token[200];
};

static struct session *open_session(void)
{
	struct session *session = malloc(sizeof(*session));
	session->self = session;
	return session;
}

static void close_session(struct session *session)
{
	free(session);
}

static void on_timeout(struct session *session)
{
	close_session(session);
}

static void serve(int requests)
{
	for (int i = 0; i < requests; i++) {
		void *volatile request = malloc(16 + (size_t)rand() % 100);
		free(request);
	}
}

int main(void)
{
	struct session *volatile session = open_session();
	serve(50000000);
	on_timeout(session);
	serve(1000000);
	if (session->self != session) { /* NOLINT: this is the bug. */
		fprintf(stderr, "corrupt session at %p\n", (void *)session);
		abort();
	}
	return 0;
}
