#include "decoder/analysis/filter.h"

#include "decoder/base/match.h"
#include "decoder/stacks/names.h"
#include "decoder/stacks/short_name.h"
#include "decoder/stacks/trim.h"
#include "decoder/symbols/aliases.h"

enum match {
	MATCH_KNOWN = 1,
	MATCH_FOCUS = 2,
	MATCH_IGNORE = 4,
	MATCH_SEARCH = 8,
};

bool hs_patterns_add(hs_patterns *patterns, const char *text, struct hs_error *err)
{
	struct hs_pattern pattern = { .text = text, .sees_folders = strchr(text, '/') != NULL };
	int error = regcomp(&pattern.regex, text, REG_EXTENDED | REG_NOSUB);
	if (error) {
		char reason[128];
		regerror(error, &pattern.regex, reason, sizeof(reason));
		return hs_fail(
			err,
			"'%s' is not a regular expression: %s\n"
			"Write .* for any text, and a backslash before a literal ( [ { * or +.",
			text, reason);
	}
	hs_vector_push(patterns, pattern);
	return true;
}

void hs_filter_rules_search(struct hs_filter_rules *rules, const char *text)
{
	hs_auto_free char *regex = hs_alloc(2 * strlen(text) + 1, 1);
	char *next = regex, *alternative = regex;
	for (const char *at = text; *at; at++) {
		if (*at == '|') {
			if (next > alternative && at[strspn(at, "|")])
				*next++ = '|';
			alternative = next;
		} else if (strncmp(at, ".*", 2) == 0) {
			next = stpcpy(next, ".*");
			at++;
		} else if ((*at == '^' && next == alternative) ||
		           (*at == '$' && strchr("|", at[1]))) {
			*next++ = *at;
		} else {
			at += *at == '\\' && at[1];
			if (strchr("\\^$.|?*+()[{", *at))
				*next++ = '\\';
			*next++ = *at;
		}
	}
	struct hs_pattern pattern = { .text = text };
	if (regcomp(&pattern.regex, regex, REG_EXTENDED | REG_NOSUB | REG_ICASE) != 0)
		hs_out_of_memory();
	hs_vector_push(&rules->search, pattern);
}

static void free_patterns(hs_patterns *patterns)
{
	hs_vector_for_each(pattern, patterns)
		regfree(&pattern->regex);
	hs_vector_free(patterns);
}

void hs_filter_rules_free(struct hs_filter_rules *rules)
{
	free_patterns(&rules->focus);
	free_patterns(&rules->ignore);
	free_patterns(&rules->search);
	hs_suppressions_free(&rules->suppressions);
	hs_hash_map_free(&rules->lost_blocks);
}

void hs_filter_free(struct hs_filter *filter)
{
	hs_vector_free(&filter->matches_by_stack);
	hs_vector_free(&filter->matches_by_location);
	hs_vector_free(&filter->matches_by_frame);
	hs_vector_free(&filter->suppression_by_location);
	hs_vector_free(&filter->kept_by_thread);
}

static bool names_thread(const char *rule, const struct hs_thread *thread, uint32_t pid)
{
	hs_auto_free char *tid = hs_format("%u", thread->tid);
	return strcmp(rule, tid) == 0 || strcmp(rule, thread->name) == 0 ||
	       hs_glob_matches(rule, thread->name, 0) ||
	       (strcmp(rule, "main") == 0 && thread->tid == pid);
}

static bool names_process(const char *rule, const struct hs_member *member)
{
	hs_auto_free char *pid = hs_format("%u", member->record.pid);
	const char *program = member->record.executable.bytes;
	return strcmp(rule, pid) == 0 || strcmp(rule, program) == 0 ||
	       hs_glob_matches(rule, basename(program), 0) ||
	       strcmp(basename(rule), basename(member->path)) == 0;
}

const char *hs_filter_choose_threads(struct hs_filter *filter, const hs_thread_list *threads,
                                     const hs_members *members)
{
	const struct hs_filter_rules *rules = filter->rules;
	const char *unused = NULL;
	hs_auto_free bool *is_chosen = hs_alloc(members->count, sizeof(bool));
	hs_vector_for_each(rule, &rules->processes) {
		bool used = false;
		for (size_t i = 0; i < members->count; i++) {
			if (names_process(*rule, members->items[i]))
				used = is_chosen[i] = true;
		}
		unused = used ? unused : *rule;
	}

	hs_auto_free bool *is_used = hs_alloc(rules->thread_count, sizeof(bool));
	for (size_t index = 0; hs_filter_rules_choose_threads(rules) && index < threads->count;
	     index++) {
		const struct hs_thread *thread = &threads->items[index];
		bool is_named = !rules->thread_count;
		for (size_t i = 0; thread->serial + thread->tid && i < rules->thread_count; i++) {
			if (names_thread(rules->threads[i], thread,
			                 members->items[thread->member]->record.pid))
				is_named = is_used[i] = true;
		}
		*hs_vector_at_grown(&filter->kept_by_thread, index) =
			is_named && (!rules->processes.count || is_chosen[thread->member]);
	}
	for (size_t i = 0; i < rules->thread_count; i++)
		unused = is_used[i] ? unused : rules->threads[i];
	return unused;
}

bool hs_filter_keeps_thread(const struct hs_filter *filter, uint32_t thread)
{
	return !hs_filter_rules_choose_threads(filter->rules) ||
	       (thread < filter->kept_by_thread.count && filter->kept_by_thread.items[thread]);
}

static bool matches_text(const struct hs_pattern *pattern, const char *text)
{
	return text && hs_regex_matches(&pattern->regex, text);
}

static bool matches_path(const struct hs_pattern *pattern, const char *path)
{
	return path && matches_text(pattern, pattern->sees_folders ? path : basename(path));
}

static bool matches_frame(struct hs_stacks *stacks, const hs_patterns *patterns,
                          const struct hs_frame *frame)
{
	hs_vector_for_each(pattern, patterns) {
		if (matches_text(pattern, frame->function) ||
		    matches_text(pattern, hs_frame_short_name(stacks, frame)) ||
		    matches_path(pattern, frame->file) || matches_path(pattern, frame->module))
			return true;
	}
	return false;
}

static uint8_t location_matches(struct hs_filter *filter, uint32_t location)
{
	uint8_t *matches = hs_vector_at_grown(&filter->matches_by_location, location);
	if (*matches)
		return *matches;

	*matches = MATCH_KNOWN;
	for (size_t i = 0; i < hs_location_frames(filter->stacks, location).count; i++) {
		struct hs_frame frame = hs_location_frame(filter->stacks, location, i);
		if (matches_frame(filter->stacks, &filter->rules->focus, &frame))
			*matches |= MATCH_FOCUS;
		if (matches_frame(filter->stacks, &filter->rules->ignore, &frame))
			*matches |= MATCH_IGNORE;
	}
	return *matches;
}

static bool frame_is_found(struct hs_filter *filter, struct hs_frame_cursor at)
{
	struct hs_stacks *stacks = filter->stacks;
	uint8_t *matches = hs_vector_at_grown(&filter->matches_by_frame, hs_frame_id(stacks, at));
	if (!*matches) {
		const struct hs_pattern *pattern = filter->rules->search.items;
		const struct hs_frame frame = hs_frame_at(stacks, at);
		hs_auto_free char *name = hs_frame_name(
			&(struct hs_stack_style){ stacks, .full_names = stacks->groups_full_names },
			&frame);
		const bool is_found = matches_text(pattern, name) ||
		                      matches_path(pattern, frame.file ? frame.file : frame.module);
		*matches = MATCH_KNOWN | (is_found ? MATCH_SEARCH : 0);
	}
	return *matches & MATCH_SEARCH;
}

static bool stack_is_found(struct hs_filter *filter, uint32_t stack)
{
	struct hs_frame_cursor at = hs_frames_of(filter->stacks, stack), shown;
	while (hs_frame_next_shown(filter->stacks, &at, &shown)) {
		if (frame_is_found(filter, shown))
			return true;
	}
	return false;
}

bool hs_filter_keeps_stack(struct hs_filter *filter, uint32_t stack)
{
	if (!hs_filter_rules_choose_stacks(filter->rules))
		return true;

	const struct hs_stacks *stacks = filter->stacks;
	uint8_t *matches = hs_vector_at_grown(&filter->matches_by_stack, stack);
	if (!*matches) {
		const struct hs_filter_rules *rules = filter->rules;
		*matches =
			MATCH_KNOWN |
			(!rules->search.count || stack_is_found(filter, stack) ? MATCH_SEARCH : 0);
		for (; (rules->focus.count || rules->ignore.count) && !hs_stack_is_root(stack);
		     stack = hs_stack_parent(stacks, stack))
			*matches |= location_matches(filter, hs_stack_location(stacks, stack));
	}
	return !(*matches & MATCH_IGNORE) && *matches & MATCH_SEARCH &&
	       (*matches & MATCH_FOCUS || !filter->rules->focus.count);
}

const struct hs_suppression *hs_filter_suppression(struct hs_filter *filter, uint32_t stack)
{
	return hs_suppression_find(&filter->rules->suppressions, &filter->suppression_by_location,
	                           filter->stacks, stack, HS_ALL_LEAK_KINDS);
}

static bool matches_symbol(const char *name, const void *pattern)
{
	hs_auto_free char *short_name = hs_short_name(name);
	return matches_text(pattern, name) || matches_text(pattern, short_name);
}

static bool is_known(struct hs_stacks *stacks, struct hs_pattern *pattern,
                     const struct hs_replay *replay)
{
	for (uint32_t location = 0; location < hs_location_count(stacks); location++) {
		for (size_t i = 0; i < hs_location_frames(stacks, location).count; i++) {
			const struct hs_frame frame = hs_location_frame(stacks, location, i);
			if (matches_frame(stacks, &(hs_patterns){ pattern, 1, 1 }, &frame))
				return true;
		}
	}
	hs_vector_for_each(module, &replay->modules.files) {
		if ((*module)->role != HS_MODULE_TRACER &&
		    (matches_path(pattern, (*module)->path) ||
		     hs_symbol_module_has_function((*module)->symbols, matches_symbol, pattern)))
			return true;
	}
	return false;
}

void hs_filter_try_patterns(struct hs_filter *filter, const struct hs_replay *replay)
{
	hs_vector_for_each(pattern, &filter->rules->focus)
		pattern->is_known = pattern->is_known || is_known(filter->stacks, pattern, replay);
	hs_vector_for_each(pattern, &filter->rules->ignore)
		pattern->is_known = pattern->is_known || is_known(filter->stacks, pattern, replay);
}
