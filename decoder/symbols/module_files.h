/* decoder/symbols/module_files.h: which files may name a module's addresses, and on what proof. */
#pragma once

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
};

/* The strings in the result are in `strings`. */
struct hs_module_files hs_module_files_find(const struct hs_recorded_module *module,
                                            struct hs_search *search,
                                            struct hs_string_pool *strings);

void hs_module_files_close(struct hs_module_files *files);
