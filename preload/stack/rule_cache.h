/*
 * preload/stack/rule_cache.h: modules' rules in the tree cache, which must be open.
 *
 * Learning them is most of what tracing a short compile costs. A module's rules are stored as a
 * whole, under its file's identity; one that has no CRC has none. All need HS_LOCK_MODULES.
 */
#pragma once

#include "preload/stack/rule.h"

/* Gives the number of its rules, which hs_rule_cache_for_each() can then go through. */
size_t hs_rule_cache_load(const struct hs_loaded_module *module);
void hs_rule_cache_for_each(const struct hs_loaded_module *module,
                            void (*adopt)(uint64_t return_address, struct hs_rule rule));

void hs_rule_cache_begin(void);
void hs_rule_cache_add(const struct hs_loaded_module *module, uint64_t return_address,
                       struct hs_rule rule);
void hs_rule_cache_store(const struct hs_loaded_module *module);
