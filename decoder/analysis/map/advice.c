/* decoder/analysis/map/advice.c: which of the allocator's settings would help, and by how much. */
#include "decoder/analysis/map/state.h"

enum {
	/* A setting is named if it saves this fraction of RSS, and this much. */
	LEAST_SAVED_DIVISOR = 10,
	LEAST_SAVED_BYTES = 1 << 20,
};

static uint64_t minus(uint64_t a, uint64_t b)
{
	return a > b ? a - b : 0;
}

static void advise(struct hs_map *map, const char *setting, const char *reason,
                   uint64_t saved_bytes)
{
	if (saved_bytes >= HS_MAX(map->rss.rss_bytes / LEAST_SAVED_DIVISOR, LEAST_SAVED_BYTES))
		hs_vector_push(&map->advice, { setting, reason, saved_bytes });
}

/* Each arena has its own free space. One for all would be as large as all their blocks once were.
 */
static void advise_on_arenas(struct hs_map *map, const struct hs_space *space)
{
	uint64_t resident = 0, mapped_alone = 0;
	hs_vector_for_each(area, &map->areas) {
		if (area->kind <= HS_AREA_THREAD_ARENA)
			resident += area->resident_bytes;
		else if (area->kind == HS_AREA_LARGE_BLOCK)
			mapped_alone += area->live_bytes;
	}
	const struct hs_totals *totals = &space->replay->totals;
	const uint64_t needed = totals->heap.peak_bytes + totals->inherited.at_fork.bytes +
	                        totals->heap.peak_blocks * 2 * HS_GLIBC_HEADER_BYTES;
	map->rss.arena_count = space->arena_count;
	if (space->arena_count)
		advise(map, "MALLOC_ARENA_MAX=1",
		       "Threads have arenas of their own, and none can use another's free space. "
		       "With "
		       "one arena they wait for each other; 2 or 4 is a middle way.",
		       HS_MIN(minus(resident, minus(needed, mapped_alone)), map->rss.arena_bytes));
}

static void advise_glibc(struct hs_map *map, const struct hs_space *space)
{
	const uint64_t unreturned = map->rss.part_bytes[HS_RSS_UNRETURNED];
	advise_on_arenas(map, space);
	advise(map, "MALLOC_MMAP_THRESHOLD_=131072 MALLOC_TRIM_THRESHOLD_=131072",
	       "Once a large block has been freed, glibc raises both thresholds, and keeps such "
	       "blocks' pages. With these it maps and unmaps each one.",
	       HS_MIN(unreturned, space->big_in_heaps.peak_bytes - space->big_in_heaps.bytes));
	advise(map, "malloc_trim(0)",
	       "By itself glibc returns only the free pages at the top of a heap. This call "
	       "returns "
	       "the others too, and takes each arena's lock meanwhile.",
	       unreturned);
}

static void advise_other(struct hs_map *map, const struct hs_text *path)
{
	static const struct {
		const char *allocator;
		const char *setting;
		const char *reason;
	} settings[] = {
		{ "jemalloc", "MALLOC_CONF=dirty_decay_ms:0,muzzy_decay_ms:0",
		  "jemalloc returns free pages over ten seconds, and only while it is called. This "
		  "returns them at once; background_thread:true does so in an idle process." },
		{ "tcmalloc", "TCMALLOC_AGGRESSIVE_DECOMMIT=true",
		  "tcmalloc returns free pages slowly. With this they fault in again at each "
		  "use." },
		{ "mimalloc", "MIMALLOC_PURGE_DELAY=0",
		  "mimalloc returns free pages after a delay, and only while it is called. Before "
		  "version 2.1.1 the name is MIMALLOC_DECOMMIT_DELAY." },
	};
	for (size_t i = 0; path->size && i < HS_COUNT_OF(settings); i++) {
		const char *name = settings[i].allocator;
		if (memmem(path->bytes, path->size, name, strlen(name)))
			advise(map, settings[i].setting, settings[i].reason,
			       map->rss.part_bytes[HS_RSS_UNRETURNED]);
	}
}

void hs_map_advise(struct hs_map *map, const struct hs_space *space)
{
	if (!map->rss.knows_free_space)
		return;
	if (space->is_glibc)
		advise_glibc(map, space);
	else
		advise_other(map, &space->replay->process->allocator);
}
