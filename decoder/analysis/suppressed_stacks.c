#include "decoder/analysis/suppressed_stacks.h"

#include "decoder/stacks/short_name.h"
#include "decoder/symbols/aliases.h"
#include "decoder/symbols/demangle.h"

/* In the cache, which is by location, and where 0 is "not known yet". */
enum {
	NO_SUPPRESSION = 1,
	FIRST_SUPPRESSION = 2,
};

/* A trace does not tell the variants of an operator apart, and valgrind builds some calls on
 * others. */
static const char *const valgrind_names[HS_FN_LIMIT + 1][4] = {
	[HS_FN_NEW] = { "_Znwm", "_ZnwmRKSt9nothrow_t", "_ZnwmSt11align_val_t" },
	[HS_FN_NEW_ARRAY] = { "_Znam", "_ZnamRKSt9nothrow_t", "_ZnamSt11align_val_t" },
	[HS_FN_REALLOC] = { "realloc", "malloc" },
	[HS_FN_REALLOCARRAY] = { "realloc", "malloc", "reallocarray" },
	[HS_FN_ALIGNED_ALLOC] = { "memalign", "aligned_alloc" },
	[HS_FN_POSIX_MEMALIGN] = { "memalign", "posix_memalign" },
	[HS_FN_VALLOC] = { "memalign", "valloc" },
	[HS_FN_LIMIT] = { "*" },
};

const char *hs_valgrind_function_name(enum hs_function function)
{
	if (function == HS_FN_REALLOC || function == HS_FN_REALLOCARRAY)
		return "*alloc"; /* Of NULL, it shows as malloc. */
	return valgrind_names[function][0] ? valgrind_names[function][0]
	                                   : hs_function_name(function);
}

hs_word_list hs_location_aliases(const struct hs_stacks *stacks, uint32_t location)
{
	const struct hs_location place = hs_location_get(stacks, location);
	return place.module ? hs_symbol_module_aliases(place.module->symbols, place.offset)
	                    : (hs_word_list){ 0 };
}

static const char *loaded_as(const struct hs_stacks *stacks, const char *module)
{
	const uint64_t *alias =
		module ? hs_hash_map_find(&stacks->alias_by_path, (uintptr_t)module) : NULL;
	return alias ? (const char *)(uintptr_t)*alias : NULL;
}

static bool is_mangled(const char *name)
{
	return strncmp(name, "_Z", 2) == 0 || strncmp(name, "_R", 2) == 0;
}

/* LeakSanitizer's rules. */

static hs_word_list texts_at(struct hs_stacks *stacks, uint32_t location)
{
	hs_word_list texts = hs_location_aliases(stacks, location);
	hs_vector_for_each(alias, &texts)
		*alias = is_mangled(*alias) ? NULL : *alias;
	for (size_t i = 0; i < hs_location_frames(stacks, location).count; i++) {
		const struct hs_frame frame = hs_location_frame(stacks, location, i);
		const char *names[] = { frame.function, hs_frame_short_name(stacks, &frame),
			                frame.file, frame.module, loaded_as(stacks, frame.module) };
		for (size_t k = 0; k < HS_COUNT_OF(names); k++)
			hs_vector_push(&texts, names[k]);
	}
	return texts;
}

static uint32_t first_pattern_in(const hs_suppressions *list, const char *const *texts,
                                 size_t count)
{
	for (uint32_t i = 0; i < list->count; i++) {
		for (size_t k = 0; k < count && !list->items[i].is_valgrinds; k++) {
			if (texts[k] && hs_suppression_matches(list->items[i].pattern, texts[k]))
				return FIRST_SUPPRESSION + i;
		}
	}
	return NO_SUPPRESSION;
}

static uint32_t first_pattern_on(const hs_suppressions *list, hs_suppression_cache *cache,
                                 struct hs_stacks *stacks, uint32_t stack)
{
	const enum hs_function function = hs_stack_function(stacks, stack);
	const char *called = function == HS_FN_NEW         ? "operator new(unsigned long)"
	                     : function == HS_FN_NEW_ARRAY ? "operator new[](unsigned long)"
	                     : function == HS_FN_LIMIT     ? NULL
	                                                   : hs_function_name(function);
	uint32_t found = first_pattern_in(list, &called, 1);

	for (; found == NO_SUPPRESSION && !hs_stack_is_root(stack);
	     stack = hs_stack_parent(stacks, stack)) {
		const uint32_t location = hs_stack_location(stacks, stack);
		if (!*hs_vector_at_grown(cache, location)) {
			hs_word_list texts = texts_at(stacks, location);
			cache->items[location] = first_pattern_in(list, texts.items, texts.count);
			hs_vector_free(&texts);
		}
		found = cache->items[location];
	}
	return found;
}

/* Valgrind's entries. */

static bool matches_allocation(const struct hs_frame_pattern *pattern, enum hs_function function)
{
	if (pattern->kind != HS_MATCH_FUNCTION)
		return hs_valgrind_glob_matches(
			pattern->glob,
			pattern->kind == HS_MATCH_SOURCE
				? "vg_replace_malloc.c"
				: "/usr/libexec/valgrind/vgpreload_memcheck-amd64-linux.so");
	for (const char *const *name = valgrind_names[function]; *name; name++) {
		if (hs_valgrind_glob_matches(pattern->glob, *name))
			return true;
	}
	return hs_valgrind_glob_matches(pattern->glob, hs_function_name(function));
}

/* An inlined call has no symbol, nor has any frame of an image, so their demangled names are tried.
 */
static bool matches_function(struct hs_stacks *stacks, const char *glob, struct hs_frame_cursor at,
                             const struct hs_frame *frame)
{
	if (!frame->function)
		return hs_valgrind_glob_matches(glob, "???");
	hs_word_list aliases =
		frame->inlined ? (hs_word_list){ 0 }
			       : hs_location_aliases(stacks, hs_stack_location(stacks, at.stack));
	bool is_match = false, has_mangled = false;
	hs_vector_for_each(alias, &aliases) {
		is_match |= hs_valgrind_glob_matches(glob, *alias);
		has_mangled |= is_mangled(*alias);
	}
	hs_vector_free(&aliases);
	if (is_match || has_mangled)
		return is_match;
	if (!is_mangled(glob))
		return hs_valgrind_glob_matches(glob, frame->function) ||
		       hs_valgrind_glob_matches(glob, hs_frame_short_name(stacks, frame));

	/* A star at the end stands for a suffix such as ".constprop.0". */
	hs_auto_free char *symbol = hs_format("%.*s", (int)strcspn(glob, "*"), glob);
	const char *name = hs_demangle(hs_symbols_strings(stacks->symbols), symbol);
	hs_auto_free char *short_name = hs_short_name(name);
	return strcmp(name, frame->function) == 0 ||
	       (frame->inlined && strcmp(short_name, hs_frame_short_name(stacks, frame)) == 0);
}

static bool matches_frame(struct hs_stacks *stacks, const struct hs_frame_pattern *pattern,
                          struct hs_frame_cursor at)
{
	const struct hs_frame frame = hs_frame_at(stacks, at);
	if (pattern->kind == HS_MATCH_FUNCTION)
		return matches_function(stacks, pattern->glob, at, &frame);
	if (pattern->kind == HS_MATCH_MODULE)
		return hs_valgrind_glob_matches(pattern->glob, frame.module ? frame.module : "???");
	return frame.file && hs_valgrind_glob_matches(pattern->glob, basename(frame.file)) &&
	       (!pattern->line || pattern->line == frame.line);
}

static bool is_interpreted(struct hs_stacks *stacks, uint32_t stack)
{
	return !hs_stack_is_root(stack) &&
	       hs_location_is_interpreted(stacks, hs_stack_location(stacks, stack));
}

/*
 * valgrind sees no script's frames, so its entries go on with the native frame beyond them. obj:
 * and fun:* stand for a frame that it saw, so they must not use up a script's.
 */
static bool matches_next(struct hs_stacks *stacks, const struct hs_frame_pattern *pattern,
                         struct hs_frame_cursor *at)
{
	const bool may_name_script = pattern->kind != HS_MATCH_MODULE && *pattern->glob != '*';
	if (may_name_script && is_interpreted(stacks, at->stack) &&
	    matches_frame(stacks, pattern, *at))
		return true;
	while (is_interpreted(stacks, at->stack))
		*at = hs_all_frames_of(hs_stack_parent(stacks, at->stack));
	return !hs_stack_is_root(at->stack) && matches_frame(stacks, pattern, *at);
}

/* The patterns must match the innermost frames. After a mismatch the last "..." takes one more. */
static bool matches_callers(struct hs_stacks *stacks, const struct hs_frame_pattern *pattern,
                            const struct hs_frame_pattern *end, struct hs_frame_cursor at)
{
	const struct hs_frame_pattern *after_dots = NULL;
	struct hs_frame_cursor retry = at;
	struct hs_frame passed;
	while (pattern < end) {
		if (pattern->kind == HS_MATCH_ANY_FRAMES) {
			after_dots = ++pattern;
			retry = at;
		} else if (matches_next(stacks, pattern, &at)) {
			pattern++;
			hs_frame_next(stacks, &at, &passed);
		} else if (after_dots && hs_frame_next(stacks, &retry, &passed)) {
			pattern = after_dots;
			at = retry;
		} else {
			return false;
		}
	}
	return true;
}

static bool matches_entry(struct hs_stacks *stacks, const struct hs_suppression *entry,
                          uint32_t stack)
{
	const struct hs_frame_pattern *first = entry->frames.items,
				      *end = first + entry->frames.count;
	const struct hs_frame_cursor callers = hs_all_frames_of(stack);
	if (first->kind == HS_MATCH_ANY_FRAMES && matches_callers(stacks, first, end, callers))
		return true;
	while (first < end && first->kind == HS_MATCH_ANY_FRAMES)
		first++;
	/* In valgrind one allocation function may call another, which makes two frames. */
	const enum hs_function function = hs_stack_function(stacks, stack);
	for (int taken = 0; taken < 2 && first < end && first->kind != HS_MATCH_ANY_FRAMES &&
	                    matches_allocation(first, function);
	     taken++) {
		if (matches_callers(stacks, ++first, end, callers))
			return true;
		if (!valgrind_names[function][1] ||
		    hs_function_family(function) != HS_FAMILY_MALLOC)
			break;
	}
	return false;
}

struct hs_suppression *hs_suppression_find(hs_suppressions *list, hs_suppression_cache *cache,
                                           struct hs_stacks *stacks, uint32_t stack, unsigned kinds)
{
	if (!list->count)
		return NULL;
	const uint32_t pattern = first_pattern_on(list, cache, stacks, stack);
	struct hs_suppression *found =
		pattern == NO_SUPPRESSION ? NULL : &list->items[pattern - FIRST_SUPPRESSION];
	for (struct hs_suppression *entry = list->items;
	     !found && entry < list->items + list->count; entry++) {
		if (entry->is_valgrinds && entry->kinds & kinds &&
		    matches_entry(stacks, entry, stack))
			found = entry;
	}
	if (found)
		found->used = true;
	return found;
}
