#include "preload/start/start.h"

#include <sys/utsname.h>

#include "preload/base/glibc_threads.h"
#include "preload/base/libc.h"
#include "preload/base/lock.h"
#include "preload/base/log.h"
#include "preload/base/proc.h"
#include "preload/hooks/deepbind.h"
#include "preload/hooks/native.h"
#include "preload/hooks/new.h"
#include "preload/hooks/signals.h"
#include "preload/hooks/threads.h"
#include "preload/hooks/unwind_tables.h"
#include "preload/modules/loader.h"
#include "preload/modules/next.h"
#include "preload/modules/tree_cache.h"
#include "preload/patch/patches.h"
#include "preload/process/attachment.h"
#include "preload/process/ending.h"
#include "preload/process/environment.h"
#include "preload/process/memory.h"
#include "preload/process/proc_files.h"
#include "preload/process/recorder.h"
#include "preload/process/residency.h"
#include "preload/process/sampled_set.h"
#include "preload/process/sandbox.h"
#include "preload/process/selection.h"
#include "preload/process/snapshots.h"
#include "preload/process/stale_pointers.h"
#include "preload/record/output.h"
#include "preload/record/trace.h"
#include "preload/stack/rule_table.h"
#include "preload/start/patching.h"

/* What a forked child's record will take over from this one. */
static struct hs_process_record record;
static char boot_id[40];

/* With no `sink`, to where HEAPSCRIBE_OUTPUT says. */
static bool open_trace(bool is_first_image, struct hs_sink *sink)
{
	const struct hs_environment *environment = &hs_environment;
	struct utsname system = { 0 };
	char directory[PATH_MAX];

	hs_syscall(SYS_uname, &system);
	if (hs_syscall(SYS_getcwd, directory, sizeof(directory)) < 0)
		directory[0] = '\0';
	record.trace_id = hs_random_seed();
	record.pid = (uint32_t)hs_process_pid;
	record.start_unix_ns = hs_clock_start();
	record.start_ticks = hs_proc_stat_number(HS_STAT_START_TICKS);
	record.host = hs_text_of(system.nodename);
	record.directory = hs_text_of(directory);

	const struct hs_output_options options = {
		.pattern = environment->settings.output,
		.directory = environment->first_directory,
		.program = environment->program,
		.host = system.nodename,
		.start_unix_seconds = record.start_unix_ns / 1000000000,
		.is_first_image = is_first_image,
	};
	sink = sink ? sink : hs_output_open(&options);
	if (!sink && errno == HS_EFORBIDDEN)
		hs_sandbox_give_up();
	bool is_open = sink && hs_trace_create(sink, &record, &environment->settings);
	if (is_open)
		hs_log_debug("tracing process %d to %s", hs_process_pid, hs_output_name());
	record.host = record.directory = hs_text_of(NULL);
	hs_attachment.status.pid = record.pid;
	hs_attachment.status.run_id = record.run_id;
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

/* The loader calls the same malloc as the program. */
static bool sees_malloc(void)
{
	return !hs_allocator.is_ahead || hs_patching.reaches_malloc;
}

static uint32_t blind_spots(bool replaces_new)
{
	return (!sees_malloc()           ? HS_BLIND_OWN_MALLOC
	        : hs_patching.is_partial ? HS_BLIND_SOME_ENTRIES
	                                 : 0) |
	       (replaces_new && !hs_patching.reaches_operators ? HS_BLIND_OWN_NEW : 0);
}

static void describe_image(bool replaces_new)
{
	const struct hs_environment *environment = &hs_environment;
	const char *allocator = hs_allocator.module->l_name;
	hs_proc_read("/proc/sys/kernel/random/boot_id", boot_id, sizeof(boot_id));

	record = (struct hs_process_record){
		.run_id = environment->run_id,
		.ppid = (uint32_t)hs_syscall(SYS_getppid),
		.boot_id = { boot_id, strcspn(boot_id, "\n") },
		.machine = HS_ELF_MACHINE,
		.page_bytes = (uint32_t)hs_auxiliary_value(AT_PAGESZ),
		.tracer_version = hs_text_of(HS_VERSION),
		.executable = hs_text_of(environment->executable),
		.arguments = environment->arguments,
		.allocator = hs_text_of(*allocator ? allocator : environment->executable),
		.blind_spots = blind_spots(replaces_new),
		.depth = environment->settings.depth,
		.sample_bytes = environment->settings.sample_bytes,
		.rounding_seed = environment->settings.has_seed ? environment->settings.seed
		                                                : environment->run_id,
		.records_mappings = environment->settings.mmap,
		.dense_stamps = true,
		.origin = HS_ORIGIN_EXEC,
		.is_attached = hs_process_is_attached(),
		.patched_entries = hs_patches_wanted(),
		.unpatched = hs_text_of(hs_patching.problem),
	};
}

static bool is_to_be_traced(void)
{
	const struct hs_environment *environment = &hs_environment;
	return (environment->settings.follow || environment->first_pid == hs_process_pid) &&
	       hs_environment_selects_program();
}

static bool can_be_traced(bool knows_loader)
{
	if (!knows_loader) {
		hs_log_warn("the records of this system's dynamic loader are not laid out as "
		            "expected. The program runs untraced.");
		return false;
	}
	if (!hs_sandbox_allows_recording()) {
		hs_log_warn("the seccomp filter that '%s' has inherited forbids system calls that "
		            "recording needs. It runs untraced.",
		            hs_environment.program);
		hs_sandbox_give_up();
		return false;
	}
	return true;
}

static void find_tree_cache(void)
{
	struct hs_environment *environment = &hs_environment;
	/* One that this process has made for an earlier image was closed by the exec. */
	if (environment->first_pid == hs_process_pid && environment->settings.follow &&
	    (!environment->tree_cache_fd || environment->tree_cache_pid == hs_process_pid)) {
		environment->tree_cache_fd = hs_tree_cache_create(environment->run_id);
		environment->tree_cache_pid = hs_process_pid;
	}
	hs_tree_cache_locate(environment->run_id, environment->tree_cache_pid,
	                     environment->tree_cache_fd);
}

/* We hear of a load before the loader has bound any reference to the module. */
static void follow_module(const struct hs_loaded_module *module, bool is_loaded)
{
	if (is_loaded) {
		hs_native_after_load(module->link_map);
		hs_operators_after_load(module->link_map);
		hs_threads_after_load(module->link_map);
		hs_deepbind_after_load();
		hs_unwind_tables_after_load(module->link_map);
	} else {
		hs_native_after_unload(hs_module_range(module));
		hs_operators_after_unload(hs_module_range(module));
		hs_threads_after_unload(hs_module_range(module));
		hs_unwind_tables_after_unload(hs_module_range(module));
	}
}

/* These two say whether the process is traced. */

static bool start_after_exec(void)
{
	hs_libc_find();
	hs_next_find();
	bool knows_loader = hs_loader_start();
	if (knows_loader)
		hs_allocator_find();
	hs_syscall(SYS_madvise, &hs_wiped_on_fork, sizeof(hs_wiped_on_fork), MADV_WIPEONFORK);

	/* With more privilege than whoever set the environment, do nothing that it asks for. */
	if (hs_auxiliary_value(AT_SECURE))
		return false;
	hs_environment_read();
	if (!is_to_be_traced() || !can_be_traced(knows_loader))
		return false;

	/* This is done already, unless the executable has kept early.c from it. */
	if (hs_environment.settings.patch && hs_is_single_threaded())
		hs_patch_unreached_allocators();
	if (*hs_patching.problem)
		hs_log_debug("not patched: %s", hs_patching.problem);

	/*
	 * The loader's allocations would reveal a new thread (process/call_site.c), but they go to
	 * the other malloc, so assume that there are threads.
	 */
	if (!sees_malloc())
		hs_expect_threads();
	hs_bounds_start();
	hs_modules_start(sees_malloc());
	hs_selection_start();
	hs_snapshot_start();
	hs_environment_copy_arguments();
	describe_image(hs_operators_start(true));
	if (!open_trace(hs_environment.is_first_image, NULL))
		return false;
	find_tree_cache();
	write_first_events();
	if (sees_malloc()) {
		hs_native_start();
		hs_unwind_tables_start();
		hs_modules_listen(follow_module);
	}
	return true;
}

static bool start_after_fork(void)
{
	static char parent_trace[PATH_MAX];
	bool was_open = hs_trace_is_open();

	hs_libc.snprintf(parent_trace, sizeof(parent_trace), "%s", hs_output_name());
	record.origin = HS_ORIGIN_FORK;
	record.ppid = record.pid;
	record.parent_trace = hs_text_of(parent_trace);
	record.parent_trace_id = record.trace_id;
	record.parent_stamp = hs_stamps.next;

	hs_lanes_forget(hs_recorders_after_fork());
	hs_trace_forget();
	hs_rule_table_after_fork();
	hs_selection_after_fork();
	hs_residency_after_fork();
	if (!was_open || !hs_environment.settings.follow || hs_attachment_is_dormant() ||
	    !open_trace(false, NULL))
		return false;
	write_first_events();
	return true;
}

/* No epoch of this trace is then one that a thread remembers from an earlier one. */
static void open_epoch(void)
{
	hs_wiped_on_fork.epoch += (uint64_t)hs_process_generation << 40;
}

static void forget_unloaded_patches(const struct hs_loaded_module *module, bool is_loaded)
{
	if (!is_loaded)
		hs_patches_withdraw(hs_module_range(module));
}

bool hs_start_after_attach(struct hs_sink *(*make_sink)(void), bool is_idle)
{
	hs_recorders_restart(hs_process_pid != hs_sys_getpid());
	hs_process_pid = hs_sys_getpid();
	hs_lanes_forget(!is_idle);
	hs_trace_forget();
	hs_rule_table_after_fork();
	hs_sampled_set_stop();
	hs_syscall(SYS_madvise, &hs_wiped_on_fork, sizeof(hs_wiped_on_fork), MADV_WIPEONFORK);

	/* The program may have started threads, and changed modules, unheard. */
	hs_expect_threads();
	hs_modules_start(true);
	hs_modules_doubt();
	hs_modules_listen(forget_unloaded_patches);
	hs_selection_start();
	hs_snapshot_start();
	describe_image(hs_operators_are_replaced());

	struct hs_sink *sink = make_sink ? make_sink() : NULL;
	if ((make_sink && !sink) || !open_trace(true, sink))
		return false;
	hs_process_generation++;
	hs_proc_files_keep();
	write_first_events();
	open_epoch();
	hs_process_is_untraced = false;
	return true;
}

/* An untraced process runs its own code. */
static void remove_patches(void *unused)
{
	(void)unused;
	hs_patches_restore();
	if (hs_process_is_attached())
		hs_attachment.status.state = HS_ATTACHMENT_IDLE;
}

static void start_once(void *unused)
{
	(void)unused;
	if (hs_wiped_on_fork.epoch || hs_process_is_untraced)
		return;

	hs_process_pid = hs_sys_getpid();
	bool is_after_exec = hs_process_generation++ == 0;
	if (is_after_exec ? start_after_exec() : start_after_fork()) {
		open_epoch();
		return;
	}

	if (is_after_exec) {
		hs_operators_start(false);
		/* With no block in that set, a free is passed on after one test. */
		hs_sampled_set_start();
	}
	remove_patches(NULL);
	hs_process_is_untraced = true;
	hs_wiped_on_fork.epoch = 0;
}

static void start(void *unused)
{
	hs_call_on_shared_stack(start_once, unused);
}

void hs_start_tracing(void)
{
	if (!hs_process_generation)
		hs_sandbox_inherit();
	hs_run_critical(NULL, start, NULL);
}

static void after_fork_in_parent(void)
{
	hs_residency_after_fork();
	hs_ending_after_fork();
}

static void after_fork_in_child(void)
{
	/* Where the kernel or an emulator does not wipe the page. */
	if (hs_process_is_vfork_child())
		memset(&hs_wiped_on_fork, 0, sizeof(hs_wiped_on_fork));
	/* The fork may have come in the midst of an attach or a detach. */
	if (!hs_process_ready() && hs_patches_wanted())
		hs_run_critical(NULL, remove_patches, NULL);
}

void hs_start_watching_forks(void)
{
	hs_libc.__register_atfork(NULL, after_fork_in_parent, after_fork_in_child, NULL);
}

static void hand_down(void *unused)
{
	(void)unused;
	hs_environment_hand_down();
	hs_sandbox_hand_down();
}

void hs_start_from_constructor(void)
{
	bool is_traced = hs_process_ready();
	hs_run_critical(NULL, hand_down, NULL);
	if (!is_traced)
		return;

	/*
	 * Outside a critical section, so that what libc allocates for its lists is recorded: the
	 * frees of those blocks will be.
	 */
	hs_start_watching_forks();
	hs_glibc_threads_start();
	hs_ending_start();
	hs_snapshot_install_users_signal();
	hs_stale_pointers_start();
	hs_signals_start();
}
