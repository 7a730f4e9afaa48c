/*
 * tests/check/stack_check.c: compares each stack that the tracer takes with libgcc's unwinder's.
 *
 * It is linked into libheapscribe-check.so, which is only for tests.
 */
#include <inttypes.h>
#include <unwind.h>

#include "preload/process/call_site.h"

enum {
	MAX_PRINTED_MISMATCHES = 10
};

struct comparison {
	const struct hs_cached_stack *stack;
	const struct hs_stack_word *next;
	uint64_t callers_sp;
	unsigned depth;
	bool has_started;
	uint64_t other_frame; /* What libgcc found where they differ. */
};

static _Atomic uint64_t compared, mismatched;

static const struct hs_stack_word *next_frame(struct comparison *comparison)
{
	while (comparison->next->kind != HS_WORD_END && !hs_stack_word_is_frame(comparison->next))
		comparison->next = hs_stack_word_next(comparison->next);
	return comparison->next->kind == HS_WORD_END ? NULL : comparison->next;
}

static _Unwind_Reason_Code compare_frame(struct _Unwind_Context *context, void *argument)
{
	struct comparison *comparison = argument;
	int is_interrupted = 0;
	uint64_t address = _Unwind_GetIPInfo(context, &is_interrupted);

	/* Here the CFA is that of the frame before, which is this one's sp. */
	comparison->has_started |= _Unwind_GetCFA(context) == comparison->callers_sp;
	if (!comparison->has_started || !address)
		return _URC_NO_REASON;

	address += is_interrupted != 0;
	const struct hs_stack_word *frame = next_frame(comparison);
	if (frame && hs_stack_word_frame(frame) == address) {
		comparison->next = hs_stack_word_next(frame);
		comparison->depth++;
		return _URC_NO_REASON;
	}
	if (frame || comparison->stack->end != HS_STACK_CUT_AT_DEPTH)
		comparison->other_frame = address;
	return _URC_END_OF_STACK;
}

void hs_check_stack(const struct hs_cached_stack *stack, const struct hs_hook_frame *frame)
{
	if (!stack)
		return;

	HS_KEEP_ERRNO;
	struct comparison comparison = { stack, stack->words, hs_hook_frame_caller_sp(frame),
		                         0,     false,        0 };
	_Unwind_Backtrace(compare_frame, &comparison);

	compared++;
	const struct hs_stack_word *left = next_frame(&comparison);
	if (!comparison.other_frame && !left && comparison.depth == stack->depth)
		return;
	if (++mismatched > MAX_PRINTED_MISMATCHES)
		return;

	char line[160];
	int length = hs_libc.snprintf(line, sizeof(line),
	                              "heapscribe: stack check: frame %u of %u is %#" PRIx64
	                              ", but %#" PRIx64 " to libgcc\n",
	                              comparison.depth, stack->depth,
	                              left ? hs_stack_word_frame(left) : 0, comparison.other_frame);
	hs_syscall(SYS_write, STDERR_FILENO, line, length);
}

__attribute__((destructor)) static void print_counts(void)
{
	char line[128];
	int length = hs_libc.snprintf(line, sizeof(line),
	                              "heapscribe: stack check: %" PRIu64 " compared, %" PRIu64
	                              " mismatched\n",
	                              (uint64_t)compared, (uint64_t)mismatched);
	hs_syscall(SYS_write, STDERR_FILENO, line, length);
}
