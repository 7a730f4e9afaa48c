#include "decoder/query/followed.h"

#include "decoder/base/same_file.h"
#include "decoder/query/paths.h"

enum {
	EVENTS_PER_TURN = 1 << 17
};

static void close_trace(struct hs_followed_trace *trace)
{
	hs_input_close(trace->input);
	hs_profile_sites_free(&trace->sites);
	free(trace->path);
	free(trace);
}

static struct hs_followed_trace *open_trace(struct hs_query *query, const char *path,
                                            const struct stat *file, struct hs_error *err)
{
	struct hs_followed_trace *trace = hs_new(struct hs_followed_trace);
	*trace = (struct hs_followed_trace){ hs_strdup(path), *file,
		                             .sites = hs_profile_sites_new(), .is_due = true };
	trace->input = hs_input_open(
		query, trace->path,
		HS_INPUT_MAY_BE_RUNNING | HS_INPUT_NO_PROGRESS | HS_INPUT_TOTALS_ONLY, err);
	if (!trace->input) {
		close_trace(trace);
		return NULL;
	}
	hs_input_listen(trace->input, hs_sites_listener(&trace->sites.kinds[HS_SITES_HEAP]));
	return trace;
}

static bool has_ended(const struct hs_followed_trace *trace)
{
	return trace->has_caught_up && trace->input->ending.kind != HS_ENDING_RUNNING;
}

static uint64_t version_of(const struct stat *file)
{
	const uint64_t parts[] = { file->st_dev, file->st_ino, (uint64_t)file->st_size,
		                   (uint64_t)file->st_ctim.tv_sec,
		                   (uint64_t)file->st_ctim.tv_nsec };
	return hs_hash_bytes(parts, sizeof(parts));
}

static bool is_followed(const struct hs_followed *followed, const struct stat *file)
{
	hs_vector_for_each(trace, &followed->traces) {
		if (hs_is_same_file(&(*trace)->file, file))
			return true;
	}
	return false;
}

/* A packed copy names a process that may run, but it is not the file that the process writes. */
static bool may_be_running(const char *path)
{
	struct hs_error unused;
	hs_auto_trace struct hs_trace *trace =
		hs_trace_open(path, (struct hs_open_options){ .regular_only = true }, &unused);
	return trace && !hs_trace_packing(trace)->flags &&
	       hs_process_local_pid(hs_trace_process(trace));
}

/* False if the file needs no other look until it changes. */
static bool take_up(struct hs_followed *followed, const char *path, const struct stat *file)
{
	if (!may_be_running(path))
		return false;
	if (followed->traces.count == HS_MOST_FOLLOWED) {
		followed->left_out++;
		return true;
	}
	struct hs_error unused;
	struct hs_followed_trace *trace = open_trace(followed->query, path, file, &unused);
	if (trace)
		hs_vector_push(&followed->traces, trace);
	return trace != NULL;
}

/* The set of files to pass over is made anew each time, so that it forgets the deleted ones. */
static void search_folder(struct hs_followed *followed)
{
	hs_auto_paths hs_path_list paths = { 0 };
	struct hs_error unused;
	hs_trace_paths_expand(&(hs_word_list){ &followed->path, 1, 1 }, &paths, &unused);

	struct hs_hash_map passed_over = { 0 };
	followed->left_out = 0;
	hs_vector_for_each(path, &paths) {
		struct stat file;
		if (stat(*path, &file) != 0 || is_followed(followed, &file))
			continue;
		if (hs_hash_map_find(&followed->passed_over, version_of(&file)) ||
		    !take_up(followed, *path, &file))
			hs_hash_map_put(&passed_over, version_of(&file), NULL);
	}
	hs_hash_map_free(&followed->passed_over);
	followed->passed_over = passed_over;
}

static void drop_ended(struct hs_followed *followed)
{
	size_t kept = 0;
	hs_vector_for_each(trace, &followed->traces) {
		struct stat file;
		if (!has_ended(*trace)) {
			followed->traces.items[kept++] = *trace;
			continue;
		}
		/* After an exec the process still runs, so the trace would be taken up again. */
		if (stat((*trace)->path, &file) == 0 && hs_is_same_file(&file, &(*trace)->file))
			hs_hash_map_put(&followed->passed_over, version_of(&file), NULL);
		close_trace(*trace);
	}
	followed->traces.count = kept;
}

static void open_again(struct hs_followed *followed, struct hs_followed_trace **trace)
{
	struct hs_error unused;
	struct stat file;
	struct hs_followed_trace *successor =
		stat((*trace)->path, &file) == 0 && S_ISREG(file.st_mode)
			? open_trace(followed->query, (*trace)->path, &file, &unused)
			: NULL;
	if (successor) {
		close_trace(*trace);
		*trace = successor;
	}
}

/* A service that is restarted writes a new trace under the same name. */
static void take_up_successor(struct hs_followed *followed)
{
	struct hs_followed_trace **trace = &followed->traces.items[0];
	struct stat file;
	if (has_ended(*trace) && stat(followed->path, &file) == 0 &&
	    !hs_is_same_file(&file, &(*trace)->file))
		open_again(followed, trace);
}

void hs_followed_look(struct hs_followed *followed)
{
	if (followed->is_folder)
		search_folder(followed);
	else
		take_up_successor(followed);
	hs_vector_for_each(trace, &followed->traces) {
		if ((*trace)->input->replay->was_overtaken)
			open_again(followed, trace);
		(*trace)->is_due |= hs_replay_follow((*trace)->input->replay);
	}
}

bool hs_followed_play(struct hs_followed *followed)
{
	bool is_more_due = false;
	hs_vector_for_each(entry, &followed->traces) {
		struct hs_followed_trace *trace = *entry;
		struct hs_replay *replay = trace->input->replay;
		if (trace->is_due &&
		    hs_replay_run_to_event(replay, replay->now.event + EVENTS_PER_TURN)) {
			hs_input_play(trace->input); /* Nothing is left, but it notes the ending. */
			trace->is_due = false;
			trace->has_caught_up = !replay->was_overtaken;
		}
		is_more_due |= trace->is_due;
	}
	if (followed->is_folder)
		drop_ended(followed);
	return is_more_due;
}

bool hs_followed_open(struct hs_followed *followed, struct hs_error *err)
{
	struct stat file = { 0 };
	bool exists = stat(followed->path, &file) == 0;
	followed->is_folder = exists && S_ISDIR(file.st_mode);
	if (followed->is_folder) {
		search_folder(followed);
		return true;
	}
	if (strcmp(followed->path, "-") == 0 || (exists && !S_ISREG(file.st_mode)))
		return hs_fail_usage(err, "cannot follow '%s'\nName a pid, a file or a folder.",
		                     followed->path);

	struct hs_followed_trace *trace = open_trace(followed->query, followed->path, &file, err);
	if (trace)
		hs_vector_push(&followed->traces, trace);
	return trace != NULL;
}

void hs_followed_free(struct hs_followed *followed)
{
	hs_vector_for_each(trace, &followed->traces)
		close_trace(*trace);
	hs_vector_free(&followed->traces);
	hs_hash_map_free(&followed->passed_over);
}
