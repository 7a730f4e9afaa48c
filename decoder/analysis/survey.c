#include "decoder/analysis/survey.h"

enum {
	MOST_MARKS_LISTED = 12
};

struct survey {
	struct hs_moment_query *queries;
	size_t count;
	HS_VECTOR(char *) marks; /* The first few names, for the message. */
};

static bool is_found(const struct hs_moment_query *query)
{
	return query->instant.event != UINT64_MAX;
}

static void on_mark(void *context, struct hs_replay *replay, const char *name)
{
	struct survey *survey = context;

	for (size_t i = 0; i < survey->count; i++) {
		struct hs_moment_query *query = &survey->queries[i];
		if (query->moment.kind == HS_MOMENT_MARK && !is_found(query) &&
		    strcmp(query->moment.mark, name) == 0)
			query->instant = replay->now;
	}

	hs_vector_for_each(mark, &survey->marks) {
		if (strcmp(*mark, name) == 0)
			return;
	}
	if (survey->marks.count <= MOST_MARKS_LISTED)
		hs_vector_push(&survey->marks, hs_strdup(name));
}

static struct hs_moment_query *earliest_open_time(const struct survey *survey)
{
	struct hs_moment_query *earliest = NULL;

	for (size_t i = 0; i < survey->count; i++) {
		struct hs_moment_query *query = &survey->queries[i];
		if (query->moment.kind == HS_MOMENT_TIME && !is_found(query) &&
		    (!earliest || query->moment.time_us < earliest->moment.time_us))
			earliest = query;
	}
	return earliest;
}

static void play(const struct survey *survey, struct hs_replay *replay)
{
	for (struct hs_moment_query *query; (query = earliest_open_time(survey));) {
		bool ended = replay->ended || hs_replay_run_to_time(replay, query->moment.time_us);
		query->instant = replay->now;
		if (!ended)
			query->instant.time_us = query->moment.time_us;
	}
	if (!replay->ended)
		hs_replay_run(replay);
}

static bool fail_for_mark(const struct survey *survey, const char *path, const char *name,
                          struct hs_error *err)
{
	hs_auto_free char *list = hs_strdup("");
	for (size_t i = 0; i < survey->marks.count; i++) {
		hs_auto_free char *before = list;
		list = i < MOST_MARKS_LISTED ? hs_format("%s%s'%.60s'", before, i ? ", " : "",
		                                         survey->marks.items[i])
		                             : hs_format("%s and more", before);
	}
	if (survey->marks.count)
		hs_fail(err, "Its marks are %s.", list);
	else
		hs_fail(err, "It has no marks. Set them with heapscribe_mark() or heapscribe ctl.");
	return hs_fail_within(err, "'%s' has no mark '%s'", path, name);
}

bool hs_survey(struct hs_replay *replay, struct hs_moment_query *queries, size_t count,
               struct hs_error *err)
{
	struct survey survey = { .queries = queries, .count = count };
	for (size_t i = 0; i < count; i++) {
		if (queries[i].moment.kind != HS_MOMENT_NONE)
			queries[i].instant = HS_INSTANT_END;
	}
	hs_replay_listen(replay, &(struct hs_listener){ .context = &survey, .mark = on_mark });
	play(&survey, replay);

	bool found_all = true;
	for (struct hs_moment_query *query = queries; query < queries + count; query++) {
		if (query->moment.kind == HS_MOMENT_START)
			query->instant = HS_INSTANT_START;
		else if (query->moment.kind == HS_MOMENT_PEAK)
			query->instant = replay->totals.heap.peak;
		else if (query->moment.kind == HS_MOMENT_END)
			query->instant = replay->now;
		else if (query->moment.kind == HS_MOMENT_MARK && !is_found(query))
			found_all = fail_for_mark(&survey, replay->path, query->moment.mark, err);
	}

	hs_vector_for_each(mark, &survey.marks)
		free(*mark);
	hs_vector_free(&survey.marks);
	return found_all;
}
