/* decoder/symbols/search.h: where a module's files may be. Whoever opens one must prove it. */
#pragma once

#include "decoder/symbols/debuginfod.h"
#include "decoder/symbols/types.h"

struct hs_candidates {
	char **items; /* An HS_VECTOR of owned strings. */
	size_t count;
	size_t capacity;
};

void hs_candidates_free(struct hs_candidates *paths);

/* An ELF file somewhere below a debug directory. */
struct hs_found_file {
	char *path;
	uint64_t size;
	struct hs_build_id build_id;
};

/* Set `options`, and zero the rest. */
struct hs_search {
	struct hs_symbol_options options;
	bool has_scanned;
	HS_VECTOR(struct hs_found_file) scanned;
	struct hs_debuginfod debuginfod;
};

void hs_search_free(struct hs_search *search);

/* Where copies and debug files of a module are by convention. `debuglink` may be NULL. */
struct hs_candidates hs_search_conventional(const struct hs_search *search, const char *module_path,
                                            const struct hs_build_id *id, const char *debuglink);

/*
 * The files at any depth below the debug directories that have the module's build-id or size, or
 * the name `debuglink`.
 */
struct hs_candidates hs_search_scanned(struct hs_search *search, const struct hs_identity *identity,
                                       const char *debuglink);

/* Where a file may be that was at `path` when the file `referrer` was made. */
struct hs_candidates hs_search_places(struct hs_search *search, const char *referrer,
                                      const char *path);

/* The file into which dwz moved a part of `referrer`, proved by its id; or NULL. */
struct hs_elf_file *hs_search_supplement(struct hs_search *search, const char *referrer,
                                         const char *path, const struct hs_build_id *id);
