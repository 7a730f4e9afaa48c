#include "decoder/cli/attach/load.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "common/attachment.h"
#include "decoder/base/same_file.h"
#include "decoder/cli/attach/inject.h"

#define MEMFD_NAME "libheapscribe.so"

/* What makes glibc's internal dlopen act like the public one. */
#define AS_DLOPEN 0x80000000

struct loading {
	struct hs_safety *safety;
	uint64_t *pause_us;
	uint64_t syscall; /* Unlike close, it is no cancellation point. */
};

static bool inject(const struct loading *loading, struct hs_injection *injection,
                   struct hs_error *err)
{
	if (!hs_inject(loading->safety, injection, err))
		return false;
	*loading->pause_us = HS_MAX(*loading->pause_us, injection->pause_us);
	return true;
}

static uint64_t find_function(const struct hs_tracee *tracee, const char *name)
{
	return hs_tracee_symbol(tracee, tracee->libc, name).start;
}

/* `fd` is closed afterwards, unless it is -1. If dlopen fails, `*is_loaded` is false, with `err`
 * set. */
static bool call_dlopen(const struct loading *loading, const char *path, int fd, bool *is_loaded,
                        struct hs_error *err)
{
	const struct hs_tracee *tracee = loading->safety->tracee;
	uint64_t dlopen_at = find_function(tracee, "dlopen");
	struct hs_injection injection = {
		.calls = { { dlopen_at, { 0, RTLD_NOW | RTLD_LOCAL } },
		           { loading->syscall, { SYS_close, (uint64_t)fd } },
		           { .function = find_function(tracee, "dlerror") } },
		.text = path,
		.will_load = true,
	};
	/* Before glibc 2.34, those are libdl's, which the process may lack. */
	if (!dlopen_at)
		injection.calls[0] =
			(struct hs_injected_call){ find_function(tracee, "__libc_dlopen_mode"),
			                           { 0, RTLD_NOW | AS_DLOPEN } };
	if (!injection.calls[0].function)
		return hs_fail(err, "Its glibc has no dlopen.");
	if (!inject(loading, &injection, err))
		return false;

	char reason[512] = "";
	*is_loaded = injection.results[0];
	if (!*is_loaded && dlopen_at)
		hs_tracee_read_some(tracee, injection.results[2], reason, sizeof(reason) - 1);
	if (!*is_loaded)
		hs_fail(err, "It cannot load the library: %s.",
		        *reason ? reason : "dlopen has failed");
	return true;
}

/* The process could have put any file of its own under that number, so look before opening. */
static int open_memfd(const struct hs_tracee *tracee, int number)
{
	hs_auto_free char *theirs = hs_format("/proc/%d/fd/%d", tracee->live_thread, number);
	hs_auto_close int pinned = open(theirs, O_PATH | O_CLOEXEC);
	hs_auto_free char *ours = hs_format("/proc/self/fd/%d", pinned);
	char target[64] = "";
	struct stat status;
	if (pinned < 0 || readlink(ours, target, sizeof(target) - 1) < 0 ||
	    fstat(pinned, &status) != 0)
		return -1;
	errno = EBADF;
	if (strcmp(target, "/memfd:" MEMFD_NAME " (deleted)") != 0 || status.st_size ||
	    status.st_nlink)
		return -1;
	return open(ours, O_WRONLY | O_CLOEXEC);
}

static bool fill_memfd(const struct hs_tracee *tracee, int number, const char *path)
{
	hs_auto_close int from = open(path, O_RDONLY | O_CLOEXEC);
	hs_auto_close int to = from < 0 ? -1 : open_memfd(tracee, number);
	ssize_t sent = to < 0 ? -1 : 1;
	while (sent > 0)
		sent = sendfile(to, from, NULL, 64 * HS_MIB);
	return sent == 0;
}

static bool load_copy(const struct loading *loading, const char *path, struct hs_error *err)
{
	struct hs_injection create = {
		.calls = { { loading->syscall, { SYS_memfd_create, 0, MFD_CLOEXEC } } },
		.text = MEMFD_NAME,
		.text_at = 1,
	};
	if (!inject(loading, &create, err))
		return false;
	int fd = (int)create.results[0];
	if (fd < 0)
		return hs_fail(err,
		               "It can neither read '%s' nor make a file in memory for a copy.",
		               path);

	/* An empty file fails to load, and is then closed like a full one. */
	int fill_error = fill_memfd(loading->safety->tracee, fd, path) ? 0 : errno;
	hs_auto_free char *name = hs_format("/proc/thread-self/fd" HS_ATTACHED_PATH_MARK "%d", fd);
	bool is_loaded = false;
	if (!call_dlopen(loading, name, fd, &is_loaded, err))
		return false;
	if (fill_error)
		return hs_fail(err, "The library cannot be copied into it: %s.",
		               strerror(fill_error));
	return is_loaded;
}

/* In a container, that path may lead to another file. */
static bool sees_same_file(const struct hs_tracee *tracee, const char *path)
{
	hs_auto_free char *theirs = hs_format("/proc/%d/root%s", tracee->live_thread, path);
	struct stat here, there;
	return stat(path, &here) == 0 && stat(theirs, &there) == 0 &&
	       hs_is_same_file(&here, &there);
}

bool hs_library_load(struct hs_safety *safety, const struct hs_tracee_filters *filters,
                     const char *path, uint64_t *pause_us, struct hs_error *err)
{
	const struct loading loading = { safety, pause_us,
		                         find_function(safety->tracee, "syscall") };
	if (!loading.syscall)
		return hs_tracee_fail_as_gone(safety->tracee, err);
	if (!hs_filters_allow(filters, HS_NEEDS_DLOPEN, err))
		return false;

	bool is_loaded = false;
	hs_auto_free char *marked = hs_format(HS_ATTACHED_PATH_MARK "%s", path + 1);
	if (sees_same_file(safety->tracee, path) &&
	    !call_dlopen(&loading, marked, -1, &is_loaded, err))
		return false;
	return is_loaded ||
	       (hs_filters_allow(filters, HS_NEEDS_MEMFD, err) && load_copy(&loading, path, err));
}
