/* preload/modules/module_file.h: which file a module came from, and that file's CRC. */
#pragma once

#include "preload/modules/module.h"

/*
 * Gives each new module of the list its path and, if the very file that is mapped can still be
 * read, its CRC. Needs HS_LOCK_MODULES.
 */
void hs_module_files_identify(struct hs_loaded_module *modules);
