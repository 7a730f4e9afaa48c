/* preload/start/attach.h: the library's side of common/attachment.h. */
#pragma once

#include <link.h>

#include "common/base.h"

/* Whether `heapscribe attach` has loaded the library. If so, it now waits for requests. */
bool hs_attach_await_requests(const struct link_map *own);
