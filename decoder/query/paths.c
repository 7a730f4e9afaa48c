#include "decoder/query/paths.h"

#include <dirent.h>
#include <errno.h>
#include <sys/stat.h>

#include "decoder/base/match.h"

static char *path_in(const char *folder, const char *name)
{
	if (strcmp(folder, ".") == 0 && *name != '-')
		return hs_strdup(name);
	return hs_format("%s%s%s", folder, folder[strlen(folder) - 1] == '/' ? "" : "/", name);
}

bool hs_path_list_add_folder(hs_path_list *paths, const char *folder,
                             bool (*wanted)(const char *name, const void *context),
                             const void *context)
{
	struct dirent **entries;
	int count = scandir(folder, &entries, NULL, versionsort);
	if (count < 0)
		return false;

	for (int i = 0; i < count; i++) {
		hs_auto_free char *path = path_in(folder, entries[i]->d_name);
		struct stat status;
		if (wanted(entries[i]->d_name, context) && stat(path, &status) == 0 &&
		    S_ISREG(status.st_mode))
			hs_vector_push(paths, hs_strdup(path));
		free(entries[i]);
	}
	free((void *)entries);
	return true;
}

bool hs_is_named_as_trace(const char *name)
{
	return hs_glob_matches("*.hst?(.zst)", name, FNM_EXTMATCH | FNM_CASEFOLD);
}

static bool is_named_as_trace(const char *name, const void *context)
{
	(void)context;
	return hs_is_named_as_trace(name);
}

bool hs_trace_paths_expand(const hs_word_list *operands, hs_path_list *paths, struct hs_error *err)
{
	hs_vector_for_each(operand, operands) {
		struct stat status;
		size_t count_before = paths->count;
		if (strcmp(*operand, "-") == 0 || stat(*operand, &status) != 0 ||
		    !S_ISDIR(status.st_mode))
			hs_vector_push(paths, hs_strdup(*operand));
		else if (!hs_path_list_add_folder(paths, *operand, is_named_as_trace, NULL))
			return hs_fail(err, "cannot read the folder '%s': %s", *operand,
			               strerror(errno));
		if (paths->count == count_before)
			return hs_fail(err,
			               "there is no trace in the folder '%s'\n"
			               "No name in it ends with .hst. To record one: heapscribe "
			               "run PROGRAM",
			               *operand);
	}
	return true;
}

void hs_path_list_free(hs_path_list *paths)
{
	hs_vector_for_each(path, paths)
		free(*path);
	hs_vector_free(paths);
}
