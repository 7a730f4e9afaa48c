/*
 * As one tree, a large program's report would take gigabytes. So the outermost object and the array
 * of sites are walked here, and jansson parses one member or one site at a time.
 */
#include "decoder/profile/saved_report.h"

#include <errno.h>
#include <fcntl.h>

#include <math.h>
#include <sys/mman.h>
#include <sys/stat.h>

#define BOM "\xef\xbb\xbf"
#define SPACE " \t\r\n"

enum {
	PEEKED_BYTES = 4096
};

struct reader {
	const char *bytes;
	size_t size;
	size_t at;
	struct hs_saved_report *report;
	struct hs_filter *filter;
	bool has_sites;
	HS_VECTOR(struct hs_frame) frames; /* Of the site that is being read. */

	/* Of "compact_sites". */
	json_t *strings;
	HS_VECTOR(uint32_t) locations;
	HS_VECTOR(uint32_t) stacks;
};

bool hs_is_saved_report(const char *path)
{
	struct stat status;
	if (strcmp(path, "-") == 0 || stat(path, &status) != 0 || !S_ISREG(status.st_mode))
		return false;

	char start[PEEKED_BYTES] = { 0 };
	hs_auto_close int fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0 || read(fd, start, sizeof(start) - 1) < 0)
		return false;
	const char *text = start + (strncmp(start, BOM, strlen(BOM)) == 0 ? strlen(BOM) : 0);
	return text[strspn(text, SPACE)] == '{';
}

static void skip_space(struct reader *reader)
{
	while (reader->at < reader->size && memchr(SPACE, reader->bytes[reader->at], strlen(SPACE)))
		reader->at++;
}

static bool take(struct reader *reader, char sign)
{
	skip_space(reader);
	bool is_next = reader->at < reader->size && reader->bytes[reader->at] == sign;
	reader->at += is_next;
	return is_next;
}

static bool expect(struct reader *reader, char sign, struct hs_error *err)
{
	return take(reader, sign) ||
	       hs_fail(err, "A '%c' is missing at byte %zu.", sign, reader->at);
}

static json_t *take_value(struct reader *reader, struct hs_error *err)
{
	json_error_t problem;
	json_t *value =
		json_loadb(reader->bytes + reader->at, HS_MIN(reader->size - reader->at, INT32_MAX),
	                   JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK, &problem);
	reader->at += (size_t)HS_MAX(problem.position, 0);
	if (!value)
		hs_fail(err, "It is not JSON at byte %zu: %s.", reader->at, problem.text);
	return value;
}

static uint64_t count_in(const json_t *object, const char *key)
{
	json_int_t value = json_integer_value(json_object_get(object, key));
	return value > 0 ? (uint64_t)value : 0;
}

static double variance_in(const json_t *margins, const char *key)
{
	double deviation = (double)count_in(margins, key) / 1.96;
	return deviation * deviation;
}

static bool read_figures(const json_t *object, struct hs_figures *figures, struct hs_error *err)
{
	static const char *const needed[] = { "allocations", "allocated_bytes", "peak_bytes",
		                              "live_bytes", "live_blocks" };
	for (size_t i = 0; i < HS_COUNT_OF(needed); i++) {
		const json_t *value = json_object_get(object, needed[i]);
		if (!json_is_integer(value) || json_integer_value(value) < 0)
			return hs_fail(err, "Its totals or a site lack a count \"%s\".", needed[i]);
	}

	const json_t *margins = json_object_get(object, "margins");
	*figures = (struct hs_figures){
		.allocations = count_in(object, "allocations"),
		.allocated_bytes = count_in(object, "allocated_bytes"),
		.peak_bytes = count_in(object, "peak_bytes"),
		.live_bytes = count_in(object, "live_bytes"),
		.live_blocks = count_in(object, "live_blocks"),
		.temporary = count_in(object, "temporary"),
		.mapped_bytes = count_in(object, "mapped_bytes"),
		.lost_bytes = count_in(object, "lost_bytes"),
		.rss_bytes = count_in(object, "rss_bytes"),
		.variance = { variance_in(margins, "allocations"),
		              variance_in(margins, "allocated_bytes"),
		              variance_in(margins, "peak_bytes"),
		              variance_in(margins, "live_bytes"),
		              variance_in(margins, "live_blocks") },
	};
	return true;
}

static const char *text_in(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}

static struct hs_frame frame_in(const json_t *object)
{
	const char *offset = text_in(object, "offset");
	const struct hs_language_info *language = hs_language_named(text_in(object, "language"));
	return (struct hs_frame){
		.function = text_in(object, "function"),
		.file = text_in(object, "file"),
		.line = (uint32_t)count_in(object, "line"),
		.inlined = json_is_true(json_object_get(object, "inlined")),
		.module = language ? language->module : text_in(object, "module"),
		.offset = offset ? strtoull(offset, NULL, 16) : 0,
	};
}

static uint32_t read_stack(struct reader *reader, const json_t *site)
{
	const json_t *list = json_object_get(site, "stack");
	reader->frames.count = 0;
	for (size_t i = 0; i < json_array_size(list); i++)
		hs_vector_push(&reader->frames, frame_in(json_array_get(list, i)));

	const char *cut = text_in(site, "cut");
	uint32_t stack = !cut                        ? HS_STACK_WHOLE
	                 : strcmp(cut, "depth") == 0 ? HS_STACK_CUT_AT_DEPTH
	                                             : HS_STACK_CUT_UNWINDING;
	struct hs_stacks *stacks = reader->filter->stacks;
	const struct hs_frame *frames = reader->frames.items;
	for (size_t end = reader->frames.count, start; end; end = start) {
		for (start = end - 1; start && frames[start - 1].inlined;)
			start--;
		stack = hs_stack_child(stacks, stack,
		                       hs_location_of_frames(stacks, frames + start, end - start));
	}
	return stack;
}

static bool read_site(struct reader *reader, const json_t *object, struct hs_error *err)
{
	struct hs_site site = { .stack = read_stack(reader, object) };
	if (!read_figures(object, &site.figures, err))
		return false;
	const char *called = json_string_value(json_object_get(object, "allocated_with"));
	for (enum hs_function function = 0; called && function <= HS_FN_PTHREAD_CREATE;
	     function++) {
		if (strcmp(called, hs_function_name(function)) == 0)
			hs_stack_set_function(reader->report->profile.stacks, site.stack, function);
	}
	hs_vector_push(&reader->report->profile.sites, site);
	return true;
}

#define COUNTS(figures)                                                                          \
	{                                                                                        \
		&(figures)->allocations, &(figures)->allocated_bytes, &(figures)->temporary,     \
			&(figures)->peak_bytes, &(figures)->peak_blocks, &(figures)->live_bytes, \
			&(figures)->live_blocks, &(figures)->suppressed_bytes,                   \
			&(figures)->suppressed_blocks, &(figures)->mapped_bytes,                 \
			&(figures)->lost_bytes, &(figures)->rss_bytes                            \
	}
#define VARIANCES(figures)                                                                \
	{                                                                                 \
		&(figures)->variance.allocations, &(figures)->variance.allocated_bytes,   \
			&(figures)->variance.peak_bytes, &(figures)->variance.live_bytes, \
			&(figures)->variance.live_blocks                                  \
	}

void hs_compact_figures(const struct hs_figures *figures, uint64_t values[HS_COMPACT_FIGURES])
{
	const uint64_t *counts[] = COUNTS(figures);
	const double *variances[] = VARIANCES(figures);
	_Static_assert(HS_COUNT_OF(counts) + HS_COUNT_OF(variances) == HS_COMPACT_FIGURES, "");
	for (size_t i = 0; i < HS_COUNT_OF(counts); i++)
		*values++ = *counts[i];
	for (size_t i = 0; i < HS_COUNT_OF(variances); i++)
		*values++ = hs_margin(*variances[i]);
}

static uint64_t count_at(const json_t *array, size_t index)
{
	return (uint64_t)HS_MAX(json_integer_value(json_array_get(array, index)), 0);
}

static const char *string_at(const struct reader *reader, const json_t *array, size_t index)
{
	return json_string_value(json_array_get(reader->strings, count_at(array, index)));
}

static bool read_location(struct reader *reader, const json_t *array, struct hs_error *err)
{
	reader->frames.count = 0;
	for (size_t at = 2; at + 3 <= json_array_size(array); at += 3)
		hs_vector_push(&reader->frames,
		               { string_at(reader, array, at), string_at(reader, array, at + 1),
		                 (uint32_t)count_at(array, at + 2),
		                 at + 6 <= json_array_size(array), string_at(reader, array, 0),
		                 count_at(array, 1) });
	if (!reader->frames.count)
		return hs_fail(err, "A location before byte %zu has no frame.", reader->at);
	hs_vector_push(&reader->locations,
	               hs_location_of_frames(reader->filter->stacks, reader->frames.items,
	                                     reader->frames.count));
	return true;
}

static bool read_row(struct reader *reader, const json_t *array, struct hs_error *err)
{
	struct hs_stacks *stacks = reader->filter->stacks;
	const json_t *added = json_array_get(array, 1);
	if (!json_is_array(added) || count_at(array, 0) >= reader->stacks.count)
		return hs_fail(err, "A row before byte %zu names no stack.", reader->at);
	struct hs_site site = { .stack = reader->stacks.items[count_at(array, 0)] };
	for (size_t i = 0; i < json_array_size(added); i++) {
		if (count_at(added, i) >= reader->locations.count ||
		    hs_stack_depth(stacks, site.stack) > HS_MAX_DEPTH)
			return hs_fail(err, "A row before byte %zu has a bad stack.", reader->at);
		site.stack = hs_stack_child(stacks, site.stack,
		                            reader->locations.items[count_at(added, i)]);
		hs_vector_push(&reader->stacks, site.stack);
	}
	if (count_at(array, 2) < HS_FN_LIMIT)
		hs_stack_set_function(stacks, site.stack, (enum hs_function)count_at(array, 2));

	uint64_t *counts[] = COUNTS(&site.figures);
	double *variances[] = VARIANCES(&site.figures);
	size_t at = 3;
	for (size_t i = 0; i < HS_COUNT_OF(counts); i++)
		*counts[i] = count_at(array, at++);
	for (size_t i = 0; i < HS_COUNT_OF(variances); i++)
		*variances[i] = pow((double)count_at(array, at++) / 1.96, 2);
	site.figures.suppressed_bytes = site.figures.suppressed_blocks = 0;
	hs_vector_push(&reader->report->profile.sites, site);
	return true;
}

static bool read_array(struct reader *reader,
                       bool (*read_item)(struct reader *, const json_t *, struct hs_error *),
                       struct hs_error *err)
{
	if (!expect(reader, '[', err))
		return false;
	if (take(reader, ']'))
		return true;
	do {
		json_auto_t *item = take_value(reader, err);
		if (!item || !read_item(reader, item, err))
			return false;
	} while (take(reader, ','));
	return expect(reader, ']', err);
}

static bool read_object(struct reader *reader,
                        bool (*read_value)(struct reader *, const char *, struct hs_error *),
                        struct hs_error *err)
{
	if (!expect(reader, '{', err))
		return false;
	do {
		json_auto_t *key = take_value(reader, err);
		if (!key || !expect(reader, ':', err) ||
		    !read_value(reader, json_is_string(key) ? json_string_value(key) : "", err))
			return false;
	} while (take(reader, ','));
	return expect(reader, '}', err);
}

static bool read_compact_member(struct reader *reader, const char *name, struct hs_error *err)
{
	const bool is_locations = strcmp(name, "locations") == 0;
	if (is_locations && !reader->strings)
		return hs_fail(err, "Its \"strings\" must come before its \"locations\".");
	if (is_locations || strcmp(name, "rows") == 0)
		return read_array(reader, is_locations ? read_location : read_row, err);
	json_auto_t *value = take_value(reader, err);
	if (value && !reader->strings && strcmp(name, "strings") == 0)
		reader->strings = json_incref(value);
	return value;
}

static bool read_member(struct reader *reader, const char *name, struct hs_error *err)
{
	const bool is_compact = strcmp(name, "compact_sites") == 0;
	if (is_compact || strcmp(name, "sites") == 0) {
		reader->has_sites = true;
		for (uint32_t root = 0; root < HS_STACK_ROOTS; root++)
			*hs_vector_at_grown(&reader->stacks, root) = root;
		return is_compact ? read_object(reader, read_compact_member, err)
		                  : read_array(reader, read_site, err);
	}
	json_t *value = take_value(reader, err);
	return value && (json_object_set_new(reader->report->members, name, value) == 0 ||
	                 hs_fail(err, "A member's name is bad before byte %zu.", reader->at));
}

/* Unless the report was by what is mapped, and so has these among its sites. */
static void read_mappings(struct reader *reader, const json_t *mappings)
{
	static const char *const kinds[] = { "anonymous", "file" };
	for (size_t kind = 0; kind < HS_COUNT_OF(kinds); kind++) {
		const json_t *sites =
			json_object_get(json_object_get(mappings, kinds[kind]), "sites");
		for (size_t i = 0; i < json_array_size(sites); i++) {
			const json_t *site = json_array_get(sites, i);
			if (count_in(site, "peak_bytes"))
				hs_profile_add(&reader->report->profile, read_stack(reader, site),
				               (struct hs_figures){ .mapped_bytes = count_in(
									    site, "peak_bytes") });
		}
	}
}

static bool read_summary(struct reader *reader, struct hs_error *err)
{
	struct hs_profile *profile = &reader->report->profile;
	struct hs_figures *total = &profile->total;
	const json_t *members = reader->report->members;

	if (count_in(members, "schema") != 1 || !reader->has_sites)
		return hs_fail(err, "It lacks \"schema\": 1, or \"sites\".");
	if (!read_figures(json_object_get(members, "totals"), total, err))
		return false;
	const json_t *totals = json_object_get(members, "totals");
	const json_t *mappings = json_object_get(members, "mappings");
	if (!json_object_get(totals, "mapped_bytes"))
		read_mappings(reader, mappings);
	profile->lacks[HS_METRIC_MAPPED] = !json_is_object(mappings);
	profile->lacks[HS_METRIC_LOST] = !json_object_get(totals, "lost_bytes");
	profile->lacks[HS_METRIC_RSS] = !json_object_get(totals, "rss_bytes");

	const struct hs_figures listed = hs_site_list_finish(&profile->sites, reader->filter, true);
	total->live_bytes -= HS_MIN(total->live_bytes, listed.suppressed_bytes);
	total->live_blocks -= HS_MIN(total->live_blocks, listed.suppressed_blocks);
	profile->is_sampled = json_is_true(json_object_get(members, "sampled"));
	profile->lacks[HS_METRIC_TEMPORARY] = profile->is_sampled;
	reader->report->lacks_sites = listed.allocations < total->allocations;
	reader->report->is_partial = count_in(members, "from_us") ||
	                             count_in(members, "to_us") < count_in(members, "duration_us");
	return true;
}

static bool read_document(struct reader *reader, struct hs_error *err)
{
	if (reader->size >= strlen(BOM) && memcmp(reader->bytes, BOM, strlen(BOM)) == 0)
		reader->at = strlen(BOM);
	if (!read_object(reader, read_member, err))
		return false;
	skip_space(reader);
	if (reader->at < reader->size)
		return hs_fail(err, "More follows the first report, but a baseline is one. To save "
		                    "a whole run as one, give --merge.");
	return read_summary(reader, err);
}

bool hs_saved_report_read(struct hs_saved_report *report, const char *path,
                          struct hs_filter *filter, struct hs_error *err)
{
	*report = (struct hs_saved_report){ .profile = { .path = path, .stacks = filter->stacks },
		                            .members = json_object() };
	struct stat status;
	hs_auto_close int fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0 || fstat(fd, &status) != 0)
		return hs_fail(err, "cannot open '%s': %s", path, strerror(errno));
	size_t size = (size_t)status.st_size;
	void *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
	if (bytes == MAP_FAILED)
		return hs_fail(err, "cannot read '%s': %s", path, strerror(errno));

	struct reader reader = { bytes, size, .report = report, .filter = filter };
	bool is_read = read_document(&reader, err);
	hs_vector_free(&reader.frames);
	hs_vector_free(&reader.locations);
	hs_vector_free(&reader.stacks);
	json_decref(reader.strings);
	munmap(bytes, size);
	return is_read ||
	       hs_fail_within(err, "'%s' is not what 'heapscribe report --json' writes", path);
}

void hs_saved_report_free(struct hs_saved_report *report)
{
	hs_profile_free(&report->profile);
	json_decref(report->members);
}
