#include "decoder/query/overview.h"
#include "decoder/query/profile.h"

enum {
	MOST_SLICES = 160,
	LEAST_SLICES = 10, /* Beyond this, stacks are folded rather than steps made longer. */
	MAPS = 32,
	/* A map takes as long for each live block as this many events take to play. */
	EVENTS_PER_MAPPED_BLOCK = 8,
	LEAST_MAPPED_BLOCKS = 1 << 18,
	MOST_OWN_PARTS = 32,
	LEAST_PIXEL_BYTES = 64,
	MOST_PIXELS = 40000,
};

struct series {
	struct hs_overview *overview;
	struct hs_input *input;
	const struct hs_space *space;
	const uint64_t *changed_us;
	uint64_t pixel_bytes; /* It only grows, so that the picture is steady while it plays. */
};

/* Plays on to `to`, and draws `count` maps on the way. Where nothing has happened there is none. */
static void draw_maps_until(struct series *series, struct hs_instant to, size_t count)
{
	struct hs_replay *replay = series->input->replay;
	const struct hs_instant from = replay->now;
	for (size_t i = 0; i < count; i++) {
		uint64_t before = replay->now.event;
		hs_map_play_to_frame(replay, from, to, i, count);
		if (replay->now.event == before && series->overview->maps.count)
			continue;
		struct hs_drawn_map drawn = { .map = hs_map_take(series->space,
			                                         &series->input->filter),
			                      .changed_us = *series->changed_us };
		hs_map_hide_untouched(&drawn.map);
		series->pixel_bytes =
			hs_map_fitting_pixel(&drawn.map, series->pixel_bytes, MOST_PIXELS);
		drawn.pixels = hs_map_draw(&drawn.map, series->pixel_bytes);
		hs_vector_free(&drawn.map.blocks);
		hs_vector_push(&series->overview->maps, drawn);
	}
}

static void draw_maps(struct series series)
{
	const struct hs_heap_totals heap = series.input->totals.heap;
	const struct hs_instant end = series.input->end;
	const uint64_t affordable =
		(LEAST_MAPPED_BLOCKS + end.event / EVENTS_PER_MAPPED_BLOCK) /
		(heap.peak_blocks + series.input->totals.inherited.at_fork.blocks + 1);
	const size_t count = HS_MIN(HS_MAX(affordable, 2), MAPS);

	/* Starting from what the peak will need, the scale seldom has to change. */
	const uint64_t rss_bytes = series.input->totals.peak_rss_bytes;
	const uint64_t bytes = rss_bytes ? HS_MIN(heap.peak_bytes, rss_bytes) : heap.peak_bytes;
	while ((bytes + bytes / 8) / series.pixel_bytes > MOST_PIXELS)
		series.pixel_bytes *= 2;

	size_t until_peak =
		1 + hs_share_of(count - 2, (double)heap.peak.time_us / ((double)end.time_us + 1));
	draw_maps_until(&series, heap.peak, until_peak);
	draw_maps_until(&series, end, count - until_peak);
}

static int compare_heaviest_first(const void *left, const void *right)
{
	return hs_compare_u64(*(const uint64_t *)right, *(const uint64_t *)left);
}

static void choose_parts(struct hs_overview *overview, const hs_members *members)
{
	HS_VECTOR(uint64_t) peaks = { 0 };
	hs_vector_for_each(member, members)
		hs_vector_push(&peaks, (*member)->totals.heap.peak_bytes);
	hs_vector_sort(&peaks, compare_heaviest_first);

	struct hs_pair_table parts = { 0 };
	for (size_t i = 0; i < members->count; i++) {
		const struct hs_member *member = members->items[i];
		const struct hs_text program = member->record.executable;
		/* Where many are about as heavy, to tell a few apart would only make the page
		 * large. */
		const bool is_own =
			peaks.count <= MOST_OWN_PARTS ||
			member->totals.heap.peak_bytes / 5 * 4 > peaks.items[MOST_OWN_PARTS];
		hs_vector_push(
			&overview->parts,
			hs_pair_table_id(&parts, is_own,
		                         is_own ? i : hs_hash_bytes(program.bytes, program.size)));
	}
	hs_pair_table_free(&parts);
	hs_vector_free(&peaks);
}

bool hs_overview_gather(struct hs_overview *overview, struct hs_input *input, bool limits_cells,
                        struct hs_error *err)
{
	struct hs_replay *replay = input->replay;
	*overview = (struct hs_overview){
		.report = hs_report_new(
			input, (struct hs_report_parts){ .histograms = true, .threads = true }),
		.timeline = hs_timeline_new(),
		.slices = { &input->filter, hs_slices_step_us(input->end.time_us, MOST_SLICES),
		            limits_cells ? HS_PAGE_MOST_CELLS : SIZE_MAX,
		            .longest_step_us =
		                    hs_slices_step_us(input->end.time_us, LEAST_SLICES) },
	};
	choose_parts(overview, &replay->members);
	overview->slices.part_by_member = overview->parts.items;
	hs_input_listen(input, hs_timeline_listener(overview->timeline));
	hs_input_listen(input, hs_growth_listener(&overview->growth));
	hs_replay_listen(replay, hs_slices_listener(&overview->slices));
	hs_auto_profile_sites struct hs_profile_sites sites = hs_profile_sites_new();
	if (input->baseline)
		hs_input_listen_for_profile(input, &sites);

	hs_auto_space struct hs_space *space =
		hs_replay_is_slim(replay) || input->paths.count ? NULL : hs_space_listen(replay);
	if (space) {
		hs_space_limit_rss(space, input->totals.peak_rss_bytes);
		draw_maps((struct series){ overview, input, space, &overview->growth.changed_us,
		                           LEAST_PIXEL_BYTES });
	}
	hs_input_play(input);

	hs_report_finish(overview->report);
	hs_timeline_finish(overview->timeline, replay, &input->filter, input->end);
	overview->growing =
		hs_growth_rank(&overview->growth, replay, &input->filter, input->end.time_us);
	overview->profile = hs_profile_take(&sites, replay, &input->filter, HS_PROFILE_OF_RUN);
	return !input->baseline || (overview->baseline = hs_input_baseline_profile(input, err));
}

bool hs_overview_add_leaks(struct hs_overview *overview, struct hs_input *input,
                           struct hs_error *err)
{
	if (!input->chosen.note.serial && !input->has_member_snapshot)
		return true;
	return overview->has_leaks = hs_input_leaks(input, &overview->leaks, NULL, NULL, err);
}

void hs_overview_free(struct hs_overview *overview)
{
	hs_report_free(overview->report);
	hs_timeline_free(overview->timeline);
	hs_slices_free(&overview->slices);
	hs_growth_free(&overview->growth);
	hs_growing_sites_free(&overview->growing);
	hs_vector_free(&overview->parts);
	hs_leaks_free(&overview->leaks);
	hs_vector_for_each(drawn, &overview->maps) {
		hs_map_free(&drawn->map);
		hs_map_pixels_free(&drawn->pixels);
	}
	hs_vector_free(&overview->maps);
	hs_profile_free(&overview->profile);
}
