#include "decoder/trace/locate.h"

#include <dirent.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "decoder/base/memory.h"
#include "decoder/trace/trace.h"

enum {
	PERMISSIONS_FIELD = 1,
	INODE_FIELD = 4,
	PATH_FIELD = 5,
};

/* Takes over `path`, and gives it back if it is that file, and the trace of that process. */
static char *if_trace(char *path, uint32_t pid, ino_t inode)
{
	struct stat status;
	struct hs_error unused;
	/* On overlayfs and btrfs, the device is not the one that the maps name. */
	if (stat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_ino == inode) {
		hs_auto_trace struct hs_trace *trace = hs_trace_open(
			path, (struct hs_open_options){ .regular_only = true }, &unused);
		if (trace && hs_process_local_pid(hs_trace_process(trace)) == pid)
			return path;
	}
	free(path);
	return NULL;
}

static char *find_among_descriptors(uint32_t pid, ino_t inode)
{
	hs_auto_free char *folder = hs_format("/proc/%u/fd", pid);
	DIR *descriptors = opendir(folder);
	if (!descriptors)
		return NULL;
	char *found = NULL;
	for (const struct dirent *entry; !found && (entry = readdir(descriptors));)
		found = if_trace(hs_format("%s/%s", folder, entry->d_name), pid, inode);
	closedir(descriptors);
	return found;
}

static const char *maps_field(const char *line, int number)
{
	for (; number > 0; number--) {
		line += strcspn(line, " ");
		line += strspn(line, " ");
	}
	return line;
}

static char *find_mapped_file(uint32_t pid, const char *line, bool tries_descriptors)
{
	if (strncmp(maps_field(line, PERMISSIONS_FIELD), "rw-s", 4) != 0)
		return NULL;
	ino_t inode = strtoull(maps_field(line, INODE_FIELD), NULL, 10);
	if (tries_descriptors)
		return find_among_descriptors(pid, inode);

	const char *path = maps_field(line, PATH_FIELD);
	char *found = if_trace(hs_strdup(path), pid, inode);
	return found ? found : if_trace(hs_format("/proc/%u/root%s", pid, path), pid, inode);
}

static bool fail_to_look(uint32_t pid, struct hs_error *err)
{
	if (errno == ENOENT || errno == ESRCH)
		return hs_fail(err, "there is no process %u\nFor a trace of that name, write ./%u.",
		               pid, pid);
	return hs_fail(err, "cannot look at process %u: %s\nRun as its user, or name its trace.",
	               pid, strerror(errno));
}

char *hs_trace_locate(uint32_t pid, struct hs_error *err)
{
	hs_auto_free char *maps_path = hs_format("/proc/%u/maps", pid);
	hs_auto_free char *line = NULL;
	size_t capacity = 0;
	bool has_library = false;

	/* Descriptors come last: a server may have very many, and many shared mappings. */
	for (int round = 0; round < 2; round++) {
		hs_auto_fclose FILE *maps = fopen(maps_path, "re");
		if (!maps) {
			fail_to_look(pid, err);
			return NULL;
		}
		while (getline(&line, &capacity, maps) > 0) {
			*strchrnul(line, '\n') = '\0';
			has_library |= strstr(line, "/libheapscribe") != NULL;
			char *found = find_mapped_file(pid, line, round == 1);
			if (found)
				return found;
		}
	}

	hs_fail(err, "process %u writes no trace file\n%s", pid,
	        has_library ? "It has the library, but its trace goes to a pipe, could not be "
	                      "created, was not asked for, or was ended by a detach."
	                    : "It does not run under the library. Start it with 'heapscribe run', "
	                      "or use 'heapscribe attach'.");
	return NULL;
}
