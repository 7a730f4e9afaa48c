/* common/process_record.h: the blocks that say how a process image began and how it ended. */
#pragma once

#include "common/fields.h"

enum hs_origin {
	HS_ORIGIN_EXEC = 0,
	HS_ORIGIN_FORK = 1, /* It holds a copy of its parent's heap. */
};

/* What the tracer knows that it cannot see. */
enum hs_blind_spot {
	HS_BLIND_OWN_MALLOC = 1, /* `allocator` defines malloc ahead of the tracer. */
	HS_BLIND_OWN_NEW = 2,    /* The program replaces operator new; only its mallocs are seen. */
	HS_BLIND_NO_UNWINDER = 4, /* Stacks have one frame. No longer written. */
	/* An allocator was found, of which some entries, or all, could not be patched. */
	HS_BLIND_SOME_ENTRIES = 8,
};

struct hs_process_record {
	uint64_t trace_id; /* Random. */
	uint64_t run_id;   /* The same for a first process and all that descend from it. */
	uint32_t pid;
	uint32_t ppid;
	uint64_t start_unix_ns; /* Event times count from here. */
	/* Field 22 of /proc/PID/stat; with the boot id, it tells a reused pid. */
	uint64_t start_ticks;
	struct hs_text boot_id;
	struct hs_text host;
	uint32_t machine; /* EM_X86_64, EM_AARCH64. */
	uint32_t page_bytes;
	struct hs_text tracer_version;

	struct hs_text executable;
	struct hs_text arguments; /* Each followed by a NUL. Cut after 1 MiB. */
	struct hs_text directory;
	struct hs_text allocator; /* The path of the module whose malloc is used. */
	uint32_t blind_spots;

	uint32_t depth;
	uint64_t sample_bytes; /* 0: every block is recorded. */
	bool records_mappings;
	/* Every stamp from 1 up is used, so a reader can tell that no event lies between two. */
	bool dense_stamps;

	uint32_t origin;
	/* After a fork: the child inherits what this trace's events below this stamp left live. */
	struct hs_text parent_trace;
	uint64_t parent_trace_id;
	uint64_t parent_stamp;

	uint64_t rounding_seed; /* For the weights of sampled blocks. */

	/* Recording began while this process, or the ancestor that it was forked from, ran. */
	bool is_attached;
	uint32_t patched_entries;
	struct hs_text unpatched; /* Why an entry is not, as a clause. Up to 255 bytes. */
};

enum hs_end_reason {
	HS_END_NONE = 0,           /* An exec failed, and the process runs on. */
	HS_END_EXIT = 1,           /* `code` is the status. */
	HS_END_IMMEDIATE_EXIT = 2, /* _exit or quick_exit; `code` is the status. */
	HS_END_EXEC = 3,           /* `detail` is the next program. */
	HS_END_SIGNAL = 4,         /* `code` is the signal. Added by `heapscribe run`. */
	HS_END_STOPPED = 5,  /* The tracer gave up: `code` is an errno or 0, `detail` says why. */
	HS_END_DETACHED = 6, /* The process runs on, unrecorded. */
};

struct hs_end_record {
	uint32_t reason;
	uint32_t code;
	uint64_t time_us; /* 0: not known. */
	struct hs_text detail;
};

void hs_process_record_fields(struct hs_fields *fields, struct hs_process_record *process);
void hs_end_record_fields(struct hs_fields *fields, struct hs_end_record *end);
