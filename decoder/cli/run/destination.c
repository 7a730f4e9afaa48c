#include "decoder/cli/run/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <libgen.h>
#include <sys/stat.h>

#include "common/settings.h"
#include "decoder/base/match.h"
#include "decoder/base/units.h"
#include "decoder/output/escape.h"
#include "decoder/trace/remote.h"

#define SUFFIX ".hst"

enum {
	MOST_PATHS_PREFERRED = 3
};

static mode_t type_of(const char *path)
{
	struct stat status;
	return stat(path, &status) == 0 ? status.st_mode & S_IFMT : 0;
}

bool hs_destination_is_stream(const char *output)
{
	return hs_glob_matches("@(null|fd:*|/dev/std@(out|err)|/@(dev|proc/self)/fd/+([0-9]))",
	                       output, FNM_EXTMATCH) ||
	       S_ISFIFO(type_of(output)) || S_ISCHR(type_of(output));
}

static bool has_placeholder(const char *text)
{
	for (; (text = strchr(text, '%')) && text[1]; text += 2) {
		if (strchr("epht", text[1]))
			return true;
	}
	return false;
}

/* A pattern without placeholders, as the path that it stands for. */
static char *literal_path(const char *pattern)
{
	char *path = hs_strdup(pattern);
	for (char *percent = path; (percent = strstr(percent, "%%")); percent++)
		memmove(percent, percent + 1, strlen(percent));
	return path;
}

static bool check_stream(const char *output, struct hs_error *err)
{
	if (strncmp(output, "fd:", 3) != 0)
		return true;

	int fd = (int)strtol(output + 3, NULL, 10);
	int flags = fcntl(fd, F_GETFL);
	if (flags < 0 || (flags & O_ACCMODE) == O_RDONLY)
		return hs_fail(
			err,
			"cannot write the trace to '%s'\n"
			"That descriptor is not open for writing. Open it in the shell: %d>FILE",
			output, fd);
	if (isatty(fd))
		return hs_fail(err,
		               "cannot write the trace to '%s'\n"
		               "It is a terminal. Redirect it to a file or a pipe.",
		               output);
	return true;
}

bool hs_destination_check_writable(const char *output, struct hs_error *err)
{
	if (hs_destination_is_stream(output))
		return check_stream(output, err);

	hs_auto_free char *path = literal_path(output);
	bool is_folder = S_ISDIR(type_of(path)) || path[strlen(path) - 1] == '/';
	const char *folder = is_folder ? path : dirname(path);
	if (has_placeholder(folder))
		return true;
	/* A closing slash asks for a folder. If it cannot be made, the check below says why. */
	if (is_folder)
		mkdir(folder, 0777);

	hs_auto_free char *inside = hs_format("%s/.", folder);
	if (access(inside, W_OK | X_OK) == 0)
		return true;
	return hs_fail(err, "cannot write a trace in '%s': %s\n%s another place with -o PATH.",
	               folder, strerror(errno),
	               errno == ENOENT ? "Create that folder, or name" : "Name");
}

static size_t stem_length(const char *pattern)
{
	size_t length = strlen(pattern);
	return hs_glob_matches("*" SUFFIX, pattern, 0) ? length - strlen(SUFFIX) : length;
}

/* Matches each name that the library may make of the pattern, and some others. */
static char *glob_for(const char *output)
{
	hs_auto_free char *path = literal_path(output);
	hs_auto_free char *pattern =
		S_ISDIR(type_of(path))
			? hs_format("%s%s%s", output, output[strlen(output) - 1] == '/' ? "" : "/",
	                            hs_settings_default().output)
			: hs_strdup(output);
	size_t stem = stem_length(pattern);
	char *glob = hs_alloc(2 * strlen(pattern) + 2, 1);
	char *next = glob;

	for (size_t i = 0; i < stem; i++) {
		bool has_code =
			pattern[i] == '%' && i + 1 < stem && strchr("epht%", pattern[i + 1]);
		if (strchr("*?[\\", pattern[i]))
			*next++ = '\\';
		i += has_code;
		*next++ = has_code && pattern[i] != '%' ? '*' : pattern[i];
	}
	stpcpy(stpcpy(next, "*"), pattern + stem);
	return glob;
}

static int compare_starts(const void *left, const void *right)
{
	return hs_compare_u64(((const struct hs_written_trace *)left)->start_unix_ns,
	                      ((const struct hs_written_trace *)right)->start_unix_ns);
}

static void add_if_of_run(hs_written_traces *traces, const char *path, uint64_t run_id)
{
	struct stat status;
	struct hs_error ignored;
	if (lstat(path, &status) != 0 || !S_ISREG(status.st_mode))
		return;

	hs_auto_trace struct hs_trace *trace =
		hs_trace_open(path, (struct hs_open_options){ .regular_only = true }, &ignored);
	const struct hs_process_record *process = trace ? hs_trace_process(trace) : NULL;
	if (process && process->run_id == run_id)
		hs_vector_push(traces,
		               { hs_strdup(path), process->pid, process->start_unix_ns,
		                 (uint64_t)status.st_size, hs_process_is_running(process) });
}

hs_path_list hs_destination_paths(const char *output)
{
	hs_path_list paths = { 0 };
	hs_auto_free char *pattern = glob_for(output);
	glob_t found = { 0 };

	if (glob(pattern, GLOB_PERIOD, NULL, &found) == 0) {
		for (size_t i = 0; i < found.gl_pathc; i++) {
			const char *path = found.gl_pathv[i];
			hs_vector_push(&paths, hs_format("%s%s", *path == '-' ? "./" : "", path));
		}
	}
	globfree(&found);
	return paths;
}

hs_written_traces hs_destination_traces(const char *output, uint64_t run_id)
{
	hs_written_traces traces = { 0 };
	hs_auto_paths hs_path_list paths = hs_destination_paths(output);
	hs_vector_for_each(path, &paths)
		add_if_of_run(&traces, *path, run_id);
	hs_vector_sort(&traces, compare_starts);
	return traces;
}

void hs_written_traces_free(hs_written_traces *traces)
{
	hs_vector_for_each(trace, traces)
		free(trace->path);
	hs_vector_free(traces);
}

/* Is `path` the stem of `first`, a pid, perhaps a counter, and the suffix? */
static bool is_named_after(const char *path, const char *first)
{
	path = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
	first = strrchr(first, '/') ? strrchr(first, '/') + 1 : first;
	size_t stem = stem_length(first);
	return strncmp(path, first, stem) == 0 &&
	       hs_glob_matches(".+([0-9])?(.+([0-9]))?(" SUFFIX ")", path + stem, FNM_EXTMATCH);
}

static void remove_relatives(const char *output, const char *path, uint64_t run_id)
{
	hs_written_traces earlier = hs_destination_traces(output, run_id);
	hs_vector_for_each(trace, &earlier) {
		if (!trace->is_running && is_named_after(trace->path, path))
			unlink(trace->path);
	}
	hs_written_traces_free(&earlier);
}

static bool refuse(const char *path, const char *reason, struct hs_error *err)
{
	return hs_fail(err, "will not replace '%s'\n%s Remove it yourself, or choose another name.",
	               path, reason);
}

bool hs_destination_clear(const char *output, struct hs_error *err)
{
	hs_auto_free char *path = literal_path(output);
	struct stat status;
	if (has_placeholder(output) || hs_destination_is_stream(output) || S_ISDIR(type_of(path)) ||
	    lstat(path, &status) != 0)
		return true;
	if (!S_ISREG(status.st_mode))
		return refuse(path, "It is not a regular file.", err);

	enum hs_refusal refusal = HS_REFUSAL_NONE;
	hs_auto_trace struct hs_trace *trace = hs_trace_open(
		path, (struct hs_open_options){ .regular_only = true, .refusal = &refusal }, err);
	if (refusal == HS_REFUSAL_UNREADABLE)
		return hs_fail_within(err, "will not replace '%s'", path);
	if (refusal == HS_REFUSAL_NOT_A_TRACE || refusal == HS_REFUSAL_COMPRESSED)
		return refuse(path, "It is not a trace.", err);
	if (trace && hs_process_local_pid(hs_trace_process(trace)) && !hs_remote_has_ended(path))
		return refuse(path, "The process that it records is still running.", err);

	if (unlink(path) != 0)
		return hs_fail(err, "cannot replace '%s': %s", path, strerror(errno));
	if (trace)
		remove_relatives(output, path, hs_trace_process(trace)->run_id);
	return true;
}

/* The glob, with all but its stars quoted, if it is the better way to name that many files. */
static char *shell_glob(const char *output, size_t count)
{
	hs_auto_free char *pattern = glob_for(output);
	glob_t found = { 0 };
	bool fits = glob(pattern, 0, NULL, &found) == 0 && found.gl_pathc == count;
	globfree(&found);
	if (!fits || strchr(pattern, '\\'))
		return NULL;

	char *words = hs_strdup(*pattern == '-' ? "./" : "");
	for (char *rest = pattern, *piece; (piece = strsep(&rest, "*"));) {
		hs_auto_free char *before = words;
		hs_auto_free char *quoted = *piece ? hs_shell_quote(piece) : hs_strdup("");
		words = hs_format("%s%s%s", before, quoted, rest && *rest != '*' ? "*" : "");
	}
	return words;
}

static bool are_in_one_folder(const hs_written_traces *traces)
{
	hs_auto_free char *first = hs_strdup(traces->items->path);
	const char *folder = dirname(first);
	hs_vector_for_each(trace, traces) {
		hs_auto_free char *path = hs_strdup(trace->path);
		if (strcmp(dirname(path), folder) != 0)
			return false;
	}
	return true;
}

char *hs_written_traces_words(const char *output, const hs_written_traces *traces)
{
	char *words =
		traces->count > MOST_PATHS_PREFERRED ? shell_glob(output, traces->count) : NULL;
	if (words)
		return words;
	if (traces->count > MOST_PATHS_PREFERRED && are_in_one_folder(traces))
		return hs_shell_join((const char *[]){ "--merge", traces->items->path }, 2);

	size_t count = traces->count;
	hs_auto_free const char **paths = hs_alloc(count, sizeof(*paths));
	for (size_t i = 0; i < count; i++)
		paths[i] = traces->items[i].path;
	return hs_shell_join(paths, count);
}
