/* decoder/replay/resolver.h: from a trace's backtraces of addresses to stacks and locations. */
#pragma once

#include "decoder/replay/codes.h"
#include "decoder/replay/modules.h"
#include "decoder/trace/events.h"

struct hs_resolution {
	uint32_t epoch; /* 0: none yet. */
	uint32_t id;
};

struct hs_resolver {
	const struct hs_pair_table *backtraces;
	const struct hs_modules *modules;
	struct hs_stacks *stacks;
	struct hs_module *generated_code; /* Takes the addresses that lie in no module. */
	struct hs_codes codes;
	struct hs_perf_map_note perf_map;
	/* The generated code that has been met since that note, unless it is exact. */
	struct hs_hash_map recent_addresses;

	/* Rises whenever an address may have come to mean something else. */
	uint32_t epoch;
	bool met_stray_address; /* In this epoch: one that lay in no module. */
	HS_VECTOR(struct hs_resolution) by_backtrace;
	HS_VECTOR(uint32_t) path;
};

/* Forgets all that was resolved. The three members after `backtraces` must be set. */
void hs_resolver_start(struct hs_resolver *resolver, const struct hs_pair_table *backtraces);
void hs_resolver_free(struct hs_resolver *resolver);

void hs_resolver_module_loaded(struct hs_resolver *resolver);
void hs_resolver_module_unloaded(struct hs_resolver *resolver);
void hs_resolver_define_code(struct hs_resolver *resolver, const struct hs_code_note *note);
void hs_resolver_follow_perf_map(struct hs_resolver *resolver, struct hs_perf_map_note note);
/* After the last event that the trace will ever have. */
void hs_resolver_end(struct hs_resolver *resolver);

uint32_t hs_resolve_anew(struct hs_resolver *resolver, uint32_t backtrace);

/* A stack, or a location if the backtrace is a caller's, by the modules that are loaded now. */
HS_INLINE uint32_t hs_resolve(struct hs_resolver *resolver, uint32_t backtrace)
{
	if (hs_likely(backtrace < resolver->by_backtrace.count &&
	              resolver->by_backtrace.items[backtrace].epoch == resolver->epoch))
		return resolver->by_backtrace.items[backtrace].id;
	return hs_resolve_anew(resolver, backtrace);
}
