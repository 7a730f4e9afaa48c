#include "decoder/query/operands.h"

#include <libgen.h>
#include <sys/stat.h>

#include "decoder/base/same_file.h"
#include "decoder/replay/merge.h"
#include "decoder/trace/trace.h"

/* False if it is no trace in a regular file. */
static bool read_run_id(const char *path, uint64_t *run_id)
{
	struct hs_error unused;
	hs_auto_trace struct hs_trace *trace =
		hs_trace_open(path, (struct hs_open_options){ .regular_only = true }, &unused);
	if (trace)
		*run_id = hs_trace_process(trace)->run_id;
	return trace;
}

/* `run` names a run's other traces after the first, whatever its suffix. */
static bool may_be_relative(const char *name, const void *first)
{
	return hs_is_named_as_trace(name) || strncmp(name, first, strlen(first)) == 0;
}

static void add_relatives(hs_path_list *paths)
{
	hs_auto_free char *copy = hs_strdup(paths->items[0]);
	const char *slash = strrchr(paths->items[0], '/');
	uint64_t run_id, other;
	hs_auto_paths hs_path_list beside = { 0 };
	if (!read_run_id(paths->items[0], &run_id) ||
	    !hs_path_list_add_folder(&beside, dirname(copy), may_be_relative,
	                             slash ? slash + 1 : paths->items[0]))
		return;
	hs_vector_for_each(path, &beside) {
		if (strcmp(strrchr(*path, '/') ? strrchr(*path, '/') + 1 : *path,
		           slash ? slash + 1 : paths->items[0]) != 0 &&
		    read_run_id(*path, &other) && other == run_id)
			hs_vector_push(paths, hs_strdup(*path));
	}
}

bool hs_operands_expand(const struct hs_query *query, const hs_word_list *words,
                        hs_path_list *paths, struct hs_error *err)
{
	if (!hs_trace_paths_expand(words, paths, err))
		return false;
	if (query->options->merge && paths->count == 1 &&
	    strcmp(paths->items[0], words->items[0]) == 0)
		add_relatives(paths);
	return true;
}

/* One that has a snapshot, where that is needed, outweighs all that have none. */
static uint64_t weigh(struct hs_query *query, const char *path, unsigned flags)
{
	struct hs_error err;
	hs_auto_replay struct hs_replay *replay = hs_replay_open(
		path,
		(struct hs_replay_options){ .open.regular_only = true, .skips_ancestors = true },
		&err);
	if (!replay) {
		query->leave_out(query, &err);
		return 0;
	}
	struct hs_snapshot_reader reader = { 0 };
	if (flags & HS_INPUT_SNAPSHOT)
		hs_replay_listen(replay, hs_snapshot_reader_listener(&reader));
	hs_replay_run(replay);
	const uint64_t bonus = reader.snapshots.count ? (uint64_t)1 << 63 : 1;
	hs_snapshot_reader_free(&reader);
	return HS_MIN(replay->totals.heap.peak_bytes, INT64_MAX) + bonus;
}

static struct hs_input *open_heaviest(struct hs_query *query, const hs_path_list *paths,
                                      unsigned flags, struct hs_error *err)
{
	const char *heaviest = paths->items[0];
	uint64_t most = 0;
	hs_vector_for_each(path, paths) {
		const uint64_t weight = weigh(query, *path, flags);
		heaviest = weight > most ? *path : heaviest;
		most = HS_MAX(most, weight);
	}
	struct hs_input *input = hs_input_open(query, heaviest, flags, err);
	if (input)
		input->chosen_among = paths->count;
	return input;
}

static struct hs_input *open_words(struct hs_query *query, const hs_word_list *words,
                                   unsigned flags, const struct hs_input *sharer,
                                   struct hs_error *err)
{
	hs_auto_paths hs_path_list paths = { 0 };
	if (!hs_operands_expand(query, words, &paths, err))
		return NULL;
	const bool may_grow =
		flags & HS_INPUT_FOLLOWS && strcmp(paths.items[0], words->items[0]) != 0;
	if (paths.count == 1 && !may_grow)
		return hs_input_open_as(query, paths.items[0], (hs_path_list){ 0 }, flags, sharer,
		                        err);
	if (flags & HS_INPUT_ONE_PROCESS ||
	    (!sharer && query->options->has_merge && !query->options->merge))
		return open_heaviest(query, &paths, flags, err);

	const hs_path_list taken = paths;
	paths = (hs_path_list){ 0 };
	return hs_input_open_as(query, words->items[0], taken, flags, sharer, err);
}

struct hs_input *hs_operands_open(struct hs_query *query, const hs_word_list *words, unsigned flags,
                                  struct hs_error *err)
{
	return open_words(query, words, flags, NULL, err);
}

bool hs_input_open_baseline(struct hs_input *input, const char *path, struct hs_error *err)
{
	/* A command's output is kept from its operands already, but a baseline may be a flag's. */
	const char *output = input->query->options->output;
	struct stat written, read;
	if (output && stat(output, &written) == 0 && stat(path, &read) == 0 &&
	    hs_is_same_file(&written, &read))
		return hs_fail(err, "cannot write '%s'\nIt is the baseline. Choose another name.",
		               output);
	input->baseline =
		open_words(input->query, &(hs_word_list){ &path, 1, 1 },
	                   HS_INPUT_BASELINE | HS_INPUT_PROFILE | HS_INPUT_OWN_BLOCKS, input, err);
	return input->baseline;
}

bool hs_input_follow(struct hs_input *input)
{
	struct hs_error unused;
	hs_auto_paths hs_path_list paths = { 0 };
	if (input->paths.count &&
	    hs_operands_expand(input->query, &(hs_word_list){ &input->path, 1, 1 }, &paths,
	                       &unused)) {
		hs_vector_for_each(path, &paths)
			hs_replay_add_member(input->replay, *path);
	}
	return hs_replay_follow(input->replay);
}
