/*
 * preload/hooks/new.c: C++'s operators new and delete.
 *
 * An exception may pass through these, so they hold nothing while a handler or the allocator runs.
 * All take their arguments in registers, so one signature serves to pass any of them on.
 */
#include "preload/hooks/hook.h"
#include "preload/process/operators.h"

typedef void *new_function(size_t size, uintptr_t second, uintptr_t third);
typedef void delete_function(void *block, uintptr_t second, uintptr_t third);

HS_INLINE enum hs_operator_mode mode_of(const struct hs_operator *op)
{
	enum hs_operator_mode mode = atomic_load_explicit(&op->mode, memory_order_acquire);
	if (hs_likely(mode != HS_OPERATOR_UNRESOLVED))
		return mode;
	hs_process_ready();
	return op->mode;
}

/* As the runtime's operator asks for it, from the malloc behind us or the one ahead. */
HS_INLINE void *obtain(size_t size, size_t alignment, bool is_ahead)
{
	size += !size;
	if (!alignment)
		return is_ahead ? malloc(size) : hs_next.malloc(size);

	alignment = HS_MAX(alignment, sizeof(void *));
	size = HS_MAX(size, hs_align_up(size, alignment));
	return is_ahead ? aligned_alloc(alignment, size) : hs_next.aligned_alloc(alignment, size);
}

HS_COLD static hs_new_handler *find_new_handler(void)
{
	return hs_cxx_runtime.get_new_handler ? hs_cxx_runtime.get_new_handler() : NULL;
}

HS_COLD static void throw_bad_alloc(void)
{
	if (hs_cxx_runtime.throw_bad_alloc)
		hs_cxx_runtime.throw_bad_alloc();
	hs_libc.abort();
}

/* The standard's loop, after a first failure. */
HS_COLD static void *obtain_with_handler(const struct hs_operator *op, unsigned flags, size_t size,
                                         uintptr_t second, uintptr_t third,
                                         const struct hs_frame *frame)
{
	enum hs_function function = flags & HS_OPERATOR_ARRAY ? HS_FN_NEW_ARRAY : HS_FN_NEW;
	hs_new_handler *handler;
	void *block = NULL;

	while (!block && (handler = find_new_handler())) {
		/* Only C++ can catch what the handler throws. It comes back by the throwing
		 * operator. */
		new_function *catching = flags & HS_OPERATOR_NOTHROW ? op->next : NULL;
		if (catching)
			return catching(size, second, third);
		handler();
		block = obtain(size, flags & HS_OPERATOR_ALIGNED ? second : 0,
		               hs_allocator.is_ahead);
	}

	if (!hs_allocator.is_ahead && !hs_sampling_skips(size))
		hs_record_allocation(block, size, function, frame);
	if (!block && !(flags & HS_OPERATOR_NOTHROW))
		throw_bad_alloc();
	return block;
}

HS_INLINE void *operator_new(const struct hs_operator *op, unsigned flags, size_t size,
                             uintptr_t second, uintptr_t third)
{
	enum hs_operator_mode mode = mode_of(op);
	new_function *next = op->next;
	if (hs_unlikely(mode == HS_OPERATOR_PASSED_ON && next))
		return next(size, second, third);

	void *block;
	if (mode == HS_OPERATOR_FORWARDED) {
		block = next(size, second, third);
	} else {
		block = obtain(size, flags & HS_OPERATOR_ALIGNED ? second : 0,
		               mode == HS_OPERATOR_PASSED_ON);
		if (hs_unlikely(!block)) {
			block = obtain_with_handler(op, flags, size, second, third, HS_FRAME);
			HS_KEEP_FRAME();
			return block;
		}
	}
	if (mode != HS_OPERATOR_PASSED_ON && !hs_sampling_skips(size))
		hs_record_allocation(block, size,
		                     flags & HS_OPERATOR_ARRAY ? HS_FN_NEW_ARRAY : HS_FN_NEW,
		                     HS_FRAME);
	return block;
}

HS_HOOK_TAIL void traced_delete(void *block, uintptr_t second, uintptr_t third,
                                const struct hs_operator *op, unsigned flags)
{
	enum hs_operator_mode mode = mode_of(op);
	delete_function *next = op->next;

	/* Tail calls, so that a free at the far end is seen to come from the program. */
	if (hs_unlikely(mode == HS_OPERATOR_PASSED_ON)) {
		if (next)
			next(block, second, third);
		else
			free(block);
		return;
	}

	hs_before_free(block, flags & HS_OPERATOR_ARRAY ? HS_FN_DELETE_ARRAY : HS_FN_DELETE);
	if (mode == HS_OPERATOR_FORWARDED)
		next(block, second, third);
	else
		hs_next.free(block);
	HS_KEEP_FRAME();
}

HS_INLINE void operator_delete(const struct hs_operator *op, unsigned flags, void *block,
                               uintptr_t second, uintptr_t third)
{
	if (hs_sampling_skips_free(block) && op->mode == HS_OPERATOR_BY_MALLOC)
		hs_next.free(block);
	else
		traced_delete(block, second, third, op, flags);
}

#define DEFINE_NEW(symbol, flags)                                                            \
	HS_EXPORT new_function symbol;                                                       \
	void *symbol(size_t size, uintptr_t second, uintptr_t third)                         \
	{                                                                                    \
		return operator_new(&hs_operators[HS_OPERATOR##symbol], flags, size, second, \
		                    third);                                                  \
	}

#define DEFINE_DELETE(symbol, flags)                                                              \
	HS_EXPORT delete_function symbol;                                                         \
	void symbol(void *block, uintptr_t second, uintptr_t third)                               \
	{                                                                                         \
		operator_delete(&hs_operators[HS_OPERATOR##symbol], flags, block, second, third); \
	}

HS_NEW_OPERATORS(DEFINE_NEW)
HS_DELETE_OPERATORS(DEFINE_DELETE)

/* By a name that only this library has, since the exported one may be hidden or overridden. */
#define NAME_HOOK(symbol, flags) \
	static __typeof__(symbol) hook##symbol __attribute__((alias(#symbol)));
HS_NEW_OPERATORS(NAME_HOOK)
HS_DELETE_OPERATORS(NAME_HOOK)

#define REDIRECTION(symbol, flags) { .name = #symbol, .hook = hook##symbol },
struct hs_redirection hs_operator_hooks[] = { HS_NEW_OPERATORS(REDIRECTION)
	                                              HS_DELETE_OPERATORS(REDIRECTION) };
