/* decoder/symbols/module_files.h: which files may name a module's addresses, and on what proof. */
#pragma once

#include <sys/stat.h>

#include "decoder/base/string_pool.h"
#include "decoder/symbols/search.h"

struct hs_recorded_module {
	const char *path;
	struct hs_identity identity;
	enum hs_module_role role;
};

struct hs_module_files {
	struct hs_elf_file *binary; /* The module or a copy of it; or NULL. */
	struct hs_elf_file *debug;  /* A file with better symbols than that; or NULL. */
	struct hs_module_verdict verdict;
	bool is_proved;      /* Some file is known to be the module or its debug file. */
	const char *warning; /* For whoever first takes a name from the module; or NULL. */

	/* About the file at the recorded path. */
	int open_errno;
	struct stat status;
	bool has_same_build_id;
	const char *debuglink;
	uint32_t debuglink_crc;
	const char *damaged_path; /* A file that should have had symbols. */
};

/* Looks only at the file at the recorded path. The strings in the result are in `strings`. */
struct hs_module_files hs_module_files_check(const struct hs_recorded_module *module,
                                             struct hs_search *search,
                                             struct hs_string_pool *strings);

/* Goes on from there to copies and debug files, which may mean a download. */
struct hs_module_files hs_module_files_find(const struct hs_recorded_module *module,
                                            struct hs_search *search,
                                            struct hs_string_pool *strings,
                                            struct hs_module_files checked);

void hs_module_files_close(struct hs_module_files *files);
