#include "decoder/query/input.h"

#include "decoder/base/units.h"
#include "decoder/graph/image.h"
#include "decoder/query/kept.h"
#include "decoder/query/members.h"
#include "decoder/query/warnings.h"

_Static_assert((HS_GRAPH_ROOT_NAMES | HS_GRAPH_CONTENTS) < (int)HS_INPUT_SNAPSHOT,
               "they share a word");

static void show_progress(void *context, uint64_t read_bytes, uint64_t total_bytes)
{
	const struct hs_input *input = context;
	input->query->progress(basename(input->path), read_bytes, total_bytes);
}

/* --at end asks for what is done anyway. */
static bool has_at(const struct hs_options *options)
{
	return options->at.kind != HS_MOMENT_NONE && options->at.kind != HS_MOMENT_END;
}

/* Whenever the replay may have reached the trace's end, which moves while its process runs. */
static void note_end(struct hs_input *input)
{
	const struct hs_replay *replay = input->replay;
	input->query->progress(NULL, 0, 0);
	if (!replay->ended)
		return;
	input->end = replay->now;
	input->totals = replay->totals;
	input->ending = replay->ending;
	bool is_expected =
		replay->ending.kind == HS_ENDING_RUNNING && input->flags & HS_INPUT_MAY_BE_RUNNING;
	if (!input->has_ended && !is_expected && !input->paths.count)
		hs_warn_of_ending(&input->query->warner, replay);
	input->has_ended = true;
}

static void choose_threads(struct hs_input *input, const hs_thread_list *threads)
{
	struct hs_member self = { (char *)input->path, .record = *input->process }, *only = &self;
	const hs_word_list *processes = &input->filter.rules->processes;
	const char *unused = input->unknown_thread = hs_filter_choose_threads(
		&input->filter, threads,
		input->paths.count ? &input->replay->members : &(hs_members){ &only, 1, 1 });
	bool is_process = false;
	hs_vector_for_each(rule, processes)
		is_process |= *rule == unused;
	input->is_unknown_a_process = is_process;
	if (is_process && !input->query->has_many_traces)
		hs_warn(&input->query->warner,
		        "no process in '%s' is '%s'\nTo list them: heapscribe report --top 0",
		        input->path, unused);
	else if (unused && !is_process)
		hs_warn(&input->query->warner,
		        "no thread in '%s' is '%s'\nTo list them: heapscribe report --threads",
		        input->path, unused);
}

/* The first pass has made a graph only of a snapshot at exit. Any other takes the second. */
static void choose_snapshot(struct hs_input *input)
{
	struct hs_snapshot_reader *reader = &input->snapshots;
	hs_vector_for_each(info, &reader->snapshots) {
		if (info->instant.event <= input->to.event)
			input->chosen = *info;
	}
	const uint32_t serial = input->chosen.note.serial;
	if (!serial || (reader->graph && reader->graph->snapshot.note.serial == serial))
		return;
	hs_graph_free(reader->graph);
	reader->graph = NULL;
	reader->serial = serial;
	hs_replay_listen(input->replay, hs_snapshot_reader_listener(reader));
}

/* Finds what is known only at the end: the moments, the threads' names and the last snapshot. */
static bool make_first_pass(struct hs_input *input, struct hs_error *err)
{
	const struct hs_options *options = input->query->options;
	struct hs_sought_moment range[] = {
		{ options->from, .instant = HS_INSTANT_START },
		{ has_at(options) ? options->at : options->to, .instant = HS_INSTANT_END },
	};
	if (options->at.kind != HS_MOMENT_NONE && options->to.kind != HS_MOMENT_NONE)
		return hs_fail_usage(err, "--at and --to both say where to stop\nGive only one.");
	input->snapshots.parts = input->flags;
	input->snapshots.wants_at_exit = range[1].moment.kind == HS_MOMENT_NONE;
	if (input->flags & HS_INPUT_SNAPSHOT)
		hs_replay_listen(input->replay, hs_snapshot_reader_listener(&input->snapshots));

	bool found = hs_moments_find(input->replay, range, HS_COUNT_OF(range), err);
	note_end(input);
	bool by_thread = options->threads.count &&
	                 !(input->flags & (HS_INPUT_MAY_BE_IMAGE | HS_INPUT_NEEDS_ADDRESSES));
	if (!hs_range_is_kept(input->replay, range, by_thread, err) || !found)
		return false;
	for (size_t i = 0; i < HS_COUNT_OF(range); i++) {
		const struct hs_moment *moment = &range[i].moment;
		if (moment->kind == HS_MOMENT_TIME && moment->time_us > input->end.time_us)
			hs_warn(&input->query->warner,
			        "'%s' ends before %s\nIt lasts %s, and its end is used instead.",
			        input->path, moment->text, HS_DURATION(input->end.time_us));
	}
	input->from = range[0].instant;
	input->to = range[1].instant;
	if (input->from.event > input->to.event || input->from.time_us > input->to.time_us)
		return hs_fail_usage(err, "the range is backwards\n%s comes after %s in '%s'.",
		                     range[0].moment.text, range[1].moment.text, input->path);

	choose_threads(input, &input->replay->threads);
	if (!hs_input_rewind(input, err))
		return false;
	choose_snapshot(input);
	return true;
}

static bool open_trace(struct hs_input *input, struct hs_error *err)
{
	const struct hs_options *options = input->query->options;
	bool takes_first_pass = input->flags & (HS_INPUT_FIRST_PASS | HS_INPUT_SNAPSHOT) ||
	                        options->threads.count || options->processes.count ||
	                        options->from.kind || options->to.kind || has_at(options);
	const struct hs_replay_options replay_options = {
		.open.rewindable = takes_first_pass || input->flags & HS_INPUT_REWINDABLE,
		.stacks = input->stacks,
		.warner = input->query->warner,
		.progress = input->flags & HS_INPUT_NO_PROGRESS ? NULL : show_progress,
		.progress_context = input,
		.skips_ancestors = input->flags & HS_INPUT_OWN_BLOCKS,
		.skips_events = !takes_first_pass && !input->paths.count &&
		                input->flags & HS_INPUT_TOTALS_ONLY,
	};
	input->replay = input->paths.count
	                        ? hs_replay_open_merged((const char *const *)input->paths.items,
	                                                input->paths.count, replay_options,
	                                                hs_member_hooks(input), err)
	                        : hs_replay_open(input->path, replay_options, err);
	if (!input->replay)
		return false;
	if (input->flags & HS_INPUT_NEEDS_ADDRESSES && hs_replay_is_slim(input->replay))
		return hs_fail(err,
		               "'%s' is slim, and this command needs what that leaves out\n"
		               "'pack --slim' drops the addresses of blocks, and the snapshots.\n"
		               "Use the original trace, or a copy that was packed without --slim.",
		               input->path);

	input->process = input->replay->process;
	input->replay->path = input->path;
	if (!input->paths.count)
		hs_input_note_opened(input, input->replay);
	if (input->query->has_many_traces && !input->paths.count &&
	    !(input->flags & HS_INPUT_BASELINE))
		hs_parents_hand_down(&input->query->parents, input->replay);
	if (takes_first_pass && !make_first_pass(input, err))
		return false;
	if (input->flags & HS_INPUT_PROFILE && options->by == HS_METRIC_RSS && !input->paths.count)
		input->space = hs_space_listen(input->replay);
	return true;
}

static bool open_image(struct hs_input *input, struct hs_error *err)
{
	input->graph = hs_image_open(input->path, input->stacks, &input->ending, err);
	if (!input->graph)
		return false;
	if (has_at(input->query->options))
		return hs_fail_usage(err,
		                     "--at does not apply to '%s'\nAn image holds one snapshot.",
		                     input->path);
	input->process = input->graph->process;
	choose_threads(input, &input->graph->threads);
	return true;
}

static bool open_saved_report(struct hs_input *input, struct hs_error *err)
{
	const struct hs_options *options = input->query->options;
	if (hs_filter_is_active(&input->filter) || options->from.kind || options->to.kind ||
	    options->at.kind)
		return hs_fail_usage(
			err,
			"moments and filters cannot be applied to '%s'\n"
			"It is a saved report, so a part would be compared with a whole.\n"
			"Use a trace as the baseline; 'heapscribe pack --slim' makes one that is "
			"small.",
			input->path);
	if (!hs_saved_report_read(&input->saved, input->path, &input->filter, err))
		return false;
	hs_warn_of_saved_report(&input->query->warner, &input->saved);
	return true;
}

static struct hs_stacks *new_store(struct hs_query *query, unsigned flags)
{
	const struct hs_options *options = query->options;
	const bool is_for_people = !options->json && !(flags & HS_INPUT_FOR_PROGRAMS);
	struct hs_stacks *stacks = hs_stacks_new(
		query->symbols,
		(struct hs_wrappers){ options->wrappers.items, options->wrappers.count,
	                              options->has_skip_common_wrappers
	                                      ? options->skip_common_wrappers
	                                      : is_for_people,
	                              options->native });
	stacks->grouping = options->has_grouping ? options->grouping
	                   : is_for_people       ? HS_BY_FUNCTION
	                                         : HS_BY_STACK;
	stacks->groups_full_names = options->full_names;
	return stacks;
}

static bool open_file(struct hs_input *input, struct hs_error *err)
{
	if (input->paths.count)
		return input->flags & HS_INPUT_MAY_BE_IMAGE || open_trace(input, err);
	if (input->flags & HS_INPUT_MAY_BE_IMAGE && hs_is_image(input->path))
		return open_image(input, err);
	if (input->flags & HS_INPUT_BASELINE && hs_is_saved_report(input->path))
		return open_saved_report(input, err);
	return open_trace(input, err);
}

struct hs_input *hs_input_open_as(struct hs_query *query, const char *path, hs_path_list paths,
                                  unsigned flags, const struct hs_input *sharer,
                                  struct hs_error *err)
{
	const struct hs_options *options = query->options;
	if (flags & HS_INPUT_PROFILE && options->by == HS_METRIC_LOST)
		flags = (flags | HS_INPUT_SNAPSHOT) & ~(unsigned)HS_INPUT_OWN_BLOCKS;
	if (flags & HS_INPUT_PROFILE && options->by == HS_METRIC_RSS && !paths.count)
		flags = (flags | HS_INPUT_FIRST_PASS | HS_INPUT_NEEDS_ADDRESSES) &
		        ~(unsigned)HS_INPUT_OWN_BLOCKS;

	struct hs_stacks *stacks = sharer ? hs_stacks_ref(sharer->stacks) : new_store(query, flags);
	struct hs_input *input = hs_new(struct hs_input);
	*input = (struct hs_input){
		query,
		hs_stacks_string(stacks, path),
		flags,
		stacks,
		.filter = { &query->rules, .stacks = stacks },
		.style = { stacks,
		           options->has_frames && !options->frames ? SIZE_MAX : options->frames,
		           options->full_names, .shows_source = options->source },
		.paths = paths,
		.to = HS_INSTANT_END,
	};
	if (!open_file(input, err)) {
		hs_input_close(input);
		return NULL;
	}
	input->style.recorded_unix_ns = input->process ? input->process->start_unix_ns : 0;
	return input;
}

struct hs_input *hs_input_open(struct hs_query *query, const char *path, unsigned flags,
                               struct hs_error *err)
{
	return hs_input_open_as(query, path, (hs_path_list){ 0 }, flags, NULL, err);
}

static void drop_filtered(struct hs_input *input)
{
	hs_vector_for_each(filtered, &input->filtered)
		hs_filtered_listener_free(*filtered);
	hs_vector_free(&input->filtered);
}

/* NULL if --strict has no objection. Every module counts, whether it has frames or not. */
static char *strict_failure(const struct hs_input *input)
{
	hs_vector_for_each(module, &input->replay->modules.files) {
		if ((*module)->role != HS_MODULE_TRACER &&
		    hs_symbol_module_has_changed((*module)->symbols))
			return hs_format("'%s' has changed or is missing", (*module)->path);
	}
	hs_vector_for_each(member, &input->replay->members) {
		if (!hs_ending_is_complete(&(*member)->ending))
			return hs_format("'%s' is incomplete", (*member)->path);
	}
	return hs_ending_is_complete(&input->ending) ? NULL
	                                             : hs_format("'%s' is incomplete", input->path);
}

void hs_input_close(struct hs_input *input)
{
	if (!input)
		return;
	hs_input_close(input->baseline);
	if (input->replay)
		note_end(input);
	char *failure =
		input->has_ended && input->query->options->strict ? strict_failure(input) : NULL;
	if (failure)
		hs_vector_push(&input->query->strict_failures, failure);

	drop_filtered(input);
	hs_space_free(input->space);
	hs_snapshot_reader_free(&input->snapshots);
	hs_saved_report_free(&input->saved);
	hs_graph_free(input->graph);
	hs_filter_free(&input->filter);
	hs_replay_close(input->replay);
	hs_path_list_free(&input->paths);
	hs_vector_free(&input->member_caveats);
	hs_hash_map_free(&input->counted_caveats);
	hs_vector_free(&input->judged);
	hs_stacks_unref(input->stacks);
	free(input);
}

static void add_listener(struct hs_input *input, struct hs_listener listener, bool only_new)
{
	if (only_new || hs_filter_is_active(&input->filter))
		hs_vector_push(&input->filtered, hs_listen_filtered(input->replay, &input->filter,
		                                                    only_new, listener));
	else
		hs_replay_listen(input->replay, listener);
}

void hs_input_listen(struct hs_input *input, struct hs_listener listener)
{
	add_listener(input, listener, false);
}

void hs_input_play_to_from(struct hs_input *input)
{
	if (input->replay->now.event < input->from.event)
		hs_replay_run_to_event(input->replay, input->from.event);
}

void hs_input_listen_to_range(struct hs_input *input, struct hs_listener listener)
{
	hs_input_play_to_from(input);
	add_listener(input, listener, input->from.event > 0);
}

void hs_input_play(struct hs_input *input)
{
	if (input->to.event >= input->end.event)
		hs_replay_run(input->replay);
	else
		hs_replay_run_to_event(input->replay, input->to.event);
	note_end(input);
}

bool hs_input_rewind(struct hs_input *input, struct hs_error *err)
{
	note_end(input);
	if (!hs_replay_rewind(input->replay, err))
		return false;
	drop_filtered(input);
	return true;
}
