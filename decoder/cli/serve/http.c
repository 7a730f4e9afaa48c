#include "decoder/cli/serve/http.h"

#include "decoder/base/vector.h"

#if __has_include(<microhttpd.h>)

#include <dlfcn.h>
#include <microhttpd.h>
#include <poll.h>

#define LIBRARY "libmicrohttpd.so.12"

enum {
	MOST_CONNECTIONS = 32,
	MOST_REQUEST_BYTES = 16 << 10,
	IDLE_SECONDS = 30,
};

#define FUNCTIONS(ROW)                   \
	ROW(start_daemon)                \
	ROW(stop_daemon)                 \
	ROW(run)                         \
	ROW(get_timeout)                 \
	ROW(get_daemon_info)             \
	ROW(get_connection_info)         \
	ROW(lookup_connection_value)     \
	ROW(create_response_from_buffer) \
	ROW(add_response_header)         \
	ROW(queue_response)              \
	ROW(destroy_response)

struct hs_http {
#define MEMBER(name) __typeof__(MHD_##name) *(name);
	FUNCTIONS(MEMBER)

	struct MHD_Daemon *daemon;
	hs_http_handler *handler;
	void *context;
	bool is_loopback;
	HS_VECTOR(int) sockets; /* The one that has gone longest without a request comes first. */
};

static bool load(struct hs_http *server)
{
	void *library = dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL);
#define FIND(name) &&(server->name = dlsym(library, "MHD_" #name))
	return library FUNCTIONS(FIND);
}

static int socket_of(const struct hs_http *server, struct MHD_Connection *connection)
{
	return server->get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)
	        ->connect_fd;
}

static void unlist(struct hs_http *server, int socket)
{
	size_t kept = 0;
	hs_vector_for_each(other, &server->sockets) {
		if (*other != socket)
			server->sockets.items[kept++] = *other;
	}
	server->sockets.count = kept;
}

/*
 * A client that sends a byte now and then never times out, and enough of those would take every
 * place. So a new connection pushes out the one that has gone longest without a request.
 */
static void on_connection(void *context, struct MHD_Connection *connection, void **socket,
                          enum MHD_ConnectionNotificationCode what)
{
	struct hs_http *server = context;
	if (what != MHD_CONNECTION_NOTIFY_STARTED) {
		unlist(server, (int)(intptr_t)*socket);
		return;
	}
	*socket = (void *)(intptr_t)socket_of(server, connection);
	hs_vector_push(&server->sockets, socket_of(server, connection));
	if (server->sockets.count > MOST_CONNECTIONS) {
		shutdown(server->sockets.items[0], SHUT_RDWR);
		unlist(server, server->sockets.items[0]);
	}
}

const char *hs_http_parameter(const struct hs_http_exchange *exchange, const char *name)
{
	return exchange->server->lookup_connection_value(exchange->connection,
	                                                 MHD_GET_ARGUMENT_KIND, name);
}

static enum hs_http_status answer(struct hs_http *server, const char *method,
                                  struct hs_http_exchange *exchange)
{
	const char *host =
		server->lookup_connection_value(exchange->connection, MHD_HEADER_KIND, "Host");
	if (strcmp(method, "GET") != 0 && strcmp(method, "HEAD") != 0) {
		fputs("This server is read-only.\n", exchange->body);
		return HS_HTTP_NOT_ALLOWED;
	}
	/* A web page could otherwise read it, by pointing a name of its own at loopback. */
	if (server->is_loopback && host && !hs_host_is_literal(host)) {
		fputs("On loopback, name this server by its IP address or as localhost.\n",
		      exchange->body);
		return HS_HTTP_FORBIDDEN;
	}
	return server->handler(server->context, exchange);
}

/* An answer at the first call makes the library skip any body and close the connection after it. */
static enum MHD_Result on_request(void *context, struct MHD_Connection *connection,
                                  const char *path, const char *method, const char *version,
                                  const char *upload, size_t *upload_bytes, void **state)
{
	(void)version, (void)upload, (void)state;
	struct hs_http *server = context;
	*upload_bytes = 0;
	unlist(server, socket_of(server, connection));
	hs_vector_push(&server->sockets, socket_of(server, connection));

	hs_auto_free char *body = NULL;
	size_t size = 0;
	struct hs_http_exchange exchange = { path, hs_memory_stream(&body, &size),
		                             "text/plain; charset=utf-8", server, connection };
	enum hs_http_status status = answer(server, method, &exchange);
	hs_memory_stream_close(exchange.body);

	struct MHD_Response *response =
		server->create_response_from_buffer(size, body, MHD_RESPMEM_MUST_COPY);
	if (!response)
		return MHD_NO;
	server->add_response_header(response, "Content-Type", exchange.content_type);
	server->add_response_header(response, "X-Content-Type-Options", "nosniff");
	server->add_response_header(response, "Allow", "GET, HEAD");
	enum MHD_Result result = server->queue_response(connection, status, response);
	server->destroy_response(response);
	return result;
}

struct hs_http *hs_http_start(const struct hs_listening *listening, hs_http_handler *handler,
                              void *context, struct hs_error *err)
{
	struct hs_http *server = hs_new(struct hs_http);
	server->handler = handler;
	server->context = context;
	server->is_loopback = listening->is_loopback;

	/* The library's own limit leaves room for those that have been pushed out and not closed.
	 */
	if (!load(server))
		hs_fail(err, "'serve' needs " LIBRARY ", which cannot be loaded\n"
		             "Install it: on Debian the package is libmicrohttpd12.");
	else if (!(server->daemon = server->start_daemon(
			   MHD_USE_EPOLL, 0, NULL, NULL, on_request, server,
			   MHD_OPTION_LISTEN_SOCKET, listening->fd, MHD_OPTION_CONNECTION_LIMIT,
			   2U * MOST_CONNECTIONS, MHD_OPTION_CONNECTION_MEMORY_LIMIT,
			   (size_t)MOST_REQUEST_BYTES, MHD_OPTION_CONNECTION_TIMEOUT,
			   (unsigned)IDLE_SECONDS, MHD_OPTION_NOTIFY_CONNECTION, on_connection,
			   server, MHD_OPTION_END)))
		hs_fail(err, "libmicrohttpd could not start a server");
	if (server->daemon)
		return server;
	free(server);
	return NULL;
}

void hs_http_serve(struct hs_http *server, uint64_t wait_us, const sigset_t *mask)
{
	MHD_UNSIGNED_LONG_LONG due_ms;
	if (server->get_timeout(server->daemon, &due_ms) == MHD_YES && due_ms < wait_us / 1000)
		wait_us = due_ms * 1000;
	struct pollfd events = {
		.fd = server->get_daemon_info(server->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd,
		.events = POLLIN,
	};
	ppoll(&events, 1,
	      &(struct timespec){ (time_t)(wait_us / 1000000), (long)(wait_us % 1000000 * 1000) },
	      mask);
	/* The second round listens again if the first has closed connections while at the limit. */
	server->run(server->daemon);
	server->run(server->daemon);
}

void hs_http_stop(struct hs_http *server)
{
	server->stop_daemon(server->daemon);
	hs_vector_free(&server->sockets);
	free(server);
}

#else

struct hs_http *hs_http_start(const struct hs_listening *listening, hs_http_handler *handler,
                              void *context, struct hs_error *err)
{
	(void)listening, (void)handler, (void)context;
	hs_fail(err,
	        "this heapscribe was built without libmicrohttpd, which 'serve' needs\n"
	        "Install its headers (libmicrohttpd-dev on Debian), and build in a new folder.");
	return NULL;
}

/* No server starts, so nothing calls these. */

const char *hs_http_parameter(const struct hs_http_exchange *exchange, const char *name)
{
	(void)exchange, (void)name;
	return NULL;
}

void hs_http_serve(struct hs_http *server, uint64_t wait_us, const sigset_t *mask)
{
	(void)server, (void)wait_us, (void)mask;
}

void hs_http_stop(struct hs_http *server)
{
	(void)server;
}

#endif
