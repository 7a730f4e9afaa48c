#include "decoder/output/file.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>

#include "decoder/base/match.h"
#include "decoder/base/memory.h"
#include "decoder/base/same_file.h"

static struct hs_output_file *volatile unfinished;

static void remove_unfinished(void)
{
	for (struct hs_output_file *file = unfinished; file; file = file->next_unfinished)
		unlink(file->temporary_path);
}

static void remove_unfinished_and_die(int number)
{
	remove_unfinished();
	raise(number);
}

static void watch_for_early_ends(void)
{
	static const int signals[] = { SIGINT, SIGTERM, SIGHUP, SIGPIPE };
	static bool watching;
	if (watching)
		return;
	watching = true;

	atexit(remove_unfinished);
	for (size_t i = 0; i < HS_COUNT_OF(signals); i++) {
		const struct sigaction action = { .sa_handler = remove_unfinished_and_die,
			                          .sa_flags = SA_RESETHAND };
		struct sigaction previous;
		if (sigaction(signals[i], NULL, &previous) == 0 && previous.sa_handler == SIG_DFL)
			sigaction(signals[i], &action, NULL);
	}
}

static void release(struct hs_output_file *file)
{
	for (struct hs_output_file *volatile *link = &unfinished; *link;
	     link = &(*link)->next_unfinished) {
		if (*link == file) {
			*link = file->next_unfinished;
			break;
		}
	}
	free(file->temporary_path);
	free(file->final_path);
	*file = (struct hs_output_file){ 0 };
}

static bool cannot_write(const struct hs_output_file *file, int error, struct hs_error *err)
{
	if (file->stream == stdout)
		return hs_fail(err, "cannot write to standard output: %s", strerror(error));
	return hs_fail(err, "cannot write '%s': %s", file->name, strerror(error));
}

static bool is_an_input(const struct hs_output_request *request, const struct stat *output)
{
	for (size_t i = 0; i < request->input_count; i++) {
		const char *path = request->inputs[i];
		struct stat input;
		int result =
			strcmp(path, "-") == 0 ? fstat(STDIN_FILENO, &input) : stat(path, &input);
		if (result == 0 && S_ISDIR(input.st_mode) &&
		    hs_glob_matches("*.hst?(.zst)", request->path, FNM_EXTMATCH)) {
			hs_auto_free char *inside =
				hs_format("%s/%s", path, basename(request->path));
			result = stat(inside, &input);
		}
		if (result == 0 && hs_is_same_file(&input, output))
			return true;
	}
	return false;
}

static mode_t mode_of_new_file(const struct hs_output_request *request)
{
	mode_t mask = umask(0);
	umask(mask);
	return (request->is_private ? 0600 : 0666) & ~mask;
}

/* Takes `final_path`. */
static bool open_beside(struct hs_output_file *file, char *final_path, mode_t mode,
                        struct hs_error *err)
{
	int folder_length = (int)(basename(final_path) - final_path);
	file->final_path = final_path;
	file->temporary_path = hs_format("%.*s.heapscribe-XXXXXX", folder_length, final_path);

	watch_for_early_ends();
	int fd = mkostemp(file->temporary_path, O_CLOEXEC);
	if (fd < 0) {
		cannot_write(file, errno, err);
		release(file);
		return false;
	}
	file->next_unfinished = unfinished;
	unfinished = file;

	fchmod(fd, mode); /* Some file systems have no modes. */
	file->stream = fdopen(fd, "w");
	if (!file->stream)
		hs_out_of_memory();
	return true;
}

static bool open_existing(struct hs_output_file *file, const struct hs_output_request *request,
                          const struct stat *existing, struct hs_error *err)
{
	if (S_ISREG(existing->st_mode) && is_an_input(request, existing))
		return hs_fail(err, "cannot write '%s'\nIt is the input. Choose another name.",
		               file->name);

	/* /dev/stdout leads to the shell's own file, which may be open for appending. */
	struct stat standard_output;
	if (fstat(STDOUT_FILENO, &standard_output) == 0 &&
	    hs_is_same_file(existing, &standard_output)) {
		file->stream = stdout;
		return true;
	}
	if (!S_ISREG(existing->st_mode)) {
		file->stream = fopen(request->path, "we");
		return file->stream || cannot_write(file, errno, err);
	}

	/* A symbolic link stays, and its target is replaced. */
	char *target = access(request->path, W_OK) == 0 ? realpath(request->path, NULL) : NULL;
	if (!target)
		return cannot_write(file, errno, err);
	return open_beside(file, target, existing->st_mode & 0777, err);
}

bool hs_output_file_open(struct hs_output_file *file, const struct hs_output_request *request,
                         struct hs_error *err)
{
	*file = (struct hs_output_file){ .name = request->path };
	if (!request->path || strcmp(request->path, "-") == 0) {
		file->stream = stdout;
		return true;
	}

	struct stat existing;
	if (stat(request->path, &existing) == 0)
		return open_existing(file, request, &existing, err);
	if (errno != ENOENT || !*request->path)
		return cannot_write(file, errno, err);
	if (lstat(request->path, &existing) == 0)
		return hs_fail(
			err,
			"cannot write '%s'\n"
			"It is a symbolic link to nothing. Remove it, or choose another name.",
			file->name);
	return open_beside(file, hs_strdup(request->path), mode_of_new_file(request), err);
}

/* Returns an errno, or 0. */
static int finish_stream(FILE *stream)
{
	/* stdio keeps no errno for an earlier failure; the last one is the best guess. */
	int error = 0;
	if (fflush(stream) != 0 || ferror(stream))
		error = errno ? errno : EIO;
	if (stream != stdout && fclose(stream) != 0 && !error)
		error = errno;
	return error;
}

bool hs_output_file_commit(struct hs_output_file *file, struct hs_error *err)
{
	int error = finish_stream(file->stream);
	if (file->stream != stdout)
		file->stream = NULL;
	if (!error && file->final_path && rename(file->temporary_path, file->final_path) != 0)
		error = errno;

	if (error) {
		cannot_write(file, error, err);
		hs_output_file_discard(file);
		return false;
	}
	release(file);
	return true;
}

void hs_output_file_discard(struct hs_output_file *file)
{
	if (file->stream)
		finish_stream(file->stream);
	if (file->temporary_path)
		unlink(file->temporary_path);
	release(file);
}
