#include "decoder/cli/serve/listen.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netdb.h>
#include <string.h>
#include <strings.h>

#include "decoder/base/memory.h"

enum {
	BACKLOG = 128,
	MOST_PORT_DIGITS = 5,
};

/* Cuts "HOST:PORT" or "[HOST]:PORT" in two, and returns the host. Without a port, that is "". */
static char *split(char *text, const char **port)
{
	char *bracket = *text == '[' ? strchr(text, ']') : NULL;
	char *colon = strchr(bracket ? bracket : text, ':');
	*port = colon ? colon + 1 : "";
	if (colon)
		*colon = '\0';
	if (!bracket || bracket[1])
		return text;
	*bracket = '\0';
	return text + 1;
}

static bool is_port(const char *text)
{
	size_t digits = strspn(text, "0123456789");
	return digits && digits <= MOST_PORT_DIGITS && !text[digits] &&
	       strtoul(text, NULL, 10) <= UINT16_MAX;
}

bool hs_host_is_literal(const char *header)
{
	hs_auto_free char *copy = hs_strdup(header);
	const char *port, *host = split(copy, &port);
	struct in6_addr unused;
	return strcasecmp(host, "localhost") == 0 || inet_pton(AF_INET, host, &unused) == 1 ||
	       inet_pton(AF_INET6, host, &unused) == 1;
}

static bool describe(struct hs_listening *listening)
{
	struct sockaddr_storage address = { 0 };
	socklen_t size = sizeof(address);
	char host[64], port[8];
	if (getsockname(listening->fd, (struct sockaddr *)&address, &size) != 0 ||
	    getnameinfo((struct sockaddr *)&address, size, host, sizeof(host), port, sizeof(port),
	                NI_NUMERICHOST | NI_NUMERICSERV) != 0)
		return false;
	listening->is_loopback = strncmp(host, "127.", 4) == 0 || strcmp(host, "::1") == 0;
	snprintf(listening->url, sizeof(listening->url),
	         strchr(host, ':') ? "http://[%s]:%s" : "http://%s:%s", host, port);
	return true;
}

/* False with errno set. */
static bool listen_at(const struct addrinfo *address, struct hs_listening *listening)
{
	int fd = listening->fd =
		socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) == 0 &&
	    bind(fd, address->ai_addr, address->ai_addrlen) == 0 && listen(fd, BACKLOG) == 0 &&
	    describe(listening))
		return true;
	int error = errno;
	hs_cleanup_close(&fd);
	errno = error;
	return false;
}

bool hs_listen(const char *where, struct hs_listening *listening, struct hs_error *err)
{
	hs_auto_free char *copy = hs_format("%s%s", is_port(where) ? ":" : "", where);
	const char *port, *host = split(copy, &port);
	if (!is_port(port))
		return hs_fail_usage(err,
		                     "cannot listen on '%s'\n"
		                     "It must be PORT, HOST:PORT or [IPv6]:PORT.",
		                     where);

	const struct addrinfo hints = { .ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV };
	struct addrinfo *found;
	int failure = getaddrinfo(*host ? host : "127.0.0.1", port, &hints, &found);
	if (failure)
		return hs_fail_usage(err, "cannot listen on '%s': %s", where,
		                     gai_strerror(failure));

	const struct addrinfo *address = found;
	while (address && !listen_at(address, listening))
		address = address->ai_next;
	if (!address)
		hs_fail(err,
		        "cannot listen on '%s': %s\n"
		        "Choose another address with --listen. Port 0 takes any that is free.",
		        where, strerror(errno));
	freeaddrinfo(found);
	return address != NULL;
}
