/*
 * decoder/symbols/debuginfod.h: files from the servers that DEBUGINFOD_URLS names.
 *
 * elfutils' client library is loaded only when that variable is set: it brings some thirty
 * libraries with it, which would slow every start.
 */
#pragma once

#include "decoder/base/error.h"
#include "decoder/symbols/elf_file.h"

enum hs_debuginfod_kind {
	HS_DEBUGINFOD_DEBUG_FILE,
	HS_DEBUGINFOD_EXECUTABLE,
};

/* All zeroes is ready for use. */
struct hs_debuginfod {
	bool has_started;
	void *client; /* NULL if there is no server to ask. */
	int (*find[2])(void *client, const unsigned char *id, int id_bytes, char **path);
	void (*end)(void *client);
};

bool hs_debuginfod_is_configured(void);

/* The path of the file in the client's cache, for the caller to check and free; or NULL. */
char *hs_debuginfod_fetch(struct hs_debuginfod *debuginfod, enum hs_debuginfod_kind kind,
                          const struct hs_build_id *id, const struct hs_warner *warner);

void hs_debuginfod_end(struct hs_debuginfod *debuginfod);
