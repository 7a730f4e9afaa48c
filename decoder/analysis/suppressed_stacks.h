/*
 * decoder/analysis/suppressed_stacks.h: matches stacks against suppressions, as the tool would that
 * each was written for. Both tools see the allocation function as the first frame.
 */
#pragma once

#include "decoder/analysis/suppressions.h"
#include "decoder/stacks/trim.h"

/* For one store and one list. All zeroes is empty. */
typedef HS_VECTOR(uint32_t) hs_suppression_cache;

/* The first that matches the stack for one of these kinds of leak, or NULL. It is marked as used.
 */
struct hs_suppression *hs_suppression_find(hs_suppressions *list, hs_suppression_cache *cache,
                                           struct hs_stacks *stacks, uint32_t stack,
                                           unsigned kinds);

/* The name that valgrind gives the allocation function's frame; "*" if it is not known. */
const char *hs_valgrind_function_name(enum hs_function function);

/* The mangled names of a location's function; none if its files are not at hand. Free the vector.
 */
hs_word_list hs_location_aliases(const struct hs_stacks *stacks, uint32_t location);
