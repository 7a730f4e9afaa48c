#include "decoder/symbols/paths.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/vfs.h>

#include "decoder/base/memory.h"

static bool is_on_kernel_file_system(const char *path)
{
	struct statfs system;
	return statfs(path, &system) == 0 &&
	       (system.f_type == PROC_SUPER_MAGIC || system.f_type == SYSFS_MAGIC ||
	        system.f_type == DEBUGFS_MAGIC || system.f_type == TRACEFS_MAGIC);
}

int hs_open_regular_file(const char *path, struct stat *status)
{
	/*
	 * Merely opening some devices does something, so look first, and again in case of a race.
	 */
	if (stat(path, status) != 0)
		return -1;
	if (S_ISREG(status->st_mode) && !is_on_kernel_file_system(path)) {
		int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
		if (fd < 0 || (fstat(fd, status) == 0 && S_ISREG(status->st_mode)))
			return fd;
		close(fd);
	}
	errno = ENODEV;
	return -1;
}

FILE *hs_open_text_file(const char *path, struct stat *status)
{
	int fd = hs_open_regular_file(path, status);
	if (fd < 0)
		return NULL;
	char mark[3];
	if (pread(fd, mark, sizeof(mark), 0) == sizeof(mark) &&
	    memcmp(mark, "\xef\xbb\xbf", sizeof(mark)) == 0)
		lseek(fd, sizeof(mark), SEEK_SET);
	FILE *file = fdopen(fd, "r");
	if (!file)
		hs_out_of_memory();
	return file;
}

const char *hs_path_name(const char *path)
{
	const char *slash = strrchr(path, '/');
	return slash ? slash + 1 : path;
}

char *hs_path_directory(const char *path)
{
	const char *slash = strrchr(path, '/');
	return slash ? hs_format("%.*s", (int)(slash - path), path) : hs_strdup(".");
}

/*
 * Returns NULL for a path that climbs to the root: /bin and /lib are symbolic links on most
 * systems, so "/bin/../include" is not "/include".
 */
static char *without_detours(const char *path)
{
	char *tidy = hs_alloc(strlen(path) + 2, 1);
	const bool absolute = path[0] == '/';
	size_t size = absolute;
	size_t depth = 0;
	tidy[0] = '/';

	for (size_t length; *path; path += length + (path[length] == '/')) {
		length = strcspn(path, "/");
		bool climbs = length == 2 && path[0] == '.' && path[1] == '.';
		if (length == 0 || (length == 1 && path[0] == '.'))
			continue;
		if (climbs && absolute && depth <= 1) {
			free(tidy);
			return NULL;
		}
		if (climbs && depth > 0) {
			for (size--; size > 0 && tidy[size - 1] != '/';)
				size--;
			depth--;
			continue;
		}
		memcpy(tidy + size, path, length);
		size += length;
		tidy[size++] = '/';
		depth += !climbs;
	}
	tidy[size > 1 ? size - 1 : size] = '\0';
	return tidy;
}

char *hs_path_join(const char *directory, const char *path)
{
	char *joined = directory && *directory && path[0] != '/'
	                       ? hs_format("%s/%s", directory, path)
	                       : hs_strdup(path);
	char *tidy = without_detours(joined);
	if (!tidy)
		return joined;
	free(joined);
	return tidy;
}
