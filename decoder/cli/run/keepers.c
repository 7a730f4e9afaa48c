#include "decoder/cli/run/keepers.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "decoder/base/clock.h"
#include "decoder/base/hash_map.h"
#include "decoder/cli/diagnostics.h"
#include "decoder/cli/run/destination.h"
#include "decoder/replay/keeper.h"
#include "decoder/trace/trace.h"

enum {
	/* The longest sleep lets a program that records this much in a microsecond fill an eighth.
	 */
	FASTEST_BYTES_PER_US = 100,
	LEAST_SLEEP_US = 1000,
	MOST_SLEEP_US = 100000,
	/* A search of a large folder takes at most this part of the time. */
	SEARCH_TIME_DIVISOR = 20,
	/* After an exec, the next program has this long to open its trace. */
	EXEC_PATIENCE_US = 2000000,
	/* A file that is no trace of ours this long after its last change will not become one. */
	SETTLE_SECONDS = 3,
};

struct kept_trace {
	struct hs_keeper *keeper;
	struct hs_trace *trace; /* For its process. */
	uint64_t last_active_us;
	bool is_running;
};

struct service {
	const struct hs_settings *settings;
	uint64_t run_id;
	int socket; /* To the command; -1 once that needs no more. */
	HS_VECTOR(struct kept_trace) traces;
	struct hs_hash_map known_files;
	uint64_t next_search_us;
	bool is_saving_inheritances;
};

static void search(struct service *service);

static void will_drop(void *context)
{
	struct service *service = context;
	if (service->is_saving_inheritances)
		return;
	service->is_saving_inheritances = true;
	search(service);
	hs_vector_for_each(kept, &service->traces) {
		if (hs_trace_process(kept->trace)->origin == HS_ORIGIN_FORK && kept->is_running &&
		    !hs_keeper_has_heard_end(kept->keeper))
			hs_keeper_save_inheritance(kept->keeper);
	}
	service->is_saving_inheritances = false;
}

static struct hs_warner warner_of(const struct service *service)
{
	return service->settings->log == HS_LOG_QUIET ? (struct hs_warner){ 0 } : hs_stderr_warner;
}

/* Says whether the file needs no other look. */
static bool take_up(struct service *service, const char *path, const struct stat *file)
{
	const bool has_settled = time(NULL) - file->st_ctime > SETTLE_SECONDS;
	struct hs_error err;
	hs_auto_trace struct hs_trace *trace =
		hs_trace_open(path, (struct hs_open_options){ .regular_only = true }, &err);
	if (!trace)
		return has_settled;
	if (hs_trace_process(trace)->run_id != service->run_id || hs_trace_packing(trace)->flags)
		return true;

	const struct hs_keeper_options options = { warner_of(service), will_drop, service };
	bool is_bounded;
	struct hs_keeper *keeper = hs_keeper_open(trace, options, &is_bounded, &err);
	if (keeper) {
		hs_vector_push(&service->traces,
		               { keeper, trace, hs_clock_us(CLOCK_MONOTONIC), true });
		trace = NULL;
	} else if (is_bounded) {
		hs_warn(&options.warner, "--keep cannot bound a trace\n%s", err.message);
	}
	return keeper || is_bounded || has_settled;
}

/* The set of known files is made anew each time, so that it forgets the deleted ones. */
static void search(struct service *service)
{
	const uint64_t start_us = hs_clock_us(CLOCK_MONOTONIC);
	hs_auto_paths hs_path_list paths = hs_destination_paths(service->settings->output);
	struct hs_hash_map known_files = { 0 };
	hs_vector_for_each(path, &paths) {
		struct stat file;
		if (lstat(*path, &file) != 0 || !S_ISREG(file.st_mode))
			continue;
		uint64_t key = hs_mix(hs_hash_bytes(*path, strlen(*path))) + file.st_ino;
		if (hs_hash_map_find(&service->known_files, key) || take_up(service, *path, &file))
			hs_hash_map_put(&known_files, key, NULL);
	}
	hs_hash_map_free(&service->known_files);
	service->known_files = known_files;
	const uint64_t end_us = hs_clock_us(CLOCK_MONOTONIC);
	service->next_search_us = end_us + (end_us - start_us) * SEARCH_TIME_DIVISOR;
}

static void look_at_processes(struct service *service)
{
	hs_vector_for_each(kept, &service->traces)
		kept->is_running =
			kept->is_running && hs_process_local_pid(hs_trace_process(kept->trace));
}

/*
 * Gives each trace a turn, and lets go of those that are over. Returns how many had work, and
 * counts in `*ending` those among them whose process has ended.
 */
static size_t work(struct service *service, size_t *ending)
{
	size_t busy = 0;
	/* A turn may add traces. */
	for (size_t i = 0; i < service->traces.count; i++) {
		bool has_worked = hs_keeper_work(service->traces.items[i].keeper);
		struct kept_trace *kept = &service->traces.items[i];
		const uint64_t now_us = hs_clock_us(CLOCK_MONOTONIC);
		busy += has_worked;
		*ending += has_worked && !kept->is_running;
		if (has_worked || !hs_keeper_has_heard_end(kept->keeper))
			kept->last_active_us = now_us;
		if (has_worked ||
		    (kept->is_running && now_us - kept->last_active_us < EXEC_PATIENCE_US))
			continue;
		hs_keeper_close(kept->keeper, !kept->is_running);
		hs_trace_close(kept->trace);
		*kept = service->traces.items[--service->traces.count];
		i--;
	}
	return busy;
}

/* Says whether the command has asked to finish, or is gone. */
static bool sleep_unless_asked(const struct service *service, uint64_t time_us)
{
	return ppoll(&(struct pollfd){ .fd = service->socket, .events = POLLIN }, 1,
	             &(struct timespec){ .tv_nsec = (long)time_us * 1000 }, NULL) > 0;
}

/* Whoever reads the command's stderr must not have to wait for a daemon's end. */
static void let_command_go(struct service *service)
{
	dup2(STDIN_FILENO, STDERR_FILENO);
	send(service->socket, "", 1, MSG_NOSIGNAL);
	close(service->socket);
	service->socket = -1;
}

static void serve(struct service *service)
{
	const uint64_t longest_us = HS_MIN(service->settings->keep_bytes / 8 / FASTEST_BYTES_PER_US,
	                                   (uint64_t)MOST_SLEEP_US);
	uint64_t sleep_us = LEAST_SLEEP_US, next_look_us = 0;
	for (bool is_asked = false;;) {
		const uint64_t now_us = hs_clock_us(CLOCK_MONOTONIC);
		const bool may_end = service->socket < 0 && !service->traces.count;
		if (is_asked || may_end || now_us >= service->next_search_us)
			search(service);
		if (may_end && !service->traces.count)
			return;
		if (is_asked || now_us >= next_look_us) {
			look_at_processes(service);
			next_look_us = now_us + MOST_SLEEP_US;
		}

		size_t ending = 0;
		const bool is_busy = work(service, &ending) > 0;
		if (is_asked && !ending)
			let_command_go(service);
		sleep_us = is_busy ? 0 : HS_MIN(HS_MAX(2 * sleep_us, LEAST_SLEEP_US), longest_us);
		is_asked = sleep_unless_asked(service, sleep_us);
	}
}

/* It must hold open nothing that the program or its caller waits to see closed. */
static void close_inherited_descriptors(int socket)
{
	DIR *folder = opendir("/proc/self/fd");
	for (const struct dirent *entry; folder && (entry = readdir(folder));) {
		int fd = (int)strtol(entry->d_name, NULL, 10);
		if (fd > STDERR_FILENO && fd != socket && fd != dirfd(folder))
			close(fd);
	}
	if (folder)
		closedir(folder);
	int null = open("/dev/null", O_RDWR);
	dup2(null, STDIN_FILENO);
	dup2(null, STDOUT_FILENO);
	if (null > STDERR_FILENO)
		close(null);
}

/* A second fork leaves the command without a child that it would have to wait for. */
_Noreturn static void become_service(struct service service)
{
	pid_t pid = setsid() < 0 ? -1 : fork();
	if (pid != 0)
		_exit(pid < 0 ? errno : 0);

	prctl(PR_SET_NAME, "heapscribe-keep");
	/* A service manager sends this to every process, and the program may take long to end. */
	signal(SIGTERM, SIG_IGN);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	service.socket = fcntl(service.socket, F_DUPFD, STDERR_FILENO + 1);
	close_inherited_descriptors(service.socket);
	/* Each trace takes three descriptors, and a server may have hundreds of workers. */
	struct rlimit limit;
	if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
	serve(&service);
	_exit(0);
}

bool hs_keepers_start(struct hs_keepers *keepers, const struct hs_settings *settings,
                      uint64_t run_id, struct hs_error *err)
{
	keepers->socket = -1;
	if (!settings->keep_bytes)
		return true;
	if (hs_destination_is_stream(settings->output))
		return hs_fail_usage(err, "--keep uses a file over and over, so the trace must go "
		                          "to one\nGive another -o, or leave out --keep.");

	int ends[2], status = 0;
	fflush(NULL);
	pid_t pid = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0 ? fork() : -1;
	if (pid == 0)
		become_service((struct service){ settings, run_id, .socket = ends[1] });
	int error = pid < 0 ? errno : 0;
	if (pid > 0 && TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) == pid)
		error = WEXITSTATUS(status);
	if (error)
		return hs_fail(err, "cannot start a process for --keep: %s", strerror(error));
	close(ends[1]);
	keepers->socket = ends[0];
	return true;
}

void hs_keepers_finish(struct hs_keepers *keepers)
{
	if (keepers->socket < 0)
		return;
	char done;
	shutdown(keepers->socket, SHUT_WR);
	if (TEMP_FAILURE_RETRY(read(keepers->socket, &done, 1)) != 1)
		hs_print_warning("the process that applied --keep has been killed\n"
		                 "The traces have every event since then, and may be larger.");
	close(keepers->socket);
	keepers->socket = -1;
}
