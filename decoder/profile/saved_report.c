/*
 * As one tree, a large program's report would take gigabytes. So the outermost object and the array
 * of sites are walked here, and jansson parses one member or one site at a time.
 */
#include "decoder/profile/saved_report.h"

#include <errno.h>
#include <fcntl.h>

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
	return (struct hs_frame){
		.function = text_in(object, "function"),
		.file = text_in(object, "file"),
		.line = (uint32_t)count_in(object, "line"),
		.inlined = json_is_true(json_object_get(object, "inlined")),
		.module = text_in(object, "module"),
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

static bool read_sites(struct reader *reader, struct hs_error *err)
{
	reader->has_sites = true;
	if (!expect(reader, '[', err))
		return false;
	if (take(reader, ']'))
		return true;
	do {
		json_auto_t *site = take_value(reader, err);
		if (!site || !read_site(reader, site, err))
			return false;
	} while (take(reader, ','));
	return expect(reader, ']', err);
}

static bool read_member(struct reader *reader, struct hs_error *err)
{
	json_auto_t *key = take_value(reader, err);
	if (!key || !expect(reader, ':', err))
		return false;
	const char *name = json_is_string(key) ? json_string_value(key) : "";
	if (strcmp(name, "sites") == 0)
		return read_sites(reader, err);

	json_t *value = take_value(reader, err);
	return value && (json_object_set_new(reader->report->members, name, value) == 0 ||
	                 hs_fail(err, "A member's name is bad before byte %zu.", reader->at));
}

static bool read_summary(const struct reader *reader, struct hs_error *err)
{
	struct hs_profile *profile = &reader->report->profile;
	struct hs_figures *total = &profile->total;
	const json_t *members = reader->report->members;

	if (count_in(members, "schema") != 1 || !reader->has_sites)
		return hs_fail(err, "It lacks \"schema\": 1, or \"sites\".");
	if (!read_figures(json_object_get(members, "totals"), total, err))
		return false;
	const struct hs_figures listed = hs_site_list_finish(&profile->sites, reader->filter, true);
	total->live_bytes -= HS_MIN(total->live_bytes, listed.suppressed_bytes);
	total->live_blocks -= HS_MIN(total->live_blocks, listed.suppressed_blocks);
	profile->is_sampled = json_is_true(json_object_get(members, "sampled"));
	reader->report->lacks_sites = listed.allocations < total->allocations;
	reader->report->is_partial = count_in(members, "from_us") ||
	                             count_in(members, "to_us") < count_in(members, "duration_us");
	return true;
}

static bool read_document(struct reader *reader, struct hs_error *err)
{
	if (reader->size >= strlen(BOM) && memcmp(reader->bytes, BOM, strlen(BOM)) == 0)
		reader->at = strlen(BOM);
	if (!expect(reader, '{', err))
		return false;
	do {
		if (!read_member(reader, err))
			return false;
	} while (take(reader, ','));
	if (!expect(reader, '}', err))
		return false;

	skip_space(reader);
	if (reader->at < reader->size)
		return hs_fail(err,
		               "More follows the first report, but a baseline is of one process.");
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
	munmap(bytes, size);
	return is_read ||
	       hs_fail_within(err, "'%s' is not what 'heapscribe report --json' writes", path);
}

void hs_saved_report_free(struct hs_saved_report *report)
{
	hs_profile_free(&report->profile);
	json_decref(report->members);
}
