#include "decoder/output/map/map.h"

#include <strings.h>

#include "decoder/cli/command.h"
#include "decoder/cli/diagnostics.h"
#include "decoder/output/escape.h"
#include "decoder/output/file.h"
#include "decoder/output/timeline.h"

enum {
	DEFAULT_SITES = 5,
	DEFAULT_PHASES = 10,
	TERMINAL_ROWS = 16,
	MOST_FRAMES = 9999,
	USUAL_PIXELS = 1 << 21,
	MOST_PIXELS = 1 << 25, /* Where --pixel is given. */
};

enum format {
	FORMAT_TEXT,
	FORMAT_JSON,
	FORMAT_PNG,
	FORMAT_PGM,
};

static const char *const formats[] = { "text", "json", "png", "pgm", NULL };

static struct {
	const char *output;
	enum format format;
	bool has_format;
	uint64_t pixel_bytes;
	bool has_pixel;
	uint64_t frames;
	bool has_frames;
} flags = { .pixel_bytes = 256, .frames = 1 };

static const struct hs_option options[] = {
	{ "output", 'o', "FILE",
	  "write to this file; a name that ends in .png or .pgm gets a picture",
	  HS_OPTION_TEXT(&flags.output) },
	{ "format", 0, "FORMAT", "what to write, whatever the name",
	  HS_OPTION_CHOICE(&flags.format, formats), .given = &flags.has_format },
	{ "pixel", 0, "BYTES",
	  "what a pixel stands for: a power of two (default: 256, or what fits)",
	  HS_OPTION_SIZE(&flags.pixel_bytes), .given = &flags.has_pixel },
	{ "frames", 0, "N", "write a series over time; pictures go to NAME.0001.png and so on",
	  HS_OPTION_COUNT(&flags.frames), .given = &flags.has_frames },
	{ 0 },
};

struct job {
	struct hs_input *input;
	struct hs_invocation *call;
	enum format format;
	struct hs_space *space;
	struct hs_timeline *timeline;

	/* The same for all frames. */
	uint64_t pixel_bytes;
	struct hs_bands room;
};

static bool is_picture(enum format format)
{
	return format == FORMAT_PNG || format == FORMAT_PGM;
}

/* The dot before the last part of the file's name, else the name's end. */
static const char *extension_of(const char *path)
{
	const char *dot = strrchr(basename(path), '.');
	return dot ? dot : path + strlen(path);
}

static bool choose_format(struct job *job, struct hs_error *err)
{
	static const char *const foreign[] = { ".jpg", ".jpeg", ".gif", ".svg", ".bmp", ".webp" };
	const char *extension = extension_of(flags.output ? flags.output : "");

	job->format = flags.format;
	for (enum format format = 0; !flags.has_format && *extension && formats[format]; format++) {
		if (strcasecmp(extension + 1, formats[format]) == 0)
			job->format = format;
	}
	for (size_t i = 0; !flags.has_format && i < HS_COUNT_OF(foreign); i++) {
		if (strcasecmp(extension, foreign[i]) == 0)
			return hs_fail_usage(
				err, "cannot write '%s'\nA picture is a .png or a .pgm file.",
				flags.output);
	}
	if (job->format == FORMAT_TEXT && job->call->options->json)
		job->format = FORMAT_JSON;
	return true;
}

static bool check_flags(const struct job *job, struct hs_error *err)
{
	struct hs_invocation *call = job->call;
	bool is_to_stdout = !flags.output || strcmp(flags.output, "-") == 0;

	if (!flags.pixel_bytes || flags.pixel_bytes & (flags.pixel_bytes - 1))
		return hs_fail_usage(err, "--pixel must be a power of two, such as 64 or 4K");
	if (!flags.frames || flags.frames > MOST_FRAMES)
		return hs_fail_usage(err, "--frames must be from 1 to %d", MOST_FRAMES);
	if (call->options->from.kind != HS_MOMENT_NONE && !flags.has_frames)
		return hs_fail_usage(
			err,
			"--from is for a series\nAdd --frames N, or name one moment with --at.");
	if (!is_picture(job->format) || !is_to_stdout)
		return true;
	if (call->options->json)
		return hs_fail_usage(err,
		                     "the picture and --json would both go to standard output\n"
		                     "Give the picture a file with -o.");
	return hs_refuse_terminal(call, err);
}

static uint64_t fit_pixel(const struct job *job, const struct hs_map *map)
{
	uint64_t most = flags.has_pixel ? MOST_PIXELS : USUAL_PIXELS;
	if (job->format == FORMAT_TEXT && !flags.has_pixel)
		most = hs_map_columns(&job->call->out) * TERMINAL_ROWS;
	return hs_map_fitting_pixel(map, job->pixel_bytes, most);
}

static void make_room_for(struct job *job, struct hs_map *map)
{
	if ((job->format == FORMAT_TEXT || job->format == FORMAT_PNG) && !job->call->options->json)
		hs_map_hide_untouched(map);
	const struct hs_bands bands = hs_bands_of(map);
	hs_bands_widen(&job->room, &bands);
	job->pixel_bytes = fit_pixel(job, map);
}

static void play_to_frame(const struct job *job, size_t index)
{
	struct hs_input *input = job->input;
	if (index + 1 < flags.frames)
		hs_map_play_to_frame(input->replay, input->from, hs_input_stop(input), index,
		                     flags.frames);
	else
		hs_input_play(input);
	hs_progress_clear();
}

static bool plan_series(struct job *job, struct hs_error *err)
{
	hs_auto_space struct hs_space *space = hs_space_listen(job->input->replay);
	hs_space_limit_rss(space, job->input->totals.peak_rss_bytes);
	hs_input_play_to_from(job->input);
	for (size_t i = 0; i < flags.frames; i++) {
		play_to_frame(job, i);
		hs_auto_map struct hs_map map = hs_map_take(space, NULL);
		make_room_for(job, &map);
	}
	return hs_input_rewind(job->input, err);
}

static bool open_output(const struct job *job, const char *path, struct hs_output_file *file,
                        struct hs_error *err)
{
	const struct hs_output_request request = { .path = path,
		                                   .inputs = job->call->operands.items,
		                                   .input_count = job->call->operands.count };
	return hs_output_file_open(file, &request, err);
}

static bool close_output(struct hs_output_file *file, bool is_written, struct hs_error *err)
{
	if (is_written)
		return hs_output_file_commit(file, err);
	hs_output_file_discard(file);
	return false;
}

static bool draw(const struct job *job, const struct hs_map_frame *frame, FILE *file,
                 struct hs_error *err)
{
	if (job->format == FORMAT_PNG)
		return hs_write_map_png(file, frame, &job->room, err);
	hs_write_map_pgm(file, frame);
	return true;
}

static bool write_picture(const struct job *job, const struct hs_map_frame *frame, size_t index,
                          struct hs_error *err)
{
	if (!flags.output || strcmp(flags.output, "-") == 0)
		return draw(job, frame, job->call->out.file, err);

	const char *extension = extension_of(flags.output);
	hs_auto_free char *path =
		flags.has_frames ? hs_format("%.*s.%04zu%s", (int)(extension - flags.output),
	                                     flags.output, index + 1, extension)
				 : hs_strdup(flags.output);
	struct hs_output_file file;
	return open_output(job, path, &file, err) &&
	       close_output(&file, draw(job, frame, file.stream, err), err);
}

/* Many programs free nearly all as they end, which makes the default moment a dull one. */
static void suggest_peak(const struct job *job, const struct hs_map *map)
{
	const struct hs_input *input = job->input;
	uint64_t peak_bytes = input->replay->totals.heap.peak_bytes;
	if (flags.has_frames || input->to.event != UINT64_MAX || map->live_bytes >= peak_bytes / 4)
		return;
	hs_auto_free char *path = hs_shell_quote(input->replay->path);
	hs_print(&job->call->out,
	         "\nThis is the end. For the peak of %s: heapscribe map --at peak %s\n",
	         HS_SIZE(peak_bytes), path);
}

static void print_frame(const struct job *job, const struct hs_map_frame *frame, size_t index)
{
	const struct hs_printer *out = &job->call->out;
	if (index == 0)
		hs_print_preamble(out, job->input);
	if (index == 0 && hs_filter_is_active(&job->input->filter))
		hs_print(
			out,
			"The filters apply to the stacks and phases, not to the picture or RSS.\n");
	hs_print_map_picture(out, frame);
	if (index + 1 < flags.frames)
		return;
	hs_print_map_legend(out, frame);
	hs_print_map_account(out, frame);
	hs_print_phases(out, &job->timeline->phases, &job->input->style,
	                hs_top_limit(job->call->options, DEFAULT_PHASES));
	suggest_peak(job, frame->map);
}

static bool write_frame(struct job *job, size_t index, struct hs_error *err)
{
	struct hs_input *input = job->input;
	struct hs_invocation *call = job->call;
	const struct hs_phases *phases = &job->timeline->phases;

	hs_timeline_finish(job->timeline, input->replay, &input->filter, input->replay->now);
	hs_auto_map struct hs_map map = hs_map_take(job->space, &input->filter);
	make_room_for(job, &map);
	hs_auto_pixels struct hs_map_pixels pixels = hs_map_draw(&map, job->pixel_bytes);
	const struct hs_map_frame frame = {
		.map = &map,
		.pixels = &pixels,
		.input = input,
		.phase = hs_phase_at(phases, map.at.event)->name,
		.most_sites = job->format == FORMAT_JSON && !call->options->has_top
		                      ? SIZE_MAX
		                      : hs_top_limit(call->options, DEFAULT_SITES),
	};

	if (job->format == FORMAT_TEXT)
		print_frame(job, &frame, index);
	if (job->format == FORMAT_JSON || call->options->json) {
		hs_json_begin_document(&call->json);
		hs_json_preamble_members(&call->json, input);
		hs_json_map_members(&call->json, &frame);
		hs_json_phases_members(&call->json, phases, input->stacks);
		hs_json_end_document(&call->json);
	}
	return !is_picture(job->format) || write_picture(job, &frame, index, err);
}

static bool write_frames(struct job *job, struct hs_error *err)
{
	unsigned needs = HS_INPUT_NEEDS_ADDRESSES | HS_INPUT_ONE_PROCESS |
	                 (flags.frames > 1 ? HS_INPUT_FIRST_PASS : 0) |
	                 (job->format == FORMAT_JSON ? HS_INPUT_FOR_PROGRAMS : 0);
	hs_auto_input struct hs_input *input = job->input = hs_open_operand(job->call, needs, err);
	if (!input || (flags.frames > 1 && !plan_series(job, err)))
		return false;

	hs_auto_space struct hs_space *space = hs_space_listen(input->replay);
	job->space = space;
	hs_space_limit_rss(space, input->totals.peak_rss_bytes);
	hs_auto_timeline struct hs_timeline *timeline = job->timeline = hs_timeline_new();
	hs_input_listen(input, hs_timeline_listener(timeline));
	hs_input_play_to_from(input);
	for (size_t i = 0; i < flags.frames; i++) {
		play_to_frame(job, i);
		if (!write_frame(job, i, err))
			return false;
	}
	if (is_picture(job->format))
		hs_note_caveats(input);
	if (flags.has_pixel && job->pixel_bytes != flags.pixel_bytes)
		hs_print_warning("a pixel stands for %s, not %s\nA map has at most %s pixels.",
		                 HS_SIZE(job->pixel_bytes), HS_SIZE(flags.pixel_bytes),
		                 HS_COUNT(MOST_PIXELS));
	return true;
}

/* -o is the command's own, since a series of pictures makes no file of that very name. */
static bool run(struct hs_invocation *call, struct hs_error *err)
{
	struct job job = { .call = call, .pixel_bytes = flags.pixel_bytes };
	if (!choose_format(&job, err) || !check_flags(&job, err))
		return false;
	if (is_picture(job.format) || !flags.output || strcmp(flags.output, "-") == 0)
		return write_frames(&job, err);

	struct hs_output_file file;
	if (!open_output(&job, flags.output, &file, err))
		return false;
	call->out = hs_printer_for(file.stream);
	call->json.file = file.stream;
	return close_output(&file, write_frames(&job, err), err);
}

const struct hs_command hs_command_map = {
	.name = "map",
	.summary = "draw the address space, and explain RSS",
	.description =
		"Draws how full the heap's areas are at a moment, by default the end. It then "
		"divides RSS into live blocks, overhead, free space that the allocator holds "
		"on to and the rest, and names the stacks whose blocks pin the most free "
		"space. Filters choose among those stacks; the picture shows every block.",
	.examples =
		(const struct hs_example[]){
			{ "heapscribe map server.hst", "See why RSS is larger than the heap." },
			{ "heapscribe map --at peak -o peak.png server.hst",
	                  "Draw the heap at its peak." },
			{ "heapscribe map --frames 100 -o heap.png server.hst",
	                  "Write heap.0001.png to heap.0100.png." },
			{ 0 },
		},
	.operands = "TRACE",
	.least_operands = 1,
	.most_operands = 1,
	.takes = HS_TAKES_GROUPING | (HS_TAKES_USUAL & ~HS_TAKES_OUTPUT) | HS_TAKES_TOP |
	         HS_TAKES_AT | HS_TAKES_RANGE | HS_TAKES_FILTERS | HS_TAKES_STACKS,
	.options = options,
	.run = run,
};
