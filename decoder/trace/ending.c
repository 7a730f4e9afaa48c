#include "decoder/trace/ending.h"

#include <dirent.h>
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

static bool is_of_this_boot(const struct hs_process_record *process)
{
	char text[64];
	read_proc_file("/proc/sys/kernel/random/boot_id", text, sizeof(text));
	size_t size = strcspn(text, "\n");
	return size && process->boot_id.size >= size &&
	       memcmp(process->boot_id.bytes, text, size) == 0;
}

static bool has_run_since(uint32_t pid, uint64_t start_ticks)
{
	char text[1024];
	hs_auto_free char *path = hs_format("/proc/%u/stat", pid);
	read_proc_file(path, text, sizeof(text));
	char state = *stat_field(text, STATE_FIELD);
	if (!state || strtoull(stat_field(text, START_TICKS_FIELD), NULL, 10) != start_ticks)
		return false;
	/* A process whose main thread has left looks like a zombie while the others work on. */
	return !strchr("ZX", state) || strtoul(stat_field(text, THREADS_FIELD), NULL, 10) > 1;
}

bool hs_process_is_running(const struct hs_process_record *process)
{
	return is_of_this_boot(process) && has_run_since(process->pid, process->start_ticks);
}

/* What getpid() gives that process, or 0. */
static uint32_t innermost_pid(uint32_t pid)
{
	char text[8192];
	hs_auto_free char *path = hs_format("/proc/%u/status", pid);
	read_proc_file(path, text, sizeof(text));
	char *line = strstr(text, "\nNSpid:\t");
	if (!line)
		return 0;
	*strchrnul(line + 1, '\n') = '\0';
	return (uint32_t)strtoul(strrchr(line, '\t'), NULL, 10);
}

uint32_t hs_process_local_pid(const struct hs_process_record *process)
{
	if (!is_of_this_boot(process))
		return 0;
	if (has_run_since(process->pid, process->start_ticks))
		return process->pid;

	DIR *processes = opendir("/proc");
	if (!processes)
		return 0;
	uint32_t found = 0;
	for (const struct dirent *entry; !found && (entry = readdir(processes));) {
		uint32_t pid = (uint32_t)strtoul(entry->d_name, NULL, 10);
		if (pid && has_run_since(pid, process->start_ticks) &&
		    innermost_pid(pid) == process->pid)
			found = pid;
	}
	closedir(processes);
	return found;
}
