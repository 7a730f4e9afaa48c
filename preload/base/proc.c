#include "preload/base/proc.h"

#include <limits.h>
#include <string.h>

size_t hs_proc_read(const char *path, char *text, size_t capacity)
{
	long length = 0;
	int fd = hs_sys_open(path, O_RDONLY, 0);
	if (fd >= 0) {
		length = hs_syscall(SYS_read, fd, text, capacity - 1);
		hs_sys_close(fd);
	}
	length = HS_MAX(length, 0);
	text[length] = '\0';
	return (size_t)length;
}

uint64_t hs_proc_number(const char **text, unsigned base)
{
	uint64_t number = 0;
	for (*text += strspn(*text, " \t");; ++*text) {
		char c = **text;
		if (c >= '0' && c <= '9')
			number = number * base + (uint64_t)(c - '0');
		else if (base == 16 && c >= 'a' && c <= 'f')
			number = number * base + (uint64_t)(c - 'a' + 10);
		else
			return number;
	}
}

uint64_t hs_proc_stat_number(enum hs_stat_field field)
{
	char text[1024];
	hs_proc_read("/proc/self/stat", text, sizeof(text));

	/* Field 2 is the name, which may hold anything. */
	const char *at = strrchr(text, ')');
	for (unsigned passed = 2; at && passed < field; passed++)
		at = strchr(at + 1, ' ');
	return at ? hs_proc_number(&at, 10) : 0;
}

static bool visit_lines(int fd, bool (*visit)(char *line, void *context), void *context)
{
	char text[2 * PATH_MAX];
	size_t held = 0;
	long got;

	for (off_t offset = 0;
	     (got = hs_syscall(SYS_pread64, fd, text + held, sizeof(text) - held, offset)) > 0;
	     offset += got) {
		char *line = text;
		char *end = text + held + got;
		for (char *newline; (newline = memchr(line, '\n', (size_t)(end - line)));) {
			*newline = '\0';
			if (!visit(line, context))
				return true;
			line = newline + 1;
		}
		/* A line longer than the buffer loses its middle. */
		held = HS_MIN((size_t)(end - line), sizeof(text) * 3 / 4);
		memmove(text, line, held);
	}
	return got == 0;
}

static bool visit_and_close(int fd, bool (*visit)(char *line, void *context), void *context)
{
	if (fd < 0)
		return false;
	const bool is_read = visit_lines(fd, visit, context);
	hs_sys_close(fd);
	return is_read;
}

bool hs_proc_for_each_line(const char *path, bool (*visit)(char *line, void *context),
                           void *context)
{
	return visit_and_close(hs_sys_open(path, O_RDONLY, 0), visit, context);
}

static const char *next_column(const char *text)
{
	text += strcspn(text, " ");
	return text + strspn(text, " ");
}

struct hs_area hs_proc_parse_area(const char *line)
{
	struct hs_area area = { .range.start = hs_proc_number(&line, 16) };
	line += *line == '-';
	area.range.size = hs_proc_number(&line, 16) - area.range.start;

	line = next_column(line);
	memcpy(area.permissions, line, strnlen(line, sizeof(area.permissions)));

	/* Past the permissions, the offset and the device. */
	line = next_column(next_column(next_column(line)));
	area.inode = hs_proc_number(&line, 10);
	area.name = next_column(line);
	return area;
}

struct area_visitor {
	bool (*visit)(const struct hs_area *area, void *context);
	void *context;
};

static bool visit_area_line(char *line, void *context)
{
	const struct area_visitor *visitor = context;
	const struct hs_area area = hs_proc_parse_area(line);
	return visitor->visit(&area, visitor->context);
}

bool hs_proc_for_each_area(bool (*visit)(const struct hs_area *area, void *context), void *context)
{
	/* /proc/self/maps is empty once the main thread has called pthread_exit. */
	int fd = hs_sys_open("/proc/thread-self/maps", O_RDONLY, 0);
	if (fd < 0)
		fd = hs_sys_open("/proc/self/maps", O_RDONLY, 0);
	return visit_and_close(fd, visit_area_line, &(struct area_visitor){ visit, context });
}

void hs_proc_for_each_area_in(int fd, bool (*visit)(const struct hs_area *area, void *context),
                              void *context)
{
	visit_lines(fd, visit_area_line, &(struct area_visitor){ visit, context });
}
