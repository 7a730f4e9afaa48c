#include "preload/process/start.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/utsname.h>

#include "preload/base/log.h"
#include "preload/base/pages.h"
#include "preload/base/proc.h"
#include "preload/modules/loader.h"
#include "preload/modules/tree_cache.h"
#include "preload/process/ending.h"
#include "preload/process/environment.h"
#include "preload/process/memory.h"
#include "preload/process/next.h"
#include "preload/process/operators.h"
#include "preload/process/recorder.h"
#include "preload/process/residency.h"
#include "preload/process/selection.h"
#include "preload/record/output.h"
#include "preload/record/trace.h"
#include "preload/snapshot/snapshot.h"
#include "preload/stack/rule_table.h"
#include "preload/stack/unwinder.h"

uint32_t hs_process_generation;
pid_t hs_process_pid;

/* What a forked child's record will take over from this one. */
static struct hs_process_record record;
static char boot_id[40];
static bool has_tried_unwinder;

static uint64_t read_start_ticks(void)
{
	char text[1024];
	hs_proc_read("/proc/self/stat", text, sizeof(text));

	/* Field 2 is the name, which may hold anything; field 22 is wanted. */
	const char *at = strrchr(text, ')');
	for (int field = 2; at && field < 22; field++)
		at = strchr(at + 1, ' ');
	return at ? hs_proc_number(&at, 10) : 0;
}

static bool open_trace(bool is_first_image)
{
	const struct hs_environment *environment = &hs_environment;
	struct utsname system = { 0 };
	char directory[PATH_MAX];

	syscall(SYS_uname, &system);
	if (syscall(SYS_getcwd, directory, sizeof(directory)) < 0)
		directory[0] = '\0';
	record.trace_id = hs_random_seed();
	record.pid = (uint32_t)hs_process_pid;
	record.start_unix_ns = hs_clock_start();
	record.start_ticks = read_start_ticks();
	record.host = hs_text_of(system.nodename);
	record.directory = hs_text_of(directory);

	struct hs_sink *sink = hs_output_open(&(struct hs_output_request){
		.pattern = environment->settings.output,
		.directory = environment->first_directory,
		.program = environment->program,
		.host = system.nodename,
		.start_unix_seconds = record.start_unix_ns / 1000000000,
		.is_first_image = is_first_image,
	});
	bool is_open = sink && hs_trace_open(sink, &record, environment->settings.max_size_bytes);
	if (is_open)
		hs_log_debug("tracing process %d to %s", hs_process_pid, hs_output_name());
	record.host = record.directory = hs_text_of(NULL);
	return is_open;
}

static void write_first_events(void)
{
	struct hs_recorder *recorder = hs_recorder_enter_at_start();
	if (!recorder)
		return;
	if (record.origin == HS_ORIGIN_FORK)
		hs_modules_announce(&recorder->lane);
	else
		hs_rule_table_scan_modules(&recorder->lane);
	hs_selection_announce(&recorder->lane);
	hs_memory_start(&recorder->lane);
	hs_recorder_leave(recorder);
}

static void describe_image(bool replaces_new)
{
	const struct hs_environment *environment = &hs_environment;
	hs_proc_read("/proc/sys/kernel/random/boot_id", boot_id, sizeof(boot_id));

	record = (struct hs_process_record){
		.run_id = environment->run_id,
		.ppid = (uint32_t)getppid(),
		.boot_id = { boot_id, strcspn(boot_id, "\n") },
		.machine = HS_ELF_MACHINE,
		.page_bytes = (uint32_t)getauxval(AT_PAGESZ),
		.tracer_version = hs_text_of(HS_VERSION),
		.executable = hs_text_of(environment->executable),
		.arguments = environment->arguments,
		.allocator = hs_text_of(*hs_allocator.path ? hs_allocator.path
		                                           : environment->executable),
		.blind_spots =
			(hs_allocator.is_ahead ? HS_BLIND_OWN_MALLOC : 0) |
			(replaces_new ? HS_BLIND_OWN_NEW : 0) |
			(has_tried_unwinder && !hs_unwinder_is_loaded() ? HS_BLIND_NO_UNWINDER : 0),
		.depth = environment->settings.depth,
		.sample_bytes = environment->settings.sample_bytes,
		.rounding_seed = environment->settings.has_seed ? environment->settings.seed
		                                                : environment->run_id,
		.records_mappings = environment->settings.mmap,
		.dense_stamps = true,
		.origin = HS_ORIGIN_EXEC,
	};
}

/* dlopen is not safe before libc has started, nor from inside another dlopen. */
static void load_unwinder_if_safe(void)
{
	if (has_tried_unwinder || !environ || hs_loader_is_busy() || !hs_pages_can_spare(HS_MIB))
		return;
	has_tried_unwinder = true;
	hs_unwinder_load();
}

static bool is_to_be_traced(void)
{
	const struct hs_environment *environment = &hs_environment;
	return (environment->settings.follow || environment->first_pid == hs_process_pid) &&
	       hs_environment_selects_program();
}

static void find_tree_cache(void)
{
	struct hs_environment *environment = &hs_environment;
	if (environment->first_pid == hs_process_pid && environment->settings.follow)
		environment->tree_cache_fd = hs_tree_cache_create(environment->run_id);
	hs_tree_cache_locate(environment->run_id, environment->first_pid,
	                     environment->tree_cache_fd);
}

static void start_after_exec(void)
{
	hs_fresh_start();
	hs_bounds_start();
	hs_next_resolve();
	bool replaces_new = hs_operators_resolve();
	hs_loader_start();

	/* With more privilege than whoever set the environment, do nothing that it asks for. */
	if (!getauxval(AT_SECURE)) {
		hs_environment_read();
		find_tree_cache();
		if (is_to_be_traced()) {
			load_unwinder_if_safe();
			hs_selection_start();
			describe_image(replaces_new);
			if (open_trace(hs_environment.is_first_image))
				write_first_events();
		}
	}
	/* A failed lookup must not be what the program's first dlerror() tells it. */
	dlerror();
}

static void start_after_fork(void *unused)
{
	(void)unused;
	static char parent_trace[PATH_MAX];
	bool was_open = hs_trace_is_open();

	snprintf(parent_trace, sizeof(parent_trace), "%s", hs_output_name());
	record.origin = HS_ORIGIN_FORK;
	record.ppid = record.pid;
	record.parent_trace = hs_text_of(parent_trace);
	record.parent_trace_id = record.trace_id;
	record.parent_stamp = hs_stamps.next;

	hs_lanes_forget(hs_recorders_after_fork());
	hs_trace_forget();
	hs_unwinder_after_fork();
	hs_selection_after_fork();
	hs_residency_after_fork();
	if (was_open && hs_environment.settings.follow && open_trace(false))
		write_first_events();
}

static void start(void *unused)
{
	static struct hs_side_stack stack_after_fork;

	hs_lock(HS_LOCK_START);
	if (!hs_fresh.epoch) {
		hs_process_pid = hs_sys_getpid();
		if (hs_process_generation++ == 0)
			start_after_exec();
		else
			hs_call_on_stack(unused, start_after_fork, &stack_after_fork + 1);
		/* No epoch of this process is then one that a thread remembers from its parent. */
		hs_fresh.epoch += (uint64_t)hs_process_generation << 40;
	}
	hs_unlock(HS_LOCK_START);
}

HS_COLD void hs_process_start(void)
{
	hs_aside(NULL, start, NULL);
}

static void after_fork_in_parent(void)
{
	hs_fork_gate_open();
	hs_residency_after_fork();
	hs_ending_after_fork();
}

static void after_fork_in_child(void)
{
	/* Where the kernel or an emulator does not wipe the page. */
	if (hs_process_is_vfork_child())
		memset(&hs_fresh, 0, sizeof(hs_fresh));
	hs_fork_gate_open();
	hs_process_ready();
}

/* What takes libc's locks, and so cannot be done from a hook that libc may have called. */
static void finish_start(void *unused)
{
	(void)unused;
	hs_environment_hand_down();
	if (!hs_trace_is_open())
		return;

	if (!has_tried_unwinder) {
		load_unwinder_if_safe();
		dlerror();
		hs_epoch_raise();
	}
	pthread_atfork(hs_fork_gate_close, after_fork_in_parent, after_fork_in_child);
	hs_ending_start();
	hs_snapshot_start();
}

__attribute__((constructor)) static void construct(void)
{
	if (hs_process_ready())
		hs_aside(NULL, finish_start, NULL);
}
