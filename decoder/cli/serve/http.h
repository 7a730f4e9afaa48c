/*
 * decoder/cli/serve/http.h: a read-only HTTP server within the caller's thread.
 *
 * It waits for no client. libmicrohttpd is loaded only when a server starts, so that the other
 * commands neither need it nor pay for loading its TLS library.
 */
#pragma once

#include <signal.h>
#include <stdio.h>

#include "decoder/cli/serve/listen.h"

enum hs_http_status {
	HS_HTTP_OK = 200,
	HS_HTTP_BAD_REQUEST = 400,
	HS_HTTP_FORBIDDEN = 403,
	HS_HTTP_NOT_FOUND = 404,
	HS_HTTP_NOT_ALLOWED = 405,
	HS_HTTP_UNAVAILABLE = 503,
};

/* A GET or a HEAD, and its answer. */
struct hs_http_exchange {
	const char *path;
	FILE *body;
	const char *content_type; /* Plain text, unless the handler sets it. */

	struct hs_http *server;
	struct MHD_Connection *connection;
};

typedef enum hs_http_status hs_http_handler(void *context, struct hs_http_exchange *exchange);

/* The value of a parameter of the URL, or NULL. */
const char *hs_http_parameter(const struct hs_http_exchange *exchange, const char *name);

/* Takes over the socket. Returns NULL on failure. */
struct hs_http *hs_http_start(const struct hs_listening *listening, hs_http_handler *handler,
                              void *context, struct hs_error *err);

/* Waits up to that long for a client, with `mask` as the signal mask, and does what can be done. */
void hs_http_serve(struct hs_http *server, uint64_t wait_us, const sigset_t *mask);

void hs_http_stop(struct hs_http *server);
