#include "decoder/query/moment.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

bool hs_parse_duration(const char *text, uint64_t *time_us)
{
	static const struct {
		const char *name;
		double us;
	} units[] = {
		{ "", 1e6 },   { "us", 1 },     { "ms", 1e3 },   { "s", 1e6 },
		{ "m", 60e6 }, { "min", 60e6 }, { "h", 3600e6 }, { "d", 86400e6 },
	};

	char *unit;
	double number = strtod(text, &unit);
	if (unit == text || unit != text + strspn(text, "0123456789."))
		return false;
	unit += strspn(unit, " ");

	for (size_t i = 0; i < HS_COUNT_OF(units); i++) {
		if (strcasecmp(unit, units[i].name) == 0 && number * units[i].us < 0x1p63) {
			*time_us = (uint64_t)(number * units[i].us + 0.5);
			return true;
		}
	}
	return false;
}

static bool parse_number(const char *text, uint64_t *number)
{
	const size_t digits = strspn(text, "0123456789");
	*number = strtoull(text, NULL, 10);
	return digits && digits < 19 && !text[digits];
}

bool hs_moment_parse(const char *text, struct hs_moment *moment)
{
	*moment = (struct hs_moment){ .text = text };

	if (strcasecmp(text, "start") == 0) {
		moment->kind = HS_MOMENT_START;
	} else if (strcasecmp(text, "peak") == 0) {
		moment->kind = HS_MOMENT_PEAK;
	} else if (strcasecmp(text, "end") == 0) {
		moment->kind = HS_MOMENT_END;
	} else if (strncasecmp(text, "mark:", 5) == 0 && text[5]) {
		moment->kind = HS_MOMENT_MARK;
		moment->mark = text + 5;
	} else if (strncasecmp(text, "event:", 6) == 0) {
		if (parse_number(text + 6, &moment->event))
			moment->kind = HS_MOMENT_EVENT;
	} else if (hs_parse_duration(text, &moment->time_us)) {
		moment->kind = HS_MOMENT_TIME;
	}
	return moment->kind != HS_MOMENT_NONE;
}

enum {
	MOST_MARKS_LISTED = 12
};

struct search {
	struct hs_sought_moment *moments;
	size_t count;
	HS_VECTOR(char *) marks; /* The first few names, for the message. */
};

static bool is_found(const struct hs_sought_moment *sought)
{
	return sought->instant.event != UINT64_MAX;
}

static void count_namesake(struct hs_sought_moment *sought, const char *name, struct hs_instant now)
{
	const char *sign = strrchr(sought->moment.mark, '#');
	uint64_t number;
	if (sign && parse_number(sign + 1, &number) &&
	    strlen(name) == (size_t)(sign - sought->moment.mark) &&
	    strncmp(name, sought->moment.mark, strlen(name)) == 0 && ++sought->namesakes == number)
		sought->numbered = now;
}

static void on_mark(void *context, struct hs_replay *replay, const char *name)
{
	struct search *search = context;

	for (size_t i = 0; i < search->count; i++) {
		struct hs_sought_moment *sought = &search->moments[i];
		if (sought->moment.kind != HS_MOMENT_MARK || is_found(sought))
			continue;
		if (strcmp(sought->moment.mark, name) == 0)
			sought->instant = replay->now;
		count_namesake(sought, name, replay->now);
	}

	hs_vector_for_each(mark, &search->marks) {
		if (strcmp(*mark, name) == 0)
			return;
	}
	if (search->marks.count <= MOST_MARKS_LISTED)
		hs_vector_push(&search->marks, hs_strdup(name));
}

/* The earliest event and the earliest time that are still sought. */
static struct hs_instant next_stop(const struct search *search)
{
	struct hs_instant stop = HS_INSTANT_END;
	for (size_t i = 0; i < search->count; i++) {
		const struct hs_moment *moment = &search->moments[i].moment;
		if (moment->kind == HS_MOMENT_TIME && !is_found(&search->moments[i]))
			stop.time_us = HS_MIN(stop.time_us, moment->time_us);
		if (moment->kind == HS_MOMENT_EVENT && !is_found(&search->moments[i]))
			stop.event = HS_MIN(stop.event, moment->event);
	}
	return stop;
}

static void play(const struct search *search, struct hs_replay *replay)
{
	for (bool ended = false; !ended;) {
		const struct hs_instant stop = next_stop(search);
		ended = hs_replay_run_until(replay, stop);
		const bool is_at_event = replay->now.event >= stop.event;
		for (size_t i = 0; i < search->count; i++) {
			struct hs_sought_moment *sought = &search->moments[i];
			const struct hs_moment *moment = &sought->moment;
			const bool is_time = moment->kind == HS_MOMENT_TIME;
			if (is_found(sought) || (!is_time && moment->kind != HS_MOMENT_EVENT))
				continue;
			if (ended || (!is_time && replay->now.event >= moment->event))
				sought->instant = replay->now;
			else if (is_time && !is_at_event && moment->time_us == stop.time_us)
				sought->instant =
					(struct hs_instant){ replay->now.event, stop.time_us };
		}
	}
}

static bool fail_for_mark(const struct search *search, const char *path, const char *name,
                          struct hs_error *err)
{
	hs_auto_free char *list = hs_strdup("");
	for (size_t i = 0; i < search->marks.count; i++) {
		hs_auto_free char *before = list;
		list = i < MOST_MARKS_LISTED ? hs_format("%s%s'%.60s'", before, i ? ", " : "",
		                                         search->marks.items[i])
		                             : hs_format("%s and more", before);
	}
	if (search->marks.count)
		hs_fail(err, "Its marks are %s.", list);
	else
		hs_fail(err, "It has no marks. Set them with heapscribe_mark() or heapscribe ctl.");
	err->is_usage = true;
	return hs_fail_within(err, "'%s' has no mark '%s'", path, name);
}

bool hs_moments_find(struct hs_replay *replay, struct hs_sought_moment *moments, size_t count,
                     struct hs_error *err)
{
	struct search search = { .moments = moments, .count = count };
	for (size_t i = 0; i < count; i++) {
		if (moments[i].moment.kind != HS_MOMENT_NONE)
			moments[i].instant = HS_INSTANT_END;
	}
	hs_replay_listen(replay, (struct hs_listener){ .context = &search, .mark = on_mark });
	play(&search, replay);

	bool found_all = true;
	for (struct hs_sought_moment *sought = moments; sought < moments + count; sought++) {
		if (sought->moment.kind == HS_MOMENT_START)
			sought->instant = HS_INSTANT_START;
		else if (sought->moment.kind == HS_MOMENT_PEAK)
			sought->instant = replay->totals.heap.peak;
		else if (sought->moment.kind == HS_MOMENT_END)
			sought->instant = replay->now;
		else if (!is_found(sought) && sought->numbered.event)
			sought->instant = sought->numbered;
		else if (sought->moment.kind == HS_MOMENT_MARK && !is_found(sought))
			found_all = fail_for_mark(&search, replay->path, sought->moment.mark, err);
	}

	hs_vector_for_each(mark, &search.marks)
		free(*mark);
	hs_vector_free(&search.marks);
	return found_all;
}
