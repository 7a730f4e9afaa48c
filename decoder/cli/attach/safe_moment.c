#include "decoder/cli/attach/safe_moment.h"

#include <linux/futex.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <sys/utsname.h>

#include "decoder/base/clock.h"
#include "decoder/base/units.h"
#include "decoder/cli/attach/frames.h"

enum {
	/* For the processor's state, and for dlopen. */
	NEEDED_STACK_BYTES = 48 * HS_KIB,
	MAX_ALLOCATOR_FUNCTIONS = 4096,
	MAX_FUNCTION_BYTES = 256 * HS_KIB,
	RETRY_US = 200,
	REFRESH_US = 20 * 1000,
	/* A thread that runs may be in a part of the executable's malloc that was inlined. */
	WAIT_FOR_IDLE_THREAD_US = 300 * 1000,
	/* Each stop begins the timeout of an epoll_wait anew, so a thread is left alone in between.
	 */
	MAX_RETRY_US = 50 * 1000,
};

static bool is_in_allocator(const struct hs_safety *safety, uint64_t address)
{
	hs_vector_for_each(function, &safety->allocator) {
		if (hs_range_holds(*function, address))
			return true;
	}
	return false;
}

static void add_function(struct hs_safety *safety, struct hs_address_range function)
{
	if (safety->allocator.count < MAX_ALLOCATOR_FUNCTIONS &&
	    !is_in_allocator(safety, function.start))
		hs_vector_push(&safety->allocator, function);
}

/* Any bytes that look like a call or a jump count, if they lead to the start of a function. */
static void add_callees(struct hs_safety *safety, struct hs_address_range function)
{
	const struct hs_tracee *tracee = safety->tracee;
	size_t size = HS_MIN(function.size, (size_t)MAX_FUNCTION_BYTES);
	hs_auto_free uint8_t *code = hs_alloc(size + sizeof(int32_t), 1);
	size = hs_tracee_read_some(tracee, function.start, code, size);

	for (size_t at = 0; at + 1 < size; at++) {
		int32_t distance = code[at + 1] - (code[at + 1] & 0x80 ? 0x100 : 0);
		uint64_t end = function.start + at + 2;
		if (code[at] == 0xe8 || code[at] == 0xe9 ||
		    (at && code[at - 1] == 0x0f && code[at] >> 4 == 8)) {
			memcpy(&distance, code + at + 1, sizeof(distance));
			end += sizeof(distance) - 1;
		} else if (code[at] != 0xeb || at + 2 != size) {
			continue;
		}
		uint64_t target = end + (uint64_t)(int64_t)distance;
		if (!hs_range_holds(tracee->executable->extent, target) ||
		    hs_range_holds(function, target))
			continue;
		const struct hs_address_range callee = hs_tracee_function_at(tracee, target);
		if (callee.start == target)
			add_function(safety, callee);
	}
}

void hs_safety_add_allocator(struct hs_safety *safety, const struct hs_found_entries *entries)
{
	const uint64_t bias = safety->tracee->executable->bias;
	for (uint32_t i = 0; i < entries->count; i++)
		add_function(safety, (struct hs_address_range){ bias + entries->items[i].value,
		                                                entries->items[i].size });
	for (size_t i = 0; i < safety->allocator.count; i++)
		add_callees(safety, safety->allocator.items[i]);
}

void hs_safety_free(struct hs_safety *safety)
{
	hs_vector_free(&safety->allocator);
}

/* glibc waits in these two ways with its own locks held: for another lock, and in malloc_stats. */
static bool is_idle_wait(uint64_t number, uint64_t first, uint64_t second, uint64_t third)
{
	if (number == SYS_write || number == SYS_writev)
		return first != STDERR_FILENO;
	unsigned operation = (unsigned)second & FUTEX_CMD_MASK;
	return number != SYS_futex || operation == FUTEX_WAIT_BITSET ||
	       (operation == FUTEX_WAIT && (uint32_t)third == 0);
}

/* Before 5.1, Linux tells a debugger the mask that such a call has set, and not the thread's own.
 */
static bool hides_signal_mask(uint64_t number)
{
	struct utsname system;
	return (number == SYS_rt_sigsuspend || number == SYS_ppoll || number == SYS_pselect6 ||
	        number == SYS_epoll_pwait) &&
	       uname(&system) == 0 && strverscmp(system.release, "5.1") < 0;
}

static bool is_idle(const struct hs_stopped_thread *thread)
{
	const struct user_regs_struct *in = &thread->registers;
	return hs_thread_is_waiting(thread) && (int64_t)in->rax != HS_RESTART_ALWAYS &&
	       is_idle_wait(in->orig_rax, in->rdi, in->rsi, in->rdx);
}

/* The loader's locks are the recursive mutexes among its variables. */
static bool is_loader_locked(const struct hs_tracee *tracee)
{
	const struct hs_address_range state =
		hs_tracee_symbol(tracee, tracee->loader, "_rtld_global");
	size_t size = HS_MIN(state.size, 64 * HS_KIB);
	hs_auto_free char *bytes = hs_alloc(size + 1, 1);
	size = hs_tracee_read_some(tracee, state.start, bytes, size);

	for (size_t at = 0; at + sizeof(pthread_mutex_t) <= size; at += sizeof(uint64_t)) {
		const struct __pthread_mutex_s *mutex = (const void *)(bytes + at);
		if (mutex->__kind == PTHREAD_MUTEX_RECURSIVE &&
		    (mutex->__lock == 1 || mutex->__lock == 2) && mutex->__owner > 0 &&
		    mutex->__count > 0)
			return true;
	}
	return false;
}

/* These give NULL, or why not, to complete "The last one that was tried ...". */

static const char *judge_frames(const struct hs_safety *safety,
                                const struct hs_tracee_frames *frames, bool is_waiting)
{
	const struct hs_tracee *tracee = safety->tracee;
	/* The outermost frame is the entry point, which has called glibc's start-up code. */
	size_t count =
		frames->code.count - (frames->end == HS_FRAMES_COMPLETE && frames->code.count > 1);
	bool has_left_glibc = false, is_called_back = false;

	if (frames->end == HS_FRAMES_AT_SIGNAL)
		return "was in a signal handler";
	for (size_t i = 0; i < count; i++) {
		const struct hs_tracee_module *module =
			hs_tracee_module_at(tracee, frames->code.items[i]);
		bool is_glibc = module && module->is_glibc;
		if (module == tracee->loader)
			return "was loading a library";
		if (module && module == safety->library)
			return "was inside the tracer";
		if (is_in_allocator(safety, frames->code.items[i]) ||
		    (module && module->defines_malloc && !is_glibc && module != tracee->executable))
			return "was inside the allocator";
		if (i == 0 && !is_waiting && (is_glibc || frames->code.count == 1))
			return is_glibc ? "was inside glibc"
			                : "was in code that has no unwind data";
		if (!is_glibc && is_called_back)
			return "had been called back by glibc, which may hold a lock";
		is_called_back |= is_glibc && has_left_glibc;
		has_left_glibc |= !is_glibc;
	}
	return NULL;
}

/* For what lies beyond the last frame that could be unwound. */
static const char *judge_rest(const struct hs_tracee *tracee,
                              const struct hs_stopped_thread *thread, uint64_t sp)
{
	hs_address_list interrupted = hs_tracee_interrupted_code(tracee, thread, sp);
	bool has_signal_frame = interrupted.count > 0;
	hs_vector_free(&interrupted);
	return has_signal_frame ? "may have been in a signal handler" : NULL;
}

static const char *judge(const struct hs_safety *safety, const struct hs_stopped_thread *thread,
                         bool will_load)
{
	const struct hs_tracee *tracee = safety->tracee;
	if (!thread->is_stopped || thread->signal)
		return "was handling a signal, or ending";
	if (hs_thread_is_waiting(thread) && !is_idle(thread))
		return "was waiting for a lock";
	if (hs_thread_is_waiting(thread) && hides_signal_mask(thread->registers.orig_rax))
		return "was in a call that cannot be resumed before Linux 5.1";
	const struct hs_address_range stack = hs_tracee_own_stack(tracee, thread);
	if (!stack.size || thread->registers.rsp - stack.start < NEEDED_STACK_BYTES)
		return "was on a stack that may be too small";

	struct hs_tracee_frames frames = hs_tracee_unwind(tracee, thread);
	bool is_cut = frames.end == HS_FRAMES_CUT;
	const char *problem = judge_frames(safety, &frames, is_idle(thread));
	if (!problem && is_cut)
		problem = judge_rest(tracee, thread, frames.last_sp);
	hs_vector_free(&frames.code);
	if (!problem && (will_load || is_cut) && is_loader_locked(tracee))
		return "would have had to wait for the loader's lock";
	return problem;
}

/* Which threads are tried first. */
enum rank {
	/* Nothing waits for it, and its wait goes on where it was. */
	RANK_IDLE,
	RANK_IDLE_WITH_TIMEOUT,
	RANK_RUNNING,
	RANK_UNFIT,
};

/* This does not disturb the thread. */
static enum rank rank_of(pid_t tid)
{
	hs_auto_free char *text = hs_proc_text(tid, "syscall", NULL);
	char *at = text;
	int64_t number = strtoll(at, &at, 10);
	if (at == text || number < 0)
		return RANK_RUNNING;
	uint64_t arguments[3];
	for (size_t i = 0; i < HS_COUNT_OF(arguments); i++)
		arguments[i] = strtoull(at, &at, 16);

	if (!is_idle_wait((uint64_t)number, arguments[0], arguments[1], arguments[2]))
		return RANK_UNFIT;
	return number == SYS_futex || number == SYS_clock_nanosleep || number == SYS_restart_syscall
	               ? RANK_IDLE
	               : RANK_IDLE_WITH_TIMEOUT;
}

struct search {
	struct hs_safety *safety;
	bool will_load;
	struct hs_stopped_thread *thread;
	uint64_t since_us;
	const char *problem; /* NULL once one is found. */
};

static bool try_thread(struct search *search, pid_t tid, struct hs_error *err)
{
	struct hs_stopped_thread *thread = search->thread;
	*thread = (struct hs_stopped_thread){ .tid = tid };
	search->since_us = hs_clock_us(CLOCK_MONOTONIC);
	if (!hs_thread_stop(search->safety->tracee->pid, thread, err))
		return false;
	if (thread->is_suspended) {
		hs_thread_resume(thread);
		return hs_fail(
			err, "It is stopped, and the tracer can only work in a thread that runs.\n"
			     "Continue it with SIGCONT, then try again.");
	}
	search->problem = judge(search->safety, thread, search->will_load);
	if (search->problem)
		hs_thread_resume(thread);
	return true;
}

static bool try_each_thread(struct search *search, enum rank worst, struct hs_error *err)
{
	hs_thread_ids threads = hs_tracee_threads(search->safety->tracee->pid);
	hs_auto_free enum rank *ranks = hs_alloc(threads.count + 1, sizeof(*ranks));
	bool is_fine = true;

	for (enum rank rank = RANK_IDLE; rank <= worst; rank++) {
		for (size_t i = 0; i < threads.count && is_fine && search->problem; i++) {
			ranks[i] = rank == RANK_IDLE ? rank_of(threads.items[i]) : ranks[i];
			if (ranks[i] == rank)
				is_fine = try_thread(search, threads.items[i], err);
		}
	}
	hs_vector_free(&threads);
	return is_fine;
}

bool hs_stop_at_safe_moment(struct hs_safety *safety, bool will_load,
                            struct hs_stopped_thread *thread, uint64_t *since_us,
                            struct hs_error *err)
{
	struct hs_tracee *tracee = safety->tracee;
	struct search search = { safety, will_load, thread, .problem = "was waiting for a lock" };
	const uint64_t start_us = hs_clock_us(CLOCK_MONOTONIC);
	uint64_t refreshed_us = start_us;

	for (uint64_t now_us = start_us; search.problem; now_us = hs_clock_us(CLOCK_MONOTONIC)) {
		uint64_t waited_us = now_us - start_us;
		if (waited_us > safety->patience_us)
			return hs_fail(
				err,
				"In %s, no thread came to a safe moment. The last one that was "
				"tried %s.\nTry again, with a longer --wait.",
				HS_DURATION(safety->patience_us), search.problem);
		if (now_us - refreshed_us > REFRESH_US) {
			hs_tracee_refresh(tracee);
			refreshed_us = now_us;
		}
		if (!hs_tracee_read(tracee, tracee->libc->extent.start, &(char){ 0 }, 1))
			return hs_tracee_fail_as_gone(tracee, err);

		bool avoids_running =
			safety->allocator.count &&
			waited_us < HS_MIN(WAIT_FOR_IDLE_THREAD_US, safety->patience_us / 2);
		if (!try_each_thread(&search,
		                     avoids_running ? RANK_IDLE_WITH_TIMEOUT : RANK_RUNNING, err))
			return false;
		if (search.problem)
			usleep((useconds_t)HS_MIN(RETRY_US + waited_us / 256, MAX_RETRY_US));
	}
	*since_us = search.since_us;
	return true;
}
