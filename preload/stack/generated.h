/*
 * preload/stack/generated.h: getting through code that a program has generated.
 *
 * Some compilers register unwind data for it, so that exceptions can pass. The others mostly keep a
 * frame pointer, for profilers.
 */
#pragma once

#include "common/cfi.h"
#include "preload/modules/modules.h"

bool hs_generated_has_v8(void);

/* The rest needs HS_LOCK_MODULES. */

/* For each load and unload. */
void hs_generated_follow_module(const struct hs_loaded_module *module, bool is_loaded);

/* For an address that no module's unwind data describes. `module` holds it, or is NULL. */
bool hs_generated_find_row(const struct hs_loaded_module *module, uint64_t address,
                           struct hs_cfi_row *row);

/*
 * False if the address is sure not to be code. A frame pointer that was none has then led to it.
 */
bool hs_may_be_code(const struct hs_loaded_module *module, uint64_t address);

/* These give the code that the table describes; empty if they have changed nothing. */
struct hs_address_range hs_generated_add_table(uint64_t table);
struct hs_address_range hs_generated_remove_table(uint64_t table);
