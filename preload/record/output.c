#include "preload/record/output.h"

#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <string.h>

#include "preload/base/critical_section.h"
#include "preload/base/libc.h"
#include "preload/base/log.h"
#include "preload/base/proc.h"
#include "preload/record/sinks.h"

#define SUFFIX ".hst"

enum {
	MAX_COUNTER = 1000000
};

static struct {
	char text[PATH_MAX];
	size_t length; /* May pass the end of `text`: the path is then too long. */
} path;

const char *hs_output_name(void)
{
	return path.text;
}

HS_PRINTF(1, 2) static void append(const char *format, ...)
{
	if (path.length >= sizeof(path.text))
		return;
	va_list arguments;
	va_start(arguments, format);
	path.length += (size_t)hs_libc.vsnprintf(
		path.text + path.length, sizeof(path.text) - path.length, format, arguments);
	va_end(arguments);
}

static void append_expanded(const char *pattern, const struct hs_output_options *options)
{
	while (*pattern) {
		switch (pattern[0] == '%' ? pattern[1] : 0) {
		case 'e':
			append("%.128s", options->program);
			break;
		case 'p':
			append("%d", hs_sys_getpid());
			break;
		case 'h':
			append("%s", options->host);
			break;
		case 't':
			append("%" PRIu64, options->start_unix_seconds);
			break;
		case '%':
			append("%%");
			break;
		default:
			append("%c", *pattern++);
			continue;
		}
		pattern += 2;
	}
}

static struct hs_sink *warn_if_none(struct hs_sink *sink)
{
	if (!sink && errno == HS_EFORBIDDEN)
		hs_log_warn(
			"the program's seccomp filter forbids opening '%.1024s'. Process %d and "
			"those that it starts run untraced.",
			path.text, hs_sys_getpid());
	else if (!sink)
		hs_log_warn("cannot write the trace to '%.1024s': %s. The program runs untraced; "
		            "set HEAPSCRIBE_OUTPUT to a place that it can write to.",
		            path.text, hs_errno_text(errno));
	return sink;
}

/* Takes the result of an open. */
static struct hs_sink *sink_for_opened(int fd, bool is_file)
{
	if (fd < 0)
		return warn_if_none(NULL);
	struct hs_sink *sink =
		warn_if_none(is_file ? hs_file_sink(fd, path.text) : hs_stream_sink(fd));
	hs_sys_close(fd);
	return sink;
}

static struct hs_sink *create_file(void)
{
	size_t suffix_length = strlen(SUFFIX);
	bool has_suffix = path.length >= suffix_length && path.length < sizeof(path.text) &&
	                  strcmp(path.text + path.length - suffix_length, SUFFIX) == 0;
	size_t stem_length = path.length - (has_suffix ? suffix_length : 0);

	for (int attempt = 1;; attempt++) {
		errno = ENAMETOOLONG;
		/* O_EXCL also refuses to follow a symbolic link. */
		int fd = path.length < sizeof(path.text)
		                 ? hs_sys_open(path.text, O_RDWR | O_CREAT | O_EXCL, 0600)
		                 : -1;
		if (fd >= 0 || errno != EEXIST || attempt > MAX_COUNTER)
			return sink_for_opened(fd, true);

		path.length = stem_length;
		append(".%d", hs_sys_getpid());
		if (attempt > 1)
			append(".%d", attempt - 1);
		append("%s", has_suffix ? SUFFIX : "");
	}
}

/* The number in "fd:N", and in the names that shells use for descriptors; else -1. */
static int descriptor_named(const char *pattern)
{
	static const char *const prefixes[] = { "fd:", "/dev/fd/", "/proc/self/fd/" };

	for (size_t i = 0; i < HS_COUNT_OF(prefixes); i++) {
		if (strncmp(pattern, prefixes[i], strlen(prefixes[i])) != 0)
			continue;
		const char *digits = pattern + strlen(prefixes[i]);
		const char *end = digits;
		uint64_t fd = hs_proc_number(&end, 10);
		if (end > digits && *end != '/' && fd <= INT_MAX)
			return (int)fd;
	}
	if (strcmp(pattern, "/dev/stdout") == 0)
		return STDOUT_FILENO;
	return strcmp(pattern, "/dev/stderr") == 0 ? STDERR_FILENO : -1;
}

/* What is at the path, or 0. Someone else's symbolic link is not looked through. */
static mode_t type_at_path(void)
{
	struct stat status;
	if (!hs_sys_stat(path.text, &status, AT_SYMLINK_NOFOLLOW))
		return 0;
	if (S_ISLNK(status.st_mode) && status.st_uid == hs_syscall(SYS_geteuid) &&
	    hs_sys_stat(path.text, &status, 0))
		return S_ISDIR(status.st_mode) ? S_IFDIR : S_IFLNK;
	return status.st_mode & S_IFMT;
}

static struct hs_sink *open_fifo(void)
{
	/* Like a shell's redirection, this waits for a reader. */
	hs_critical_wait_begin();
	int fd = hs_sys_open(path.text, O_WRONLY | O_NOFOLLOW, 0);
	hs_critical_wait_end();
	return sink_for_opened(fd, false);
}

struct hs_sink *hs_output_open(const struct hs_output_options *options)
{
	const char *pattern = options->pattern;
	errno = 0;
	path.length = 0;
	append("%s", pattern);

	if (strcmp(pattern, "null") == 0 || strcmp(pattern, "/dev/null") == 0)
		return hs_null_sink();
	int fd = descriptor_named(pattern);
	if (fd >= 0)
		return options->is_first_image ? warn_if_none(hs_stream_sink(fd)) : NULL;

	path.length = 0;
	if (pattern[0] != '/' && options->directory[0])
		append("%s/", strcmp(options->directory, "/") == 0 ? "" : options->directory);
	append_expanded(pattern, options);

	mode_t type = type_at_path();
	if (type == S_IFIFO || type == S_IFCHR)
		return options->is_first_image ? open_fifo() : NULL;
	if (type == S_IFDIR) {
		append("%s", pattern[strlen(pattern) - 1] == '/' ? "" : "/");
		append_expanded(hs_settings_default().output, options);
	}
	return create_file();
}
