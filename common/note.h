/* common/note.h: the rarer events. A reader skips a type that it does not know. */
#pragma once

#include "common/fields.h"
#include "common/identity.h"
#include "common/interpreter.h"
#include "common/snapshot.h"

enum hs_note_type {
	HS_NOTE_NOTHING = 0,       /* Uses up the stamp of a call that came to nothing. */
	HS_NOTE_THREAD = 1,        /* .thread: whose events the lane holds from here on. */
	HS_NOTE_THREAD_END = 2,    /* .thread. Its last frees may follow, after another THREAD. */
	HS_NOTE_MODULE_LOAD = 3,   /* .module */
	HS_NOTE_MODULE_UNLOAD = 4, /* .unloaded_module */
	HS_NOTE_DETACH = 5,     /* .call.address: the lane's next event reallocates this block. */
	HS_NOTE_FAILED = 6,     /* .call: stack_slot, size, and the address of a kept block. */
	HS_NOTE_MAP = 7,        /* .call: stack_slot, address, size, flags. */
	HS_NOTE_UNMAP = 8,      /* .call: caller, address, size, flags. */
	HS_NOTE_POOL_ALLOC = 9, /* .call: stack_slot, address, size, pool. */
	HS_NOTE_POOL_FREE = 10, /* .call: caller, address, pool. */
	HS_NOTE_MEMORY = 11,    /* .memory */
	HS_NOTE_MARK = 12,      /* .name */
	HS_NOTE_PAUSE = 13,
	HS_NOTE_RESUME = 14,
	HS_NOTE_FREE_STACK =
		15,         /* .call: stack_slot of the lane's next free; size: frames to keep. */
	HS_NOTE_BREAK = 16, /* .program_break */
	HS_NOTE_AREAS = 17, /* .entries: see common/area_notes.h. */
	HS_NOTE_RESIDENT = 18, /* Likewise. */
	HS_NOTE_SURVEYED = 19, /* .has_pages. Ends a survey's AREAS and RESIDENT notes. */
	HS_NOTE_SNAPSHOT = 24, /* .snapshot */
	HS_NOTE_THREAD_CREATED =
		25, /* .call: stack_slot; address: its pthread_t; pool: its function. */

	HS_NOTE_BYPASS = 32, /* The program has reached its allocator by no patched entry. */

	HS_NOTE_CODE = 40,        /* .code */
	HS_NOTE_INTERPRETER = 41, /* .interpreter */
	HS_NOTE_PERF_MAP = 42,    /* .perf_map */
};

enum {
	HS_NOTE_MAX_BYTES = 8192,
	HS_MODULE_MAX_SEGMENTS = 16
};

struct hs_thread_note {
	uint32_t serial; /* From 1, and never used again, as a tid may be. */
	uint32_t tid;
	struct hs_text name;
};

enum hs_module_role {
	HS_MODULE_LIBRARY = 0,
	HS_MODULE_EXECUTABLE = 1,
	HS_MODULE_VDSO = 2,
	HS_MODULE_TRACER = 3, /* libheapscribe.so itself. */
};

struct hs_segment {
	uint64_t address; /* As in the file: add the bias. */
	uint64_t size;
	uint32_t flags; /* PF_R, PF_W, PF_X. */
};

struct hs_module_note {
	uint32_t serial; /* Of this load, from 1. */
	uint32_t role;
	struct hs_text path;
	uint64_t bias;
	uint64_t start; /* In memory. */
	uint64_t size;
	struct hs_identity identity;
	uint32_t crc_errno; /* Why there is no CRC. */
	uint32_t segment_count;
	struct hs_segment segments[HS_MODULE_MAX_SEGMENTS];
	struct hs_text loaded_as; /* The path that the loader was given, which may be a link. */
};

enum hs_map_flag {
	HS_MAP_FILE = 1,      /* Otherwise anonymous. */
	HS_MAP_SHARED = 2,    /* Otherwise private. */
	HS_MAP_RESERVED = 4,  /* Mapped with no access. */
	HS_MAP_ALLOCATOR = 8, /* Made by the allocator, to hold heap blocks. It has no stack. */
	/*
	 * Half of an mremap: the MAP has the other flags of the range that the UNMAP before it in
	 * the lane names. That UNMAP has size 0 if the old range stays mapped.
	 */
	HS_MAP_MOVED = 16,
};

/* Sizes of mappings are in whole pages. */
struct hs_call_note {
	uint64_t address;
	uint64_t size;
	uint32_t stack_slot; /* Defined by a STACK record, as for an allocation. */
	uint64_t caller;     /* A return address. */
	uint32_t flags;
	uint64_t pool;
};

struct hs_memory_note {
	uint64_t rss_bytes;
	uint64_t rss_file_bytes; /* The part that is backed by files or shared. */
	uint64_t virtual_bytes;
	uint64_t tracer_bytes; /* Mapped by the tracer for itself; not all of it is resident. */
	/* A new high-water mark that RSS has reached since the sample before; else 0. */
	uint64_t rss_record_bytes;
};

static inline uint64_t hs_highest_rss(const struct hs_memory_note *sample)
{
	return HS_MAX(sample->rss_bytes, sample->rss_record_bytes);
}

struct hs_break_note {
	uint64_t start; /* Where the break was when the process began. */
	uint64_t size;
};

struct hs_perf_map_note {
	uint32_t pid; /* In the name of the file. */
	uint64_t bytes;
	bool is_exact; /* It has this length at every stack up to the next such note. */
};

struct hs_note {
	uint32_t type;
	union {
		struct hs_thread_note thread;
		struct hs_module_note module;
		uint32_t unloaded_module; /* Its serial. */
		struct hs_call_note call;
		struct hs_memory_note memory;
		struct hs_text name;
		struct hs_break_note program_break;
		struct hs_text entries;
		bool has_pages;
		struct hs_snapshot_note snapshot;
		struct hs_code_note code;
		struct hs_interpreter_note interpreter;
		struct hs_perf_map_note perf_map;
	};
};

/* Writes or reads the fields that `note->type` has. */
void hs_note_fields(struct hs_fields *fields, struct hs_note *note);

void hs_identity_fields(struct hs_fields *fields, struct hs_identity *identity);
