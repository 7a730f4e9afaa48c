#include "decoder/symbols/perf_map.h"

#include <ctype.h>

#include "decoder/symbols/paths.h"

enum {
	LINE_MAX_BYTES = 4096,
	BOOT_ID_BYTES = 36,
};

static bool is_this_boot(const char *boot_id)
{
	char current[BOOT_ID_BYTES + 1] = "";
	hs_auto_fclose FILE *file = fopen("/proc/sys/kernel/random/boot_id", "re");
	return file && fgets(current, sizeof(current), file) &&
	       strncmp(current, boot_id, BOOT_ID_BYTES) == 0;
}

/* "START SIZE NAME", with the numbers in hex. Any other line is ignored. */
static void parse_line(struct hs_perf_map *map, const char *line, uint64_t end,
                       struct hs_string_pool *strings)
{
	char *after_start;
	char *after_size;
	uint64_t start = strtoull(line, &after_start, 16);
	uint64_t size = strtoull(after_start, &after_size, 16);
	if (after_size == after_start || !isblank((unsigned char)*after_size))
		return;
	const char *name = after_size + strspn(after_size, " \t");
	size_t length = strcspn(name, "\r\n");
	if (length == 0)
		return;
	hs_range_index_add(&map->names, start, start + size, map->lines.count);
	hs_vector_push(&map->lines, { hs_string_pool_add_bytes(strings, name, length), end });
}

static void parse(struct hs_perf_map *map, FILE *file, struct hs_string_pool *strings)
{
	char line[LINE_MAX_BYTES];
	uint64_t end = 0;
	for (bool starts_line = true; fgets(line, sizeof(line), file);
	     starts_line = strchr(line, '\n') != NULL) {
		end += strlen(line);
		if (starts_line)
			parse_line(map, line, end, strings);
	}
}

static void load_from(struct hs_perf_map *map, const char *directory,
                      const struct hs_perf_map_owner *owner, struct hs_string_pool *strings)
{
	hs_auto_free char *path = hs_format("%s/perf-%u.map", directory, owner->pid);
	struct stat status;
	hs_auto_fclose FILE *file = map->path ? NULL : hs_open_text_file(path, &status);
	if (!file)
		return;

	/*
	 * An older map is an earlier process's. File times lag the clock, and some lack fractions.
	 */
	if ((uint64_t)status.st_mtime + 1 < owner->start_unix_ns / 1000000000)
		return;
	map->path = hs_string_pool_add(strings, path);
	parse(map, file, strings);
}

struct hs_perf_map hs_perf_map_load(const struct hs_perf_map_owner *owner,
                                    const struct hs_symbol_options *options,
                                    struct hs_string_pool *strings)
{
	struct hs_perf_map map = { 0 };
	for (size_t i = 0; i < options->debug_dir_count; i++)
		load_from(&map, options->debug_dirs[i], owner, strings);
	if (options->sysroot) {
		hs_auto_free char *directory = hs_format("%s/tmp", options->sysroot);
		load_from(&map, directory, owner, strings);
	}
	if (is_this_boot(owner->boot_id))
		load_from(&map, "/tmp", owner, strings);
	return map;
}

const char *hs_perf_map_find(struct hs_perf_map *map, uint64_t address,
                             struct hs_perf_map_span span)
{
	const struct hs_perf_map_line *at_first = NULL;
	const char *later = NULL;
	for (const struct hs_range *range = NULL;
	     (range = hs_range_index_find(&map->names, address, range));) {
		const struct hs_perf_map_line *line = &map->lines.items[range->value];
		if (line->end <= span.first_bytes) {
			at_first = at_first && at_first > line ? at_first : line;
		} else if (line->end <= span.last_bytes) {
			if (later && later != line->name)
				return NULL;
			later = line->name;
		}
	}
	if (!at_first)
		return later;
	return !later || later == at_first->name ? at_first->name : NULL;
}

void hs_perf_map_free(struct hs_perf_map *map)
{
	hs_range_index_free(&map->names);
	hs_vector_free(&map->lines);
}
