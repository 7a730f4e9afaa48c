/* common/snapshot.h: what a trace holds of a snapshot. See docs/reference/trace-format.md. */
#pragma once

#include "common/fields.h"

enum hs_region_kind {
	HS_REGION_AREA = 0,      /* Memory that was searched. `name` is as in /proc/PID/maps. */
	HS_REGION_ALLOCATOR = 1, /* The break, or other memory of glibc's malloc. */
	HS_REGION_DEAD = 2,      /* A stack below its pointer, or what an ended thread has left. */
	HS_REGION_STACK = 3,     /* `name` is the thread's, here and in the next three. */
	HS_REGION_TLS = 4,
	HS_REGION_SAVED_REGISTERS = 5, /* Where the kernel has put the vector registers. */
	HS_REGION_REGISTER = 6,        /* `start` is its value, and `size` its DWARF number. */
	HS_REGION_LOADER = 7,   /* The loader's, in the tracer's memory. No longer written. */
	HS_REGION_UNJOINED = 8, /* The stack of a thread that has ended, and waits to be joined. */
};

struct hs_region {
	uint32_t kind;
	uint64_t start;
	uint64_t size;
	uint32_t tid;
	struct hs_text name;
	/* Only of HS_REGION_UNJOINED. */
	uint64_t handle; /* Its pthread_t. */
	uint64_t function;
	uint64_t resident_bytes;
};

struct hs_snapshot_note {
	uint32_t serial;      /* The `stream` of its blocks, which all come before the note. */
	uint32_t block_count; /* How many blocks it has. */
	struct hs_text name;
	bool is_at_exit;
	bool has_contents;
	uint32_t threads;
	uint32_t running_threads; /* Those that did not stop. */
	uint64_t pause_us;
	uint32_t error; /* An errno, if memory could not be searched. */
	/* glibc's descriptors were not as expected, so what threads have left counts as roots. */
	bool has_unknown_threads;
	bool has_unread_memory; /* Some that may hold pointers could not be read. */
	bool uses_spare_bytes;  /* A module asks for usable sizes, and so may write past a block's
	                           own. */
};

void hs_region_fields(struct hs_fields *fields, struct hs_region *region);
void hs_snapshot_note_fields(struct hs_fields *fields, struct hs_snapshot_note *note);
