/*
 * decoder/output/export/export.h: the formats of other tools.
 *
 * A new format is a file here that defines hs_export_NAME, and rows below, in export.c and in
 * meson.build.
 */
#pragma once

#include <stdio.h>

#include "decoder/analysis/sites.h"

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
	struct hs_names *names;
	struct hs_filter *filter;
	struct hs_instant from;

	struct hs_sites sites; /* They hear of an event after the format. Finished before `add`. */
	struct hs_instant to;  /* Set before `add`. */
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

extern const struct hs_export_format hs_export_pprof;
extern const struct hs_export_format hs_export_folded;
extern const struct hs_export_format hs_export_massif;
extern const struct hs_export_format hs_export_heaptrack;
extern const struct hs_export_format hs_export_csv;

/* As --format spells them. Ends with NULL. */
extern const char *const hs_export_names[];
/* In the same order. */
extern const struct hs_export_format *const hs_export_formats[];
