#include "decoder/cli/input.h"

#include "decoder/cli/context.h"
#include "decoder/cli/diagnostics.h"
#include "decoder/cli/trace_warnings.h"
#include "decoder/symbols/packed.h"

static void show_progress(void *context, uint64_t read_bytes, uint64_t total_bytes)
{
	const struct hs_input_trace *input = context;
	hs_progress_show(input->replay ? basename(input->replay->path) : "reading", read_bytes,
	                 total_bytes);
}

static bool needs_survey(const struct hs_shared_options *options, unsigned flags)
{
	return flags & HS_INPUT_SURVEYED || options->threads.count ||
	       options->from.kind != HS_MOMENT_NONE || options->to.kind != HS_MOMENT_NONE ||
	       (options->at.kind != HS_MOMENT_NONE && options->at.kind != HS_MOMENT_END);
}

/* Once the replay has reached the trace's end for the first time. */
static void learn_whole(struct hs_input_trace *input)
{
	const struct hs_replay *replay = input->replay;
	hs_progress_clear();
	if (input->whole.is_known || !replay->ended)
		return;

	input->whole.is_known = true;
	input->whole.end = replay->now;
	input->whole.totals = replay->totals;
	input->whole.ending = replay->ending;

	const struct hs_text *detail = &replay->ending.record.detail;
	input->ending_detail =
		hs_format("%.*s", (int)detail->size, detail->size ? detail->bytes : "");
	input->whole.ending.record.detail = hs_text_of(input->ending_detail);

	if (replay->ending.kind != HS_ENDING_RUNNING || !(input->flags & HS_INPUT_MAY_BE_RUNNING))
		hs_warn_of_ending(replay);
}

static void warn_if_after_end(const struct hs_input_trace *input, const struct hs_moment *moment)
{
	if (moment->kind == HS_MOMENT_TIME && moment->time_us > input->whole.end.time_us)
		hs_print_warning("'%s' ends before %s\nIt lasts %s, and its end is used instead.",
		                 input->replay->path, moment->text,
		                 HS_DURATION(input->whole.end.time_us));
}

static bool survey(struct hs_input_trace *input, struct hs_error *err)
{
	struct hs_invocation *call = input->call;
	const struct hs_shared_options *options = call->options;
	struct hs_moment_query range[] = {
		{ options->from, HS_INSTANT_START },
		{ options->at.kind != HS_MOMENT_NONE ? options->at : options->to, HS_INSTANT_END },
	};
	if (options->at.kind != HS_MOMENT_NONE && options->to.kind != HS_MOMENT_NONE)
		return hs_fail_usage(call, err,
		                     "--at and --to both say where to stop\nGive only one.");

	bool found = hs_survey(input->replay, range, HS_COUNT_OF(range), err);
	learn_whole(input);
	if (!found) {
		call->status = HS_STATUS_USAGE;
		return false;
	}
	warn_if_after_end(input, &range[0].moment);
	warn_if_after_end(input, &range[1].moment);
	input->from = range[0].instant;
	input->to = range[1].instant;
	if (input->from.event > input->to.event || input->from.time_us > input->to.time_us)
		return hs_fail_usage(
			call, err, "the range is backwards\n%s comes after %s in '%s'.",
			range[0].moment.text, range[1].moment.text, input->replay->path);

	const char *unused = hs_filter_choose_threads(&input->filter);
	if (unused)
		hs_print_warning(
			"no thread in '%s' is '%s'\nTo list them: heapscribe report --threads",
			input->replay->path, unused);
	return hs_input_trace_rewind(input, err);
}

struct hs_wrappers hs_wrappers_asked_for(const struct hs_shared_options *options,
                                         bool is_for_people)
{
	return (struct hs_wrappers){
		.globs = options->wrappers.items,
		.glob_count = options->wrappers.count,
		.common = options->has_skip_common_wrappers ? options->skip_common_wrappers
		                                            : is_for_people,
	};
}

struct hs_stack_style hs_style_asked_for(const struct hs_shared_options *options,
                                         struct hs_names *names)
{
	return (struct hs_stack_style){
		.names = names,
		.full_names = options->full_names,
		.shows_source = options->source,
		.depth = options->has_frames && !options->frames ? SIZE_MAX : options->frames,
	};
}

static void apply_options(struct hs_input_trace *input, struct hs_context *context)
{
	const struct hs_shared_options *options = input->call->options;
	bool is_for_people = !options->json && !(input->flags & HS_INPUT_FOR_PROGRAMS);

	input->names = (struct hs_names){
		.replay = input->replay,
		.symbols = context->symbols,
		.wrappers = hs_wrappers_asked_for(options, is_for_people),
	};
	input->filter = (struct hs_filter){ .rules = &context->rules, .names = &input->names };
	input->style = hs_style_asked_for(options, &input->names);
}

struct hs_input_trace *hs_input_trace_open(struct hs_invocation *call, const char *path,
                                           unsigned flags, struct hs_error *err)
{
	struct hs_context *context = hs_context_get(call, err);
	if (!context)
		return NULL;

	hs_auto_input struct hs_input_trace *input = hs_new(struct hs_input_trace);
	*input = (struct hs_input_trace){ .call = call, .flags = flags, .to = HS_INSTANT_END };
	bool surveys = needs_survey(call->options, flags);
	const struct hs_replay_options options = {
		.open.rewindable = surveys || flags & HS_INPUT_REWINDABLE,
		.warner = hs_stderr_warner,
		.progress = flags & HS_INPUT_NO_PROGRESS ? NULL : show_progress,
		.progress_context = input,
	};
	input->replay = hs_replay_open(path, options, err);
	if (!input->replay)
		return NULL;

	if (flags & HS_INPUT_NEEDS_ADDRESSES && hs_replay_is_slim(input->replay)) {
		hs_fail(err,
		        "'%s' is slim, and '%s' needs what that leaves out\n"
		        "'pack --slim' drops the addresses of blocks, and the snapshots.\n"
		        "Use the original trace, or a copy that was packed without --slim.",
		        path, call->command->name);
		return NULL;
	}

	hs_symbols_unpack(context->symbols, hs_trace_packing(hs_replay_trace(input->replay)));
	apply_options(input, context);
	hs_warn_of_blind_spots(input->replay);
	if (surveys && !survey(input, err))
		return NULL;

	struct hs_input_trace *opened = input;
	input = NULL;
	return opened;
}

static void drop_gates(struct hs_input_trace *input)
{
	hs_vector_for_each(gate, &input->gates)
		hs_gate_free(*gate);
	hs_vector_free(&input->gates);
}

static void apply_strict(struct hs_input_trace *input)
{
	const struct hs_replay *replay = input->replay;
	const char *changed = NULL;

	hs_vector_for_each(module, &replay->modules.files) {
		if ((*module)->role == HS_MODULE_TRACER)
			continue;
		const struct hs_module_verdict *verdict =
			hs_symbol_module_verdict(hs_names_module(&input->names, (*module)->id));
		bool is_gone = verdict->status == HS_MODULE_CHANGED ||
		               verdict->status == HS_MODULE_MISSING;
		if (is_gone && (!changed || !verdict->symbol_file))
			changed = (*module)->path;
	}

	if (changed && hs_symbols_met_changed_module(input->names.symbols))
		hs_print_note("--strict: '%s' has changed or is missing", changed);
	else if (!hs_ending_is_complete(&input->whole.ending))
		hs_print_note("--strict: '%s' is incomplete", replay->path);
	else
		return;
	if (input->call->status == HS_STATUS_DONE)
		input->call->status = HS_STATUS_CHECK_FAILED;
}

void hs_input_trace_close(struct hs_input_trace *input)
{
	if (!input)
		return;
	if (input->replay)
		learn_whole(input);
	if (input->whole.is_known && input->call->options->strict)
		apply_strict(input);

	drop_gates(input);
	hs_filter_free(&input->filter);
	hs_names_free(&input->names);
	hs_replay_close(input->replay);
	free(input->ending_detail);
	free(input);
}

static void add_listener(struct hs_input_trace *input, const struct hs_listener *listener,
                         bool only_new)
{
	if (only_new || hs_filter_is_active(&input->filter))
		hs_vector_push(&input->gates,
		               hs_gate_listen(input->replay, &input->filter, only_new, listener));
	else
		hs_replay_listen(input->replay, listener);
}

void hs_input_trace_listen(struct hs_input_trace *input, const struct hs_listener *listener)
{
	add_listener(input, listener, false);
}

void hs_input_trace_play_to_from(struct hs_input_trace *input)
{
	if (input->replay->now.event < input->from.event)
		hs_replay_run_to_event(input->replay, input->from.event);
}

void hs_input_trace_listen_to_range(struct hs_input_trace *input,
                                    const struct hs_listener *listener)
{
	hs_input_trace_play_to_from(input);
	add_listener(input, listener, input->from.event > 0);
}

void hs_input_trace_play(struct hs_input_trace *input)
{
	if (input->to.event >= (input->whole.is_known ? input->whole.end.event : UINT64_MAX))
		hs_replay_run(input->replay);
	else
		hs_replay_run_to_event(input->replay, input->to.event);
	learn_whole(input);
}

bool hs_input_trace_rewind(struct hs_input_trace *input, struct hs_error *err)
{
	learn_whole(input);
	if (!hs_replay_rewind(input->replay, err))
		return false;
	drop_gates(input);
	return true;
}
