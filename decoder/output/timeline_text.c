/* decoder/output/timeline_text.c: the charts, their axis, and the table of phases. */
#include "decoder/output/escape.h"
#include "decoder/output/text/chart.h"
#include "decoder/output/timeline.h"

enum {
	GUTTER = HS_SIZE_COLUMNS + 2,
	TICK_COLUMNS = 20,
	MOST_NAME_COLUMNS = 28,
	LETTERS = 26,
};

struct plot {
	const struct hs_printer *out;
	const struct hs_timeline *timeline;
	enum hs_axis axis;
	hs_timeline_points points;
	size_t width; /* If there are fewer points, each takes several columns. */
};

static const struct hs_timeline_point *point_in(const struct plot *plot, size_t column)
{
	return &plot->points.items[column * plot->points.count / plot->width];
}

static size_t column_of(const struct plot *plot, struct hs_instant instant)
{
	uint64_t position = hs_axis_position(plot->axis, instant);
	size_t found = 0;
	for (size_t column = 1; column < plot->width; column++) {
		uint64_t start = point_in(plot, column)->start;
		if (start <= position && start != point_in(plot, found)->start)
			found = column;
	}
	return found;
}

static uint64_t level_of(const struct hs_levels *levels, size_t member)
{
	return *(const uint64_t *)((const char *)levels + member);
}

/* `member` is an offset in struct hs_levels. */
static void print_chart(const struct plot *plot, const char *title, size_t member, size_t height)
{
	const struct hs_printer *out = plot->out;
	uint64_t full = level_of(&plot->timeline->highest, member);
	hs_auto_free uint64_t *values = hs_alloc(plot->width, sizeof(*values));
	for (size_t column = 0; column < plot->width; column++)
		values[column] = level_of(&point_in(plot, column)->highest, member);

	hs_print_heading(out, "%s: peak %s, %s at the end", title, HS_SIZE(full),
	                 HS_SIZE(level_of(&plot->timeline->last, member)));
	for (size_t row = height; row--;) {
		bool is_top = row + 1 == height;
		bool has_label = is_top || (height >= 6 && (row + 1) * 2 == height);
		hs_print_styled(out, HS_STYLE_DIM, "%*s %s", HS_SIZE_COLUMNS,
		                has_label ? HS_SIZE(is_top ? full : full / 2) : "",
		                !out->unicode ? "|"
		                : has_label   ? "┤"
		                              : "│");
		hs_print_chart_row(out, values, plot->width, full, row, height);
		hs_print(out, "\n");
	}
}

static struct hs_short_text position_text(enum hs_axis axis, uint64_t position)
{
	return axis == HS_AXIS_TIME ? hs_duration_text(position) : hs_count_text(position);
}

static void print_axis(const struct plot *plot)
{
	static const char *const strokes[][3] = { { "+", "+", "-" }, { "└", "┬", "─" } };
	const struct hs_printer *out = plot->out;
	const char *const *stroke = strokes[out->unicode];

	hs_print(out, "%*s%s", GUTTER - 1, "", stroke[0]);
	for (size_t column = 0; column < plot->width; column++)
		hs_print(out, "%s", stroke[column % TICK_COLUMNS ? 2 : 1]);

	size_t used = hs_print(out, "\n%*s", HS_SIZE_COLUMNS, hs_axis_names[plot->axis]);
	for (size_t column = 0; column < plot->width; column += TICK_COLUMNS) {
		struct hs_short_text label =
			position_text(plot->axis, point_in(plot, column)->start);
		if (used < GUTTER + column && column + strlen(label.text) <= plot->width)
			used += hs_print(out, "%*s%s", (int)(GUTTER + column - used), "",
			                 label.text);
	}
	hs_print(out, "\n");
}

/* What stands for a phase under the axis and in the table. */
static char letter_of(const struct hs_phases *phases, const struct hs_phase *phase)
{
	size_t index = (size_t)(phase - phases->list.items) - !phases->list.items[0].name;
	return (char)(!phase->name ? ' ' : index < LETTERS ? 'A' + index : '|');
}

static void print_marks(const struct plot *plot)
{
	const struct hs_phases *phases = &plot->timeline->phases;
	hs_auto_free char *line = hs_format("%*s", (int)plot->width, "");
	size_t length = 0;

	hs_vector_for_each(phase, &phases->list) {
		if (!phase->name)
			continue;
		size_t column = column_of(plot, phase->start);
		line[column] = (char)(line[column] == ' ' ? letter_of(phases, phase) : '*');
		length = column + 1;
	}
	if (length)
		hs_print(plot->out, "%*s  %.*s\n", HS_SIZE_COLUMNS, "marks", (int)length, line);
}

static void print_peak(const struct plot *plot)
{
	const struct hs_timeline *timeline = plot->timeline;
	const char *phase = hs_phase_at(&timeline->phases, timeline->peak.event)->name;

	hs_print(plot->out, "%*s  %*s\n", HS_SIZE_COLUMNS, "peak",
	         (int)column_of(plot, timeline->peak) + 1, "^");
	hs_print(plot->out, "\nThe heap peaked after %s, at event %s",
	         HS_DURATION(timeline->peak.time_us), HS_COUNT(timeline->peak.event));
	if (phase && !timeline->phases.dropped_marks) {
		hs_print(plot->out, ", in phase ");
		hs_print_fitted(plot->out, HS_STYLE_NAME, phase, MOST_NAME_COLUMNS);
	}
	hs_print(plot->out, ".\n");
}

void hs_print_timeline(const struct hs_printer *out, const struct hs_timeline *timeline,
                       const struct hs_timeline_view *view)
{
	struct plot plot = { out, timeline, view->axis, .width = out->width - GUTTER - 1 };
	size_t lesser_height = (view->height + 2) / 3;
	plot.points = hs_timeline_resample(timeline, view->axis, plot.width);

	print_chart(&plot, "Heap", offsetof(struct hs_levels, heap_bytes), view->height);
	if (timeline->highest.mapped_bytes)
		print_chart(&plot, "Mapped", offsetof(struct hs_levels, mapped_bytes),
		            lesser_height);
	if (timeline->highest.rss_bytes)
		print_chart(&plot, "RSS, as sampled", offsetof(struct hs_levels, rss_bytes),
		            lesser_height);
	print_axis(&plot);
	print_marks(&plot);
	if (timeline->highest.heap_bytes)
		print_peak(&plot);
	hs_vector_free(&plot.points);
	hs_print_phases(out, &timeline->phases, &view->input->style, view->most_phases);
}

typedef HS_VECTOR(const struct hs_phase *) phase_list;

static int compare_order(const void *a, const void *b)
{
	return hs_compare_u64((*(const struct hs_phase *const *)a)->start.event,
	                      (*(const struct hs_phase *const *)b)->start.event);
}

static int compare_live(const void *a, const void *b)
{
	int order = hs_compare_u64((*(const struct hs_phase *const *)b)->live.bytes,
	                           (*(const struct hs_phase *const *)a)->live.bytes);
	return order ? order : compare_order(a, b);
}

static phase_list heaviest_phases(const struct hs_phases *phases, size_t most)
{
	phase_list shown = { 0 };
	hs_vector_for_each(phase, &phases->list)
		hs_vector_push(&shown, phase);
	hs_vector_sort(&shown, compare_live);
	shown.count = HS_MIN(shown.count, most);
	hs_vector_sort(&shown, compare_order);
	return shown;
}

static const char *name_of(const struct hs_phase *phase)
{
	return phase->name ? phase->name : "(start)";
}

static void print_phase(const struct hs_printer *out, const struct hs_phase *phase,
                        const struct hs_stack_style *style, size_t name_columns)
{
	size_t used = hs_print_fitted(out, HS_STYLE_NAME, name_of(phase), name_columns);
	hs_print(out, "%*s %12s %11s %9s %9s %9s ",
	         (int)(name_columns - HS_MIN(used, name_columns)), "",
	         HS_DURATION(phase->start.time_us), HS_COUNT(phase->allocated.blocks),
	         HS_SIZE(phase->allocated.bytes), HS_SIZE(phase->peak_bytes),
	         HS_SIZE(phase->left.bytes));
	hs_print_styled(out, HS_STYLE_FIGURE, "%10s", HS_SIZE(phase->live.bytes));
	hs_print(out, "\n");
	if (!phase->live.bytes)
		return;

	const struct hs_frame frame = hs_allocating_frame(style->stacks, phase->top_stack);
	used = hs_print_styled(out, HS_STYLE_DIM, "      %s still live from ",
	                       HS_SIZE(phase->top_stack_bytes));
	hs_print_frame(out, style, &frame, HS_STYLE_PLAIN, used);
	hs_print(out, "\n");
}

void hs_print_phases(const struct hs_printer *out, const struct hs_phases *phases,
                     const struct hs_stack_style *style, size_t most)
{
	if (phases->list.count == 1 && !phases->list.items[0].name)
		return;

	phase_list shown = heaviest_phases(phases, most);
	size_t name_columns = 0;
	hs_vector_for_each(phase, &shown)
		name_columns = HS_MAX(name_columns, hs_columns(name_of(*phase)));
	name_columns = HS_MIN(HS_MAX(name_columns, strlen("Phases")), MOST_NAME_COLUMNS);

	hs_print_heading(out, "%-*s %12s %11s %9s %9s %9s %10s", (int)name_columns + 4, "Phases",
	                 "from", "allocations", "allocated", "peak", "left", "still live");
	hs_vector_for_each(phase, &shown) {
		hs_print(out, "  %s ", (char[]){ letter_of(phases, *phase), 0 });
		print_phase(out, *phase, style, name_columns);
	}
	if (shown.count < phases->list.count)
		hs_print(out, "  and %s with less still live; --top 0 shows all\n",
		         HS_COUNTED(phases->list.count - shown.count, "phase"));
	if (phases->dropped_marks)
		hs_print(out, "  The last phase runs through %s: at most %s are kept.\n",
		         HS_COUNTED(phases->dropped_marks, "further mark"),
		         HS_COUNTED(HS_MOST_PHASES, "phase"));
	hs_vector_free(&shown);
}
