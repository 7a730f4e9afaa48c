#include "preload/start/attach.h"

#include <stdarg.h>
#include <string.h>
#include <sys/socket.h>

#include "preload/base/descriptor.h"
#include "preload/base/glibc_threads.h"
#include "preload/base/lock.h"
#include "preload/base/log.h"
#include "preload/base/seccomp.h"
#include "preload/modules/loader.h"
#include "preload/modules/next.h"
#include "preload/patch/patches.h"
#include "preload/process/attachment.h"
#include "preload/process/environment.h"
#include "preload/process/memory.h"
#include "preload/process/recorder.h"
#include "preload/process/sandbox.h"
#include "preload/record/output.h"
#include "preload/record/sinks.h"
#include "preload/record/trace.h"
#include "preload/start/patching.h"
#include "preload/start/start.h"

enum {
	PAUSE_NS = 100 * 1000,
	/* An event that lasts through this many was left by a jump. */
	MAX_PAUSES = 5000,
};

static struct hs_attachment_status *const status = &hs_attachment.status;
static const struct hs_attachment_request *const request = &hs_attachment.request;

/* The program may close either between two steps, so each is known by its file too. */
static struct socket_end {
	int fd;
	struct hs_file_id id;
} socket_ends[2];

HS_PRINTF(1, 2) static void fail(const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	hs_libc.vsnprintf(status->problem, sizeof(status->problem), format, arguments);
	va_end(arguments);
}

static void close_socket(void)
{
	for (struct socket_end *end = socket_ends; end < socket_ends + 2; end++) {
		if (hs_file_id_matches(end->id, end->fd))
			hs_sys_close(end->fd);
		*end = (struct socket_end){ .fd = -1 };
	}
}

static void open_socket(void)
{
	int fds[2];
	if (hs_syscall(SYS_socketpair, AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0,
	               fds)) {
		fail("It cannot make a socket through which to receive the trace file: %s.",
		     hs_errno_text(errno));
		return;
	}
	for (int i = 0; i < 2; i++)
		socket_ends[i] = (struct socket_end){ fds[i], hs_file_id_of(fds[i]) };
	status->socket_fd = fds[1];
}

static int receive_descriptor(void)
{
	_Alignas(struct cmsghdr) char control[CMSG_LEN(sizeof(int))] = { 0 };
	char byte;
	struct msghdr message = { .msg_iov = &(struct iovec){ &byte, 1 },
		                  .msg_iovlen = 1,
		                  .msg_control = control,
		                  .msg_controllen = sizeof(control) };
	errno = EBADF;
	if (!hs_file_id_matches(socket_ends[0].id, socket_ends[0].fd) ||
	    hs_syscall(SYS_recvmsg, socket_ends[0].fd, &message, MSG_CMSG_CLOEXEC) <= 0)
		return -1;

	/* The kernel drops a descriptor for which the process has no room. */
	int fd = -1;
	errno = EMFILE;
	if (message.msg_controllen)
		memcpy(&fd, control + CMSG_LEN(0), sizeof(fd));
	return fd;
}

/* The process's own variables and arguments are not read: servers overwrite and free them. */
static void take_environment(void)
{
	struct hs_environment *environment = &hs_environment;
	environment->settings = hs_settings_default();
	for (const char *variable = request->variables; *variable;
	     variable += strlen(variable) + 1) {
		for (size_t i = 0; i < hs_setting_count; i++) {
			const char *value =
				hs_variable_value(variable, hs_setting_table[i].variable);
			if (value)
				hs_setting_table[i].parse(&environment->settings, value);
		}
	}
	hs_log_start(environment->settings.log);

	environment->arguments = (struct hs_text){ request->arguments, request->argument_bytes };
	memcpy(environment->program, request->program, sizeof(environment->program));
	memcpy(environment->executable, request->executable, sizeof(environment->executable));
	memcpy(environment->first_directory, request->directory,
	       sizeof(environment->first_directory));
	environment->run_id = request->run_id;
	environment->first_pid = hs_sys_getpid();
	environment->is_first_image = true;
}

static void prepare(void)
{
	close_socket();
	take_environment();
	if (!hs_loader_start()) {
		fail("The records of its dynamic loader are not laid out as expected.");
		return;
	}
	if (!hs_next.malloc)
		hs_next_find();
	hs_glibc_threads_start();
	hs_allocator_find_first();
	if (!hs_sandbox_allows_recording()) {
		fail("Its seccomp filter forbids system calls that recording needs.");
		return;
	}

	hs_prepare_all_patches(&request->in_executable);
	memcpy(status->unpatched, hs_patching.problem, sizeof(status->unpatched));
	if (!hs_patching.reaches_malloc)
		fail("Its allocator cannot be patched safely: %s.\nStart it with 'heapscribe run', "
		     "with the allocator as a shared library.",
		     *hs_patching.problem ? hs_patching.problem : "its entries were not found");
	else if (request->output != HS_OUTPUT_BY_PATH)
		open_socket();
}

static bool await_idle_threads(void)
{
	for (int pauses = 0; pauses < MAX_PAUSES && !hs_recorders_are_idle(); pauses++)
		hs_sys_pause(PAUSE_NS);
	return hs_recorders_are_idle();
}

static struct hs_sink *receive_sink(void)
{
	int fd = receive_descriptor();
	struct hs_sink *sink = fd < 0                                   ? NULL
	                       : request->output == HS_OUTPUT_SENT_FILE ? hs_file_sink(fd, "")
	                                                                : hs_stream_sink(fd);
	HS_KEEP_ERRNO;
	if (fd >= 0)
		hs_sys_close(fd);
	return sink;
}

static void begin(void)
{
	bool is_idle = hs_process_pid != hs_sys_getpid() || await_idle_threads();
	if (hs_start_after_attach(request->output == HS_OUTPUT_BY_PATH ? NULL : receive_sink,
	                          is_idle))
		status->state = HS_ATTACHMENT_RECORDING;
	else
		fail("It cannot write the trace: %s.\nName another place with -o PATH.",
		     hs_errno_text(errno));
	close_socket();
}

/* The file is let go of, but a thread that is late may still store to these pages. */
static void replace_with_blank_pages(struct hs_address_range range, void *unused)
{
	(void)unused;
	uint64_t start = hs_align_down(range.start, HS_PAGE_BYTES);
	hs_sys_mmap((void *)start, range.start + range.size - start, PROT_READ | PROT_WRITE,
	            MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
}

static void write_last_events(void)
{
	struct hs_recorder *recorder = hs_recorder_enter_at_start();
	if (!recorder)
		return;
	hs_memory_sample(&recorder->lane, HS_SAMPLE_DUE);
	hs_recorder_leave(recorder);
}

/* A new child may not have begun a trace yet. What it has open is then its parent's. */
static void end(void)
{
	bool has_own_trace = hs_wiped_on_fork.epoch && hs_process_pid == hs_sys_getpid();
	if (has_own_trace)
		write_last_events();
	hs_process_is_untraced = true;
	hs_wiped_on_fork.epoch = 0;
	if (has_own_trace)
		await_idle_threads();

	hs_lock(HS_LOCK_TRACE);
	const struct hs_control *control = hs_trace_control();
	if (has_own_trace && hs_trace_is_open()) {
		if (!hs_trace_is_mapped())
			hs_lanes_flush_locked();
		hs_trace_write_end_locked((struct hs_end_record){ .reason = HS_END_DETACHED });
	}
	hs_trace_close_locked();
	hs_kept_close_all();
	hs_unlock(HS_LOCK_TRACE);

	if (control)
		replace_with_blank_pages(
			(struct hs_address_range){ (uintptr_t)control, sizeof(*control) }, NULL);
	hs_lanes_for_each_buffer(replace_with_blank_pages, NULL);
	close_socket();
	hs_patches_withdraw((struct hs_address_range){ 0, UINT64_MAX });
	/* A scan of the modules that was under way has raised it again. */
	hs_wiped_on_fork.epoch = 0;
	status->state = HS_ATTACHMENT_IDLE;
}

static void take_step(void *argument)
{
	enum hs_attachment_step step = *(const enum hs_attachment_step *)argument;
	if (step == HS_ATTACHMENT_END)
		end();
	else if (status->state != HS_ATTACHMENT_IDLE)
		fail("It is being recorded already.");
	else if (step == HS_ATTACHMENT_PREPARE)
		prepare();
	else
		begin();
}

static void take_step_on_own_stack(void *step)
{
	hs_call_on_shared_stack(take_step, step);
}

static int take_step_once(struct dl_phdr_info *module, size_t size, void *step)
{
	(void)module, (void)size;
	hs_run_critical(NULL, take_step_on_own_stack, step);
	return 1;
}

/* Before any system call. Those that an earlier attach has told of come first in the text. */
static void obey_new_filters(void)
{
	static size_t known_bytes;
	size_t bytes = strlen(request->filters);
	if (bytes > known_bytes)
		hs_seccomp_add_from_text(request->filters + known_bytes);
	known_bytes = HS_MAX(known_bytes, bytes);
}

/*
 * The command has chosen a thread that may take the loader's lock, which dl_iterate_phdr holds
 * for us. No hook could, but until the patches are in place, nothing else keeps the list still.
 */
static bool serve(enum hs_attachment_step step)
{
	static __typeof__(dl_iterate_phdr) *with_loaders_lock;
	if (!with_loaders_lock) {
		const struct hs_dynamic_symbols libc = hs_symbols_of(hs_libc.module);
		with_loaders_lock = hs_symbols_address(&libc, "dl_iterate_phdr");
		hs_start_watching_forks();
	}

	obey_new_filters();
	status->problem[0] = '\0';
	if (step == HS_ATTACHMENT_END)
		take_step_once(NULL, 0, &step);
	else
		with_loaders_lock(take_step_once, &step);
	return !status->problem[0];
}

bool hs_attach_await_requests(const struct link_map *own)
{
	if (!strstr(own->l_name, HS_ATTACHED_PATH_MARK))
		return false;
	hs_libc_find();
	hs_process_is_untraced = true;
	status->serve = (uintptr_t)serve;
	status->state = HS_ATTACHMENT_IDLE;
	status->version = HS_ATTACHMENT_VERSION;
	return true;
}
