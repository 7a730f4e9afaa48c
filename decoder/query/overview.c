#include "decoder/query/overview.h"
#include "decoder/query/profile.h"

enum {
	MOST_SLICES = 160,
	LEAST_SLICES = 10, /* Beyond this, stacks are folded rather than steps made longer. */
	MAPS = 32,
	LEAST_PIXEL_BYTES = 64,
	MOST_PIXELS = 40000,
};

struct series {
	struct hs_overview *overview;
	struct hs_input *input;
	const struct hs_space *space;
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
			                                         &series->input->filter) };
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
	/* Starting from what the peak will need, the scale seldom has to change. */
	while ((heap.peak_bytes + heap.peak_bytes / 8) / series.pixel_bytes > MOST_PIXELS)
		series.pixel_bytes *= 2;
	size_t until_peak =
		1 + hs_share_of(MAPS - 2, (double)heap.peak.time_us / ((double)end.time_us + 1));
	draw_maps_until(&series, heap.peak, until_peak);
	draw_maps_until(&series, end, MAPS - until_peak);
}

void hs_overview_gather(struct hs_overview *overview, struct hs_input *input, bool limits_cells)
{
	struct hs_replay *replay = input->replay;
	*overview = (struct hs_overview){
		.report = hs_report_new(
			input, (struct hs_report_parts){ .histograms = true, .threads = true }),
		.timeline = hs_timeline_new(),
		.slices = { &input->filter, hs_slices_step_us(input->end.time_us, MOST_SLICES),
		            limits_cells ? HS_PAGE_MOST_CELLS : SIZE_MAX,
		            hs_slices_step_us(input->end.time_us, LEAST_SLICES) },
	};
	hs_input_listen(input, hs_timeline_listener(overview->timeline));
	hs_replay_listen(replay, hs_slices_listener(&overview->slices));
	hs_auto_profile_sites struct hs_profile_sites sites = hs_profile_sites_new();
	if (input->baseline)
		hs_input_listen_for_profile(input, &sites);

	hs_auto_space struct hs_space *space =
		hs_replay_is_slim(replay) || input->paths.count ? NULL : hs_space_listen(replay);
	if (space)
		draw_maps((struct series){ overview, input, space, LEAST_PIXEL_BYTES });
	hs_input_play(input);

	hs_report_finish(overview->report);
	hs_timeline_finish(overview->timeline, replay, &input->filter, input->end);
	overview->profile = hs_profile_take(&sites, replay, &input->filter, HS_PROFILE_OF_RUN);
	overview->baseline =
		input->baseline ? hs_input_baseline_profile(input, &(struct hs_error){ 0 }) : NULL;
}

void hs_overview_free(struct hs_overview *overview)
{
	hs_report_free(overview->report);
	hs_timeline_free(overview->timeline);
	hs_slices_free(&overview->slices);
	hs_vector_for_each(drawn, &overview->maps) {
		hs_map_free(&drawn->map);
		hs_map_pixels_free(&drawn->pixels);
	}
	hs_vector_free(&overview->maps);
	hs_profile_free(&overview->profile);
}
