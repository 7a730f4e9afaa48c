#include "decoder/cli/attach/output.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <time.h>

#include "common/settings.h"
#include "decoder/base/match.h"
#include "decoder/base/same_file.h"
#include "decoder/cli/run/destination.h"

#define SUFFIX ".hst"

enum {
	MAX_COUNTER = 1000000,
	/* Older headers lack these. */
	PIDFD_OPEN = 434,
	PIDFD_GETFD = 438,
};

static bool shares(const struct hs_tracee *tracee, const char *name)
{
	hs_auto_free char *theirs = hs_format("/proc/%d/%s", tracee->live_thread, name);
	hs_auto_free char *ours = hs_format("/proc/self/%s", name);
	struct stat here, there;
	return stat(ours, &here) == 0 && stat(theirs, &there) == 0 &&
	       hs_is_same_file(&here, &there);
}

bool hs_tracee_shares_our_files(const struct hs_tracee *tracee)
{
	return shares(tracee, "root") && shares(tracee, "ns/mnt") && shares(tracee, "ns/pid") &&
	       hs_proc_status_number(tracee->live_thread, "Uid") == geteuid();
}

static void write_expanded(FILE *out, const char *pattern, const char *program, pid_t pid)
{
	struct utsname system = { 0 };
	uname(&system);
	for (; *pattern; pattern++) {
		int code = *pattern == '%' && pattern[1] && strchr("epht%", pattern[1]) ? *++pattern
		                                                                        : 0;
		if (code == 'e' || code == 'h')
			fputs(code == 'e' ? program : system.nodename, out);
		else if (code == 'p' || code == 't')
			fprintf(out, "%ld", code == 'p' ? pid : (long)time(NULL));
		else
			fputc(*pattern, out);
	}
}

static char *expand(const char *output, const char *program, pid_t pid)
{
	char *path;
	size_t size;
	FILE *out = hs_memory_stream(&path, &size);
	write_expanded(out, output, program, pid);
	fflush(out);

	struct stat status;
	if (stat(path, &status) == 0 && S_ISDIR(status.st_mode)) {
		fputs(path[size - 1] == '/' ? "" : "/", out);
		write_expanded(out, hs_settings_default().output, program, pid);
	}
	hs_memory_stream_close(out);
	return path;
}

/* An existing file is never opened: the name gets the pid, and then a counter. */
static int create_file(const char *wanted, pid_t pid, char **path)
{
	const char *suffix = hs_glob_matches("*" SUFFIX, wanted, 0) ? SUFFIX : "";
	int stem = (int)(strlen(wanted) - strlen(suffix));
	for (int attempt = 0;; attempt++) {
		hs_auto_free char *name =
			attempt == 0 ? hs_strdup(wanted)
			: attempt == 1
				? hs_format("%.*s.%d%s", stem, wanted, pid, suffix)
				: hs_format("%.*s.%d.%d%s", stem, wanted, pid, attempt - 1, suffix);
		int fd = open(name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
		if (fd >= 0)
			*path = hs_strdup(name);
		if (fd >= 0 || errno != EEXIST || attempt > MAX_COUNTER)
			return fd;
	}
}

static int open_stream(const char *output)
{
	if (strncmp(output, "fd:", strlen("fd:")) == 0)
		return fcntl((int)strtol(output + strlen("fd:"), NULL, 10), F_DUPFD_CLOEXEC, 0);
	return open(strcmp(output, "null") == 0 ? "/dev/null" : output,
	            O_WRONLY | O_APPEND | O_NOCTTY | O_CLOEXEC);
}

int hs_output_open_for(const char *output, const char *program, pid_t pid, char **path,
                       struct hs_error *err)
{
	hs_auto_free char *wanted = expand(output, program, pid);
	int fd = hs_destination_is_stream(output) ? open_stream(output)
	                                          : create_file(wanted, pid, path);
	if (fd < 0)
		hs_fail(err,
		        "The trace cannot be written to '%s': %s.\nName another place with -o "
		        "PATH.",
		        wanted, strerror(errno));
	return fd;
}

bool hs_output_send(const struct hs_tracee *tracee, int socket_number, int fd, struct hs_error *err)
{
	hs_auto_close int process = (int)syscall(PIDFD_OPEN, tracee->pid, 0);
	hs_auto_close int end =
		process < 0 ? -1 : (int)syscall(PIDFD_GETFD, process, socket_number, 0);
	struct {
		_Alignas(struct cmsghdr) char bytes[CMSG_SPACE(sizeof(int))];
	} control = { 0 };
	struct msghdr message = { .msg_iov = &(struct iovec){ "", 1 },
		                  .msg_iovlen = 1,
		                  .msg_control = &control,
		                  .msg_controllen = sizeof(control) };
	struct cmsghdr *header = CMSG_FIRSTHDR(&message);
	header->cmsg_len = CMSG_LEN(sizeof(fd));
	header->cmsg_level = SOL_SOCKET;
	header->cmsg_type = SCM_RIGHTS;
	memcpy(CMSG_DATA(header), &fd, sizeof(fd));

	return (end >= 0 && sendmsg(end, &message, MSG_DONTWAIT | MSG_NOSIGNAL) == 1) ||
	       hs_fail(err,
	               "The trace file cannot be handed to it: %s. That takes Linux 5.6.\n"
	               "Run this command as the process's user and in its namespaces, with a file "
	               "for -o.",
	               strerror(errno));
}
