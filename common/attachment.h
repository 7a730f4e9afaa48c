/*
 * common/attachment.h: how `heapscribe attach` talks to the library in a running process.
 *
 * The command writes a request into the library's one exported variable, and has a thread of the
 * process call `serve`. Every step leaves the process whole, so the command may die at any point.
 *
 *     attach: PREPARE; the command writes the patches; BEGIN
 *     detach: the command sets STOPPING and restores the code; END
 */
#pragma once

#include <stdatomic.h>

#include "common/allocator_entries.h"

#define HS_ATTACHMENT_SYMBOL "heapscribe_attachment"

/*
 * A needless part of the path under which the command has the library loaded. It tells the library
 * not to start by itself, and keeps a later dlopen of the program's from matching by name.
 */
#define HS_ATTACHED_PATH_MARK "/.//./"

enum {
	/* Raise it with any change to this file or to the table of entries. */
	HS_ATTACHMENT_VERSION = 1,
	HS_MAX_PATCHES = 384,
	HS_MAX_PATCH_BYTES = 8,
	HS_TRAMPOLINE_BYTES = 96,
};

/* A jump that replaces the start of a function. */
struct hs_patch {
	uint64_t address;
	uint64_t trampoline_at; /* Write the trampoline first. It stays for good. */
	uint8_t size;
	bool is_wanted;
	uint8_t original[HS_MAX_PATCH_BYTES];
	uint8_t patched[HS_MAX_PATCH_BYTES];
	uint8_t trampoline[HS_TRAMPOLINE_BYTES];
};

enum hs_attachment_state {
	HS_ATTACHMENT_NONE, /* The library was preloaded. */
	HS_ATTACHMENT_IDLE,
	HS_ATTACHMENT_RECORDING,
	HS_ATTACHMENT_STOPPING, /* No more is recorded, but the trace still lacks its end. */
};

enum hs_attachment_step {
	HS_ATTACHMENT_PREPARE = 1,
	HS_ATTACHMENT_BEGIN,
	HS_ATTACHMENT_END,
};

enum hs_attachment_output {
	HS_OUTPUT_BY_PATH, /* The process opens what HEAPSCRIBE_OUTPUT names. */
	/* Between PREPARE and BEGIN, the command sends a descriptor through `socket_fd`. */
	HS_OUTPUT_SENT_FILE,
	HS_OUTPUT_SENT_STREAM,
};

/* All strings end with a NUL. */
struct hs_attachment_request {
	uint64_t run_id;
	uint32_t output;
	uint32_t argument_bytes;
	char program[256];
	char executable[4096];
	char directory[4096];  /* What a relative output is relative to. */
	char variables[8192];  /* NAME=VALUE, one after the other, and then an empty one. */
	char arguments[16384]; /* As in /proc/PID/cmdline. */
	struct hs_found_entries in_executable;
	char filters[96 * HS_KIB]; /* As HEAPSCRIBE_FILTERS has them, the oldest first. */
};

struct hs_attachment {
	struct hs_attachment_status {
		uint32_t version;
		_Atomic uint32_t state;
		uint64_t serve; /* bool serve(enum hs_attachment_step) */
		uint64_t run_id;
		uint32_t pid; /* Whose trace is open. It is the parent's in a new child. */
		int32_t socket_fd;
		uint32_t patch_count;
		/* If `serve` has failed: why, and what to do. */
		char problem[1024];
		/* What could not be patched, although the rest can be traced. */
		char unpatched[256];
	} status;
	struct hs_patch patches[HS_MAX_PATCHES];
	struct hs_attachment_request request;
};
