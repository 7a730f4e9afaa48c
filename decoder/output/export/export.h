/*
 * decoder/output/export/export.h: the formats of other tools.
 *
 * A new format is a file here that defines hs_export_NAME, and a row in the FORMATS of
 * cli/commands/export.c.
 */
#pragma once

#include <stdio.h>

#include "decoder/output/preamble.h"
#include "decoder/stacks/copy.h"

enum hs_export_clock {
	HS_CLOCK_MILLISECONDS,
	HS_CLOCK_BYTES, /* Allocated plus freed. */
	HS_CLOCK_BEST,  /* Bytes, if the run is too short for the other to show much. */
};

struct hs_export_options {
	FILE *out; /* Write errors stay in it. */
	enum hs_metric by;
	bool full_names;
	enum hs_export_clock clock;
	double threshold_percent;
};

/* The trace that is being exported. It stays where it is from `listen` to `add`. */
struct hs_export_trace {
	struct hs_input *input;
	struct hs_sites sites; /* They hear of an event after the format. Finished before `add`. */
};

enum hs_export_trait {
	HS_EXPORT_MANY_TRACES = 1 << 0,
	HS_EXPORT_BINARY = 1 << 1,
	HS_EXPORT_NO_SITES = 1 << 2, /* `sites` stay empty. */
	/* A sampled block has its weight in bytes, but counts once. */
	HS_EXPORT_NO_WEIGHTS = 1 << 3,
	HS_EXPORT_BY = 1 << 4,        /* It heeds `by`. */
	HS_EXPORT_SNAPSHOTS = 1 << 5, /* It heeds `clock` and `threshold_percent`. */
	HS_EXPORT_SUPPRESSIONS = 1 << 6,
};

/* The functions are called in this order, `listen` and `add` once for each trace. */
struct hs_export_format {
	unsigned traits;
	/* Returns the writer that the others get. `options` outlive it. */
	void *(*open)(const struct hs_export_options *options);
	/* For a format that follows the events; otherwise NULL. */
	struct hs_listener (*listen)(void *writer, struct hs_export_trace *trace);
	void (*add)(void *writer, struct hs_export_trace *trace);
	/* May be NULL. Not called after a failure. */
	void (*finish)(void *writer);
	void (*close)(void *writer);
};

/* What the formats share. */

/* The caller frees these two. */

/* The function, else "module+0xoffset". Not escaped. */
char *hs_export_name(struct hs_stacks *stacks, const struct hs_frame *frame, bool full);
/* As hs_escape(), and the ASCII characters in `reserved` become \xNN too. */
char *hs_escape_reserved(const char *text, const char *reserved);

/* Numbers from 1 for strings, in order of arrival. All zeroes is empty. */
struct hs_numbering {
	struct hs_string_pool pool;
	struct hs_hash_map number_by_string;
	HS_VECTOR(const char *) strings; /* By number minus one. */
};

/* `added` may be NULL. */
uint32_t hs_number_of(struct hs_numbering *numbering, const char *text, bool *added);
void hs_numbering_free(struct hs_numbering *numbering);
