#include "decoder/symbols/search.h"

#include <fts.h>

#include "decoder/symbols/paths.h"

#define SYSTEM_DEBUG_DIR "/usr/lib/debug"

enum {
	/* In case a debug directory is "/". */
	MAX_SCANNED_ENTRIES = 200000
};

#define add_path(paths, ...) hs_vector_push(paths, hs_format(__VA_ARGS__))

void hs_candidates_free(struct hs_candidates *paths)
{
	hs_vector_for_each(path, paths)
		free(*path);
	hs_vector_free(paths);
}

void hs_search_free(struct hs_search *search)
{
	hs_vector_for_each(file, &search->scanned)
		free(file->path);
	hs_vector_free(&search->scanned);
	hs_debuginfod_end(&search->debuginfod);
}

/* The user's first, then the sysroot's, then this machine's. */
static struct hs_candidates debug_directories(const struct hs_search *search)
{
	struct hs_candidates directories = { 0 };
	for (size_t i = 0; i < search->options.debug_dir_count; i++)
		add_path(&directories, "%s", search->options.debug_dirs[i]);
	if (search->options.sysroot)
		add_path(&directories, "%s" SYSTEM_DEBUG_DIR, search->options.sysroot);
	add_path(&directories, SYSTEM_DEBUG_DIR);
	return directories;
}

static void add_build_id_paths(struct hs_candidates *paths, const struct hs_search *search,
                               const struct hs_build_id *id)
{
	if (id->size < 2)
		return;
	char hex[HS_BUILD_ID_TEXT_BYTES];
	hs_build_id_format(id, hex);
	struct hs_candidates directories = debug_directories(search);
	hs_vector_for_each(directory, &directories) {
		add_path(paths, "%s/.build-id/%.2s/%s.debug", *directory, hex, hex + 2);
		add_path(paths, "%s/.build-id/%.2s/%s", *directory, hex, hex + 2);
	}
	hs_candidates_free(&directories);
}

static void add_named_paths(struct hs_candidates *paths, const struct hs_search *search,
                            const char *home, const char *name)
{
	const char *roots[] = { search->options.sysroot, "" };
	for (size_t i = !roots[0]; i < HS_COUNT_OF(roots); i++) {
		add_path(paths, "%s%s/%s", roots[i], home, name);
		add_path(paths, "%s%s/.debug/%s", roots[i], home, name);
	}
	struct hs_candidates directories = debug_directories(search);
	hs_vector_for_each(directory, &directories) {
		add_path(paths, "%s/%s", *directory, name);
		add_path(paths, "%s%s/%s", *directory, home, name);
	}
	hs_candidates_free(&directories);
}

struct hs_candidates hs_search_conventional(const struct hs_search *search, const char *module_path,
                                            const struct hs_build_id *id, const char *debuglink)
{
	struct hs_candidates paths = { 0 };
	hs_auto_free char *home = hs_path_directory(module_path);
	hs_auto_free char *debug_name = hs_format("%s.debug", hs_path_name(module_path));

	add_build_id_paths(&paths, search, id);
	if (debuglink && strcmp(debuglink, debug_name) != 0)
		add_named_paths(&paths, search, home, debuglink);
	add_named_paths(&paths, search, home, debug_name);
	add_named_paths(&paths, search, home, hs_path_name(module_path));
	return paths;
}

static void scan_file(struct hs_search *search, const char *path)
{
	struct stat status;
	hs_auto_close int fd = hs_open_regular_file(path, &status);
	char magic[SELFMAG];
	if (fd < 0 || read(fd, magic, SELFMAG) != SELFMAG || memcmp(magic, ELFMAG, SELFMAG) != 0)
		return;

	struct hs_found_file found = { .path = hs_strdup(path), .size = (uint64_t)status.st_size };
	hs_build_id_from_file(&found.build_id, fd);
	hs_vector_push(&search->scanned, found);
}

/* So that which of two matching files is used does not depend on the file system. */
static int compare_entries(const FTSENT **a, const FTSENT **b)
{
	return strcmp((*a)->fts_name, (*b)->fts_name);
}

static void scan_directory(struct hs_search *search, const char *directory)
{
	char *roots[] = { (char *)directory, NULL };
	FTS *tree = fts_open(roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, compare_entries);
	if (!tree)
		return;
	size_t count = 0;
	for (FTSENT *entry; count < MAX_SCANNED_ENTRIES && (entry = fts_read(tree)); count++) {
		if (entry->fts_info == FTS_F || entry->fts_info == FTS_SL)
			scan_file(search, entry->fts_path);
	}
	fts_close(tree);
	if (count == MAX_SCANNED_ENTRIES)
		hs_warn(&search->options.warner,
		        "only the first %d entries below '%s' were searched for symbols\n"
		        "Give --debug-dir a directory nearer to the files.",
		        MAX_SCANNED_ENTRIES, directory);
}

/* Any of the criteria may be absent. */
static void add_scanned_paths(struct hs_candidates *paths, struct hs_search *search,
                              const struct hs_identity *identity, const char *name)
{
	for (size_t i = 0; !search->has_scanned && i < search->options.debug_dir_count; i++)
		scan_directory(search, search->options.debug_dirs[i]);
	search->has_scanned = true;

	const struct hs_build_id *id = &identity->build_id;
	hs_vector_for_each(file, &search->scanned) {
		if ((id->size > 0 && hs_build_id_equal(id, &file->build_id)) ||
		    (identity->has_crc && identity->file_bytes == file->size) ||
		    (name && strcmp(name, hs_path_name(file->path)) == 0))
			add_path(paths, "%s", file->path);
	}
}

struct hs_candidates hs_search_scanned(struct hs_search *search, const struct hs_identity *identity,
                                       const char *debuglink)
{
	struct hs_candidates paths = { 0 };
	add_scanned_paths(&paths, search, identity, debuglink);
	return paths;
}

struct hs_candidates hs_search_places(struct hs_search *search, const char *referrer,
                                      const char *path)
{
	struct hs_candidates paths = { 0 };
	/* A relative path is from the file itself, not from a link to it in .build-id. */
	hs_auto_free char *real_referrer = realpath(referrer, NULL);
	hs_auto_free char *home = hs_path_directory(real_referrer ? real_referrer : referrer);
	if (path[0] != '/')
		add_path(&paths, "%s/%s", home, path);
	else if (search->options.sysroot)
		add_path(&paths, "%s%s", search->options.sysroot, path);
	add_path(&paths, "%s", path);
	add_path(&paths, "%s/%s", home, hs_path_name(path));
	add_scanned_paths(&paths, search, &(struct hs_identity){ 0 }, hs_path_name(path));
	return paths;
}

static struct hs_elf_file *open_supplement(const char *path, const struct hs_build_id *id)
{
	struct hs_elf_file *file = path ? hs_elf_file_open_path(path) : NULL;
	if (!file || hs_build_id_equal(&file->build_id, id))
		return file;

	struct hs_bytes checksum;
	const char *link = hs_elf_file_supplement_record(file, &checksum);
	if (link && !*link && checksum.size == id->size &&
	    memcmp(checksum.data, id->bytes, id->size) == 0)
		return file;
	hs_elf_file_close(file);
	return NULL;
}

struct hs_elf_file *hs_search_supplement(struct hs_search *search, const char *referrer,
                                         const char *path, const struct hs_build_id *id)
{
	struct hs_candidates paths = hs_search_places(search, referrer, path);
	add_build_id_paths(&paths, search, id);
	struct hs_elf_file *file = NULL;
	for (size_t i = 0; i < paths.count && !file; i++)
		file = open_supplement(paths.items[i], id);
	hs_candidates_free(&paths);
	if (file)
		return file;

	hs_auto_free char *fetched = hs_debuginfod_fetch(
		&search->debuginfod, HS_DEBUGINFOD_DEBUG_FILE, id, &search->options.warner);
	return open_supplement(fetched, id);
}
