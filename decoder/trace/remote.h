/* decoder/trace/remote.h: the controller's side of common/control.h. */
#pragma once

#include "common/control.h"
#include "decoder/trace/trace.h"

struct hs_remote {
	struct hs_trace *trace;
	uint32_t pid; /* In our pid namespace, which may not be the process's own. */
	struct hs_control *control;

	/* Only remote.c uses these: the open trace file, and the mapping that holds `control`. */
	int fd;
	void *mapping;
	size_t mapping_bytes;
};

/* Returns NULL unless the trace's process is running and writes that very file. */
struct hs_remote *hs_remote_open(const char *path, bool will_send, struct hs_error *err);
/* Takes NULL too. */
void hs_remote_close(struct hs_remote *remote);

/*
 * Leaves a request, and waits for the tracer to act on it, which `*is_done` tells. However short
 * `patience_us` is, any event that begins after the return will see the request.
 */
bool hs_remote_send(struct hs_remote *remote, const struct hs_control_request *request,
                    uint64_t patience_us, bool *is_done, struct hs_error *err);

/* Whether the trace has its end although its process may live on, as after a detach. */
bool hs_remote_has_ended(const char *path);

uint32_t hs_remote_queued(const struct hs_remote *remote);
uint64_t hs_remote_trace_bytes(const struct hs_remote *remote);

static inline void hs_cleanup_remote(struct hs_remote **remote)
{
	hs_remote_close(*remote);
}

#define hs_auto_remote __attribute__((cleanup(hs_cleanup_remote)))
