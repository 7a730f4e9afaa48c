#include "decoder/interpreters/python.h"

#include "decoder/base/match.h"

enum {
	INSTRUCTION_BYTES = 2
};

/* Lines wrap around, so that no table can overflow them. One that is not positive is none. */
static void add_range(hs_line_ranges *ranges, uint64_t end_bytes, uint32_t line)
{
	uint64_t end = (end_bytes + INSTRUCTION_BYTES - 1) / INSTRUCTION_BYTES;
	const struct hs_line_range range = { (uint32_t)HS_MIN(end, UINT32_MAX),
		                             line <= INT32_MAX ? line : 0 };
	if (ranges->count && ranges->items[ranges->count - 1].line == range.line)
		ranges->count--;
	hs_vector_push(ranges, range);
}

/* Pairs of steps, in bytes and in lines, to where the next line starts. */
static void read_3_9(const uint8_t *at, const uint8_t *end, uint32_t line, hs_line_ranges *ranges)
{
	for (uint64_t bytes = 0; end - at >= 2; at += 2) {
		bytes += at[0];
		add_range(ranges, bytes, line);
		line += (uint32_t)(int8_t)at[1];
	}
	add_range(ranges, UINT64_MAX / 2, line);
}

/* Pairs of a range's length in bytes and the step to its line. */
static void read_3_10(const uint8_t *at, const uint8_t *end, uint32_t line, hs_line_ranges *ranges)
{
	for (uint64_t bytes = 0; end - at >= 2; at += 2) {
		bool has_line = (int8_t)at[1] != INT8_MIN;
		bytes += at[0];
		line += has_line ? (uint32_t)(int8_t)at[1] : 0;
		add_range(ranges, bytes, has_line ? line : 0);
	}
}

/* Six bits to a byte, the lowest first, and the sign in the lowest bit of all. */
static uint32_t read_line_step(const uint8_t *at, const uint8_t *end)
{
	uint32_t value = 0;
	for (unsigned shift = 0; at < end && shift < 32; at++, shift += 6) {
		value |= (uint32_t)(*at & 0x3f) << shift;
		if (!(*at & 0x40))
			break;
	}
	return value & 1 ? -(value >> 1) : value >> 1;
}

/* Only an entry's first byte has the top bit. It holds a form and a number of instructions. */
static void read_3_11(const uint8_t *at, const uint8_t *end, uint32_t line, hs_line_ranges *ranges)
{
	enum {
		SAME_LINE = 10, /* The forms below this stay on the line too. */
		STEP_WITHOUT_COLUMNS = 13,
		NO_LINE = 15
	};

	for (uint64_t bytes = 0; at < end; at++) {
		if (!(*at & 0x80))
			continue;
		unsigned form = *at >> 3 & 0xf;
		bytes += (uint64_t)((*at & 7) + 1) * INSTRUCTION_BYTES;
		if (form > SAME_LINE && form < STEP_WITHOUT_COLUMNS)
			line += form - SAME_LINE;
		else if (form >= STEP_WITHOUT_COLUMNS && form != NO_LINE)
			line += read_line_step(at + 1, end);
		add_range(ranges, bytes, form == NO_LINE ? 0 : line);
	}
}

static void read_lines(uint32_t format, struct hs_text table, uint32_t first_line,
                       hs_line_ranges *ranges)
{
	const uint8_t *start = (const uint8_t *)table.bytes, *end = start + table.size;
	if (format == HS_LINES_CPYTHON_3_9)
		read_3_9(start, end, first_line, ranges);
	else if (format == HS_LINES_CPYTHON_3_10)
		read_3_10(start, end, first_line, ranges);
	else if (format == HS_LINES_CPYTHON_3_11)
		read_3_11(start, end, first_line, ranges);
}

static bool owns_module(const char *path)
{
	const char *name = basename(path);
	return strcmp(name, "python") == 0 || hs_glob_matches("python3*", name, 0) ||
	       hs_glob_matches("libpython3*", name, 0) || strstr(path, "/lib-dynload/");
}

static bool owns_function(const char *name)
{
	/* An extension's own PyInit_NAME is not the interpreter's. */
	name += *name == '_';
	return strncmp(name, "Py", 2) == 0 && strncmp(name, "PyInit_", strlen("PyInit_")) != 0 &&
	       (name[2] == '_' || (name[2] >= 'A' && name[2] <= 'Z'));
}

/* Python's tracebacks leave these out too. An import is then charged to its statement. */
static bool owns_file(const char *path)
{
	return strncmp(path, "<frozen importlib._", strlen("<frozen importlib._")) == 0;
}

/* Every package has an __init__.py, so that keeps its folder. */
static const char *short_path(const char *path)
{
	const char *name = basename(path);
	if (name == path || (strcmp(name, "__init__.py") != 0 && strcmp(name, "__main__.py") != 0))
		return name;
	const char *slash = memrchr(path, '/', (size_t)(name - 1 - path));
	return slash ? slash + 1 : path;
}

const struct hs_language_info hs_python = {
	.id = HS_LANGUAGE_PYTHON,
	.name = "python",
	.module = "[python]",
	.title = "Python",
	.versions = "the releases of CPython 3.9 to 3.14 that have the GIL",
	.pooled_objects =
		"Python keeps objects of up to 512 bytes in arenas of its own, which count as "
		"mappings and not as blocks. To see each object, record with "
		"'run --python objects', and without Python's -E or -I.",
	.read_lines = read_lines,
	.owns_module = owns_module,
	.owns_function = owns_function,
	.owns_file = owns_file,
	.short_path = short_path,
};
