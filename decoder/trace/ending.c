#include "decoder/trace/ending.h"

#include <fcntl.h>
#include <string.h>

#include "decoder/base/memory.h"

enum {
	STATE_FIELD = 3,
	THREADS_FIELD = 20,
	START_TICKS_FIELD = 22,
};

/* Gives the empty string if the file cannot be read. */
static void read_proc_file(const char *path, char *text, size_t capacity)
{
	hs_auto_close int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t size = fd < 0 ? 0 : read(fd, text, capacity - 1);
	text[HS_MAX(size, 0)] = '\0';
}

/* Field 2, the name, may hold spaces and parentheses itself. */
static const char *stat_field(const char *stat, int number)
{
	const char *field = strrchr(stat, ')');
	for (int at = 2; field && at < number; at++)
		field = strchr(field + 1, ' ');
	return field ? field + 1 : "";
}

bool hs_process_is_running(const struct hs_process_record *process)
{
	char text[1024];
	read_proc_file("/proc/sys/kernel/random/boot_id", text, sizeof(text));
	size_t size = strcspn(text, "\n");
	if (size == 0 || process->boot_id.size < size ||
	    memcmp(process->boot_id.bytes, text, size) != 0)
		return false;

	hs_auto_free char *path = hs_format("/proc/%u/stat", process->pid);
	read_proc_file(path, text, sizeof(text));
	char state = *stat_field(text, STATE_FIELD);
	if (!state ||
	    strtoull(stat_field(text, START_TICKS_FIELD), NULL, 10) != process->start_ticks)
		return false;
	/* A process whose main thread has left looks like a zombie while the others work on. */
	return !strchr("ZX", state) || strtoul(stat_field(text, THREADS_FIELD), NULL, 10) > 1;
}
