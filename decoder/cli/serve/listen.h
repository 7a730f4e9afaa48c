/* decoder/cli/serve/listen.h: from --listen to a listening socket. */
#pragma once

#include "decoder/base/error.h"

struct hs_listening {
	int fd;
	bool is_loopback;
	char url[96]; /* With the port that it got, and no closing slash. */
};

/* `where` is PORT, HOST:PORT or [IPv6]:PORT. No host means 127.0.0.1, and port 0 any free one. */
bool hs_listen(const char *where, struct hs_listening *listening, struct hs_error *err);

/* Is this value of a Host header an IP address or localhost, with or without a port? */
bool hs_host_is_literal(const char *header);
