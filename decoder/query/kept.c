#include "decoder/query/kept.h"

#include <inttypes.h>

#include "decoder/base/units.h"
#include "decoder/replay/past.h"

/* A mark that is named by its number is gone too if the first of that name is. */
static bool is_mark_gone(const struct hs_past *past, const char *sought)
{
	hs_vector_for_each(mark, &past->marks) {
		const size_t length = strlen(*mark);
		if (strncmp(*mark, sought, length) == 0 && strchr("#", sought[length]))
			return true;
	}
	return false;
}

static bool is_gone(const struct hs_replay *replay, const struct hs_sought_moment *sought)
{
	if (sought->moment.kind == HS_MOMENT_MARK && replay->past &&
	    is_mark_gone(replay->past, sought->moment.mark))
		return true;
	/* A merged replay does not know which marks are gone, and so cannot count them. */
	if (sought->moment.kind == HS_MOMENT_MARK && !replay->past &&
	    strchr(sought->moment.mark, '#'))
		return true;
	if (sought->moment.kind == HS_MOMENT_EVENT &&
	    sought->moment.event < replay->dropped.last.event)
		return true;
	return sought->moment.kind != HS_MOMENT_NONE &&
	       (sought->instant.event < replay->dropped.last.event ||
	        sought->instant.time_us < replay->dropped.last.time_us);
}

bool hs_range_is_kept(const struct hs_replay *replay, const struct hs_sought_moment range[2],
                      bool by_thread, struct hs_error *err)
{
	if (!replay->dropped.last.event)
		return true;
	const uint64_t first_ms = replay->dropped.last.time_us / 1000 + 1;
	const bool has_from =
		range[0].moment.kind != HS_MOMENT_NONE && range[0].moment.kind != HS_MOMENT_START;

	for (const struct hs_sought_moment *sought = range + !has_from; sought < range + 2;
	     sought++) {
		if (is_gone(replay, sought))
			return hs_fail_usage(err,
			                     "'%s' no longer has the events around %s\n"
			                     "--keep has summed up those before %" PRIu64
			                     ".%03" PRIu64 "s.\n"
			                     "Name a later moment, or none: totals and the peak "
			                     "cover the whole run.",
			                     replay->path, sought->moment.text, first_ms / 1000,
			                     first_ms % 1000);
	}
	if (by_thread && !has_from)
		return hs_fail_usage(err,
		                     "'%s' has no totals by thread for the whole run\n"
		                     "--keep has summed up its first events by stack alone.\n"
		                     "For the rest, add --from %" PRIu64 ".%03" PRIu64 "s.",
		                     replay->path, first_ms / 1000, first_ms % 1000);
	return true;
}

char *hs_dropped_events_text(const struct hs_replay *replay, bool is_filtered)
{
	if (!replay || !replay->dropped.last.event)
		return NULL;
	if (replay->members.count)
		return hs_format(
			"Some traces had their first events, up to %s, summed up to save room. "
			"What is live, and the heap's totals by stack, cover the whole run. The "
			"peak, growth and "
			"all else know only the later events and the blocks that were live then. "
			"Each trace alone has its own peak and growth.",
			HS_DURATION(replay->dropped.last.time_us));
	return hs_format(
		"The first %s events, up to %s, were summed up to save room. %s Anything "
		"else, such as misuse, knows only the later events and the blocks that "
		"were live then.%s",
		HS_COUNT(replay->dropped.last.event), HS_DURATION(replay->dropped.last.time_us),
		is_filtered ? "Totals by stack and growth cover the whole run. Until then, "
			      "the peak of the chosen stacks is what they held at the "
			      "whole heap's."
			    : "Totals by stack, the peak, growth and the timeline cover the "
			      "whole run.",
		replay->dropped.has_misuse ? " Among the first events is an allocation that "
					     "failed, or a free that may have been wrong."
					   : "");
}
