/*
 * decoder/analysis/growth.h: what keeps growing: in the heap, in pools, in mappings, or in RSS
 *alone.
 *
 * The run is cut into slices of time, and each stack keeps its floor in each: the least that it
 * held. Churn does not move a floor, a cache moves it once, and a leak moves it all along.
 * The floors of a row's stacks are added up before they are judged.
 *
 *	hs_auto_growth struct hs_growth growth = { 0 };
 *	hs_replay_listen(replay, hs_growth_listener(&growth));
 *	hs_replay_run(replay);
 *	hs_growing_sites sites = hs_growth_rank(&growth, replay, &filter, replay->now.time_us);
 */
#pragma once

#include "decoder/analysis/filter.h"
#include "decoder/analysis/trend.h"
#include "decoder/stacks/group.h"

enum {
	HS_GROWTH_AGES = 16
};

enum hs_growth_kind {
	HS_GROWTH_HEAP,
	HS_GROWTH_POOL,
	HS_GROWTH_MAPPING,
	HS_GROWTH_RSS, /* What the others leave unexplained. It has no stack. */
};

/* A row, as stacks/group.h has them. */
struct hs_growing_site {
	enum hs_growth_kind kind;
	uint32_t stack;   /* That has grown most. */
	hs_shares shares; /* Of the growth. */
	enum hs_trend trend;
	/* Of the floor, since `since_us`. Unless the trend is steady, that is the run's middle. */
	double bytes_per_second;
	uint64_t since_us;
	uint64_t freed_us;    /* Of a steady one: when a shutdown began to free it, or 0. */
	uint64_t grown_bytes; /* From the start to the end. */

	struct hs_weight live;
	double live_variance; /* Of the bytes, in a sampled trace. */
	uint64_t floors[HS_GROWTH_SLICES];

	/* The live blocks by age, youngest first, in steps of hs_growth_age_step_us(). */
	struct hs_weight ages[HS_GROWTH_AGES];
	uint64_t youngest_us;
	uint64_t oldest_us;
};

typedef HS_VECTOR(struct hs_growing_site) hs_growing_sites;

/* All zeroes starts at time 0. It must not move while it listens. */
struct hs_growth {
	uint64_t from_us;
	size_t slice_count;  /* Those that are over. */
	uint64_t changed_us; /* When a block or mapping last came or went. */

	/* Private. */
	unsigned doublings;
	uint64_t slice_end_us;
	HS_VECTOR(struct hs_growth_track) tracks;
	HS_VECTOR(uint32_t) number_by_stack;
	uint64_t activity[HS_GROWTH_SLICES];
	size_t rss_number; /* Of its track, from 1. */
	uint64_t explained_bytes;
};

/* Add it before the first event. */
struct hs_listener hs_growth_listener(struct hs_growth *growth);

/* Forgets what came before `from_us`, where the replay stands, but for what the stacks hold. */
void hs_growth_restart(struct hs_growth *growth, uint64_t from_us);

/*
 * The stacks that have grown by `now_us`, which is no earlier than the replay's time: by trend,
 * then the fastest first. Suppressed ones are left out. The replay may play on, and this be
 * repeated. */
hs_growing_sites hs_growth_rank(struct hs_growth *growth, const struct hs_replay *replay,
                                struct hs_filter *filter, uint64_t now_us);

void hs_growing_sites_free(hs_growing_sites *sites);

uint64_t hs_growth_slice_us(const struct hs_growth *growth);

/* False if too little time has passed to tell a trend. No site is then steady. */
bool hs_growth_can_tell(const struct hs_growth *growth);

static inline uint64_t hs_growth_age_step_us(uint64_t now_us)
{
	return now_us / HS_GROWTH_AGES + 1;
}

void hs_growth_free(struct hs_growth *growth);

#define hs_auto_growth __attribute__((cleanup(hs_growth_free)))
