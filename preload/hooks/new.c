/*
 * preload/hooks/new.c: C++'s operators new and delete.
 *
 * An exception may pass through these, so they hold nothing while a handler or the allocator runs.
 * All take their arguments in registers, so one signature serves to pass any of them on.
 */
#include "preload/hooks/new.h"

#include <string.h>

#include "preload/hooks/hook.h"

#define HS_OPERATOR_ID(symbol, flags) HS_OPERATOR##symbol,
enum operator_id {
	HS_NEW_OPERATORS(HS_OPERATOR_ID) HS_DELETE_OPERATORS(HS_OPERATOR_ID) HS_OPERATOR_COUNT
};

enum operator_mode {
	HS_OPERATOR_UNRESOLVED,
	/*
	 * The C++ runtime's, or none: that is malloc and a loop, and the hook does as much itself.
	 */
	HS_OPERATOR_BY_MALLOC,
	/* The allocator's own, which bypasses malloc: the hook calls it, and records. */
	HS_OPERATOR_FORWARDED,
	/*
	 * The program has replaced some: the hook steps out, and whatever malloc they call records.
	 */
	HS_OPERATOR_PASSED_ON,
};

struct operator_entry {
	_Atomic enum operator_mode mode; /* Set after `next`. */
	void *next;                      /* NULL while there is no C++ runtime. */
};

static struct operator_entry operators[HS_OPERATOR_COUNT];

typedef void new_handler(void);

/* What an operator needs when there is no memory. NULL while there is no C++ runtime. */
static struct cxx_runtime {
	new_handler *(*get_new_handler)(void);
	void (*throw_bad_alloc)(void);
} cxx_runtime;

typedef void *new_function(size_t size, uintptr_t second, uintptr_t third);
typedef void delete_function(void *block, uintptr_t second, uintptr_t third);

HS_INLINE enum operator_mode mode_of(const struct operator_entry *op)
{
	enum operator_mode mode = atomic_load_explicit(&op->mode, memory_order_acquire);
	if (hs_likely(mode != HS_OPERATOR_UNRESOLVED))
		return mode;
	hs_process_ready();
	return op->mode;
}

HS_INLINE bool is_by_malloc(const struct operator_entry *op)
{
	return atomic_load_explicit(&op->mode, memory_order_acquire) == HS_OPERATOR_BY_MALLOC;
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

HS_COLD static new_handler *find_new_handler(void)
{
	return cxx_runtime.get_new_handler ? cxx_runtime.get_new_handler() : NULL;
}

HS_COLD static void throw_bad_alloc(void)
{
	if (cxx_runtime.throw_bad_alloc)
		cxx_runtime.throw_bad_alloc();
	hs_libc.abort();
}

/* The standard's loop, after a first failure. */
HS_COLD static void *obtain_with_handler(const struct operator_entry *op, unsigned flags,
                                         size_t size, uintptr_t second, uintptr_t third,
                                         const struct hs_hook_frame *frame)
{
	enum hs_function function = flags & HS_OPERATOR_ARRAY ? HS_FN_NEW_ARRAY : HS_FN_NEW;
	new_handler *handler;
	void *block = NULL;

	while (!block && (handler = find_new_handler())) {
		/*
		 * Only C++ can catch what the handler throws. It comes back by the throwing
		 * operator.
		 */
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

/*
 * An allocator in C++ has strings of its own, which libstdc++ may allocate and it may delete, or
 * the reverse. So its calls of the operators count, unless one of its operators makes them.
 */
static HS_THREAD_LOCAL bool is_forwarding;

HS_INLINE void admit_unless_nested(bool is_nested)
{
	hs_admitted_caller = is_nested ? 0 : (uintptr_t)__builtin_return_address(0);
}

HS_INLINE void *record_new(void *block, size_t size, unsigned flags)
{
	hs_clear_stale_pointers(block, 0, size);
	if (!hs_sampling_skips(size))
		block = hs_record_allocation(
			block, size, flags & HS_OPERATOR_ARRAY ? HS_FN_NEW_ARRAY : HS_FN_NEW,
			HS_FRAME);
	HS_KEEP_FRAME();
	return block;
}

HS_INLINE void *new_by_malloc(size_t size, uintptr_t second, uintptr_t third,
                              const struct operator_entry *op, unsigned flags, bool is_ahead)
{
	void *block = obtain(size, flags & HS_OPERATOR_ALIGNED ? second : 0, is_ahead);
	if (hs_likely(block))
		return is_ahead ? block : record_new(block, size, flags);
	block = obtain_with_handler(op, flags, size, second, third, HS_FRAME);
	HS_KEEP_FRAME();
	return block;
}

HS_HOOK_TAIL void *new_in_any_mode(size_t size, uintptr_t second, uintptr_t third,
                                   const struct operator_entry *op, unsigned flags)
{
	enum operator_mode mode = mode_of(op);
	new_function *next = op->next;
	if (mode == HS_OPERATOR_PASSED_ON && next)
		return next(size, second, third);
	if (mode != HS_OPERATOR_FORWARDED)
		return new_by_malloc(size, second, third, op, flags, mode == HS_OPERATOR_PASSED_ON);

	const bool is_nested = is_forwarding;
	is_forwarding = true;
	void *block = next(size, second, third);
	is_forwarding = false;
	admit_unless_nested(is_nested);
	return record_new(block, size, flags);
}

/* The plain operators have one argument, so they need keep no other across the call. */
HS_INLINE void *operator_new(const struct operator_entry *op, unsigned flags, size_t size,
                             uintptr_t second, uintptr_t third)
{
	if (hs_likely(is_by_malloc(op)) && !(flags & ~HS_OPERATOR_ARRAY))
		return new_by_malloc(size, 0, 0, op, flags, false);
	return new_in_any_mode(size, second, third, op, flags);
}

HS_HOOK_TAIL void delete_in_any_mode(void *block, uintptr_t second, uintptr_t third,
                                     const struct operator_entry *op, unsigned flags)
{
	enum operator_mode mode = mode_of(op);
	delete_function *next = op->next;

	/* Tail calls, so that a free at the far end is seen to come from the program. */
	if (hs_unlikely(mode == HS_OPERATOR_PASSED_ON)) {
		if (next)
			next(block, second, third);
		else
			free(block);
		return;
	}

	if (mode == HS_OPERATOR_FORWARDED)
		admit_unless_nested(is_forwarding);
	hs_before_free(block, flags & HS_OPERATOR_ARRAY ? HS_FN_DELETE_ARRAY : HS_FN_DELETE);
	if (mode == HS_OPERATOR_FORWARDED) {
		is_forwarding = true;
		next(block, second, third);
		is_forwarding = false;
	} else {
		hs_next.free(block);
	}
	HS_KEEP_FRAME();
}

HS_INLINE void operator_delete(const struct operator_entry *op, unsigned flags, void *block,
                               uintptr_t second, uintptr_t third)
{
	if (hs_likely(is_by_malloc(op)))
		hs_free_by_next(block,
		                flags & HS_OPERATOR_ARRAY ? HS_FN_DELETE_ARRAY : HS_FN_DELETE);
	else
		delete_in_any_mode(block, second, third, op, flags);
}

#define DEFINE_NEW(symbol, flags)                                                                 \
	HS_EXPORT new_function symbol;                                                            \
	void *symbol(size_t size, uintptr_t second, uintptr_t third)                              \
	{                                                                                         \
		return operator_new(&operators[HS_OPERATOR##symbol], flags, size, second, third); \
	}

#define DEFINE_DELETE(symbol, flags)                                                           \
	HS_EXPORT delete_function symbol;                                                      \
	void symbol(void *block, uintptr_t second, uintptr_t third)                            \
	{                                                                                      \
		operator_delete(&operators[HS_OPERATOR##symbol], flags, block, second, third); \
	}

HS_NEW_OPERATORS(DEFINE_NEW)
HS_DELETE_OPERATORS(DEFINE_DELETE)

/* By a name that only this library has, since the exported one may be hidden or overridden. */
#define NAME_HOOK(symbol, flags) \
	static __typeof__(symbol) hook##symbol __attribute__((alias(#symbol)));
HS_NEW_OPERATORS(NAME_HOOK)
HS_DELETE_OPERATORS(NAME_HOOK)

#define REDIRECTION(symbol, flags) { .name = #symbol, .hook = hook##symbol },
/*
 * In a program that starts without C++ the exported hooks are hidden, and a runtime that comes
 * later is redirected to them.
 */
static struct hs_redirection redirections[] = { HS_NEW_OPERATORS(REDIRECTION)
	                                                HS_DELETE_OPERATORS(REDIRECTION) };

bool hs_is_cxx_runtime(const struct link_map *module)
{
	const char *name = hs_symbols_of(module).soname;
	return strncmp(name, "libstdc++", strlen("libstdc++")) == 0 ||
	       strncmp(name, "libc++", strlen("libc++")) == 0;
}

/* libc++ is two modules, each with one of these. */
static void look_for_runtime(const struct link_map *module)
{
	const struct hs_dynamic_symbols symbols = hs_symbols_of(module);
	struct cxx_runtime *runtime = &cxx_runtime;
	if (!runtime->get_new_handler)
		runtime->get_new_handler = hs_symbols_address(&symbols, "_ZSt15get_new_handlerv");
	if (!runtime->throw_bad_alloc)
		runtime->throw_bad_alloc = hs_symbols_address(&symbols, "_ZSt17__throw_bad_allocv");
}

static enum operator_mode mode_for(const struct operator_entry *op, bool is_traced,
                                   bool is_replaced)
{
	if (!is_traced || hs_allocator.is_ahead)
		return HS_OPERATOR_PASSED_ON;
	if (hs_range_holds(hs_allocator.range, (uintptr_t)op->next))
		return HS_OPERATOR_FORWARDED;
	return is_replaced && op->next ? HS_OPERATOR_PASSED_ON : HS_OPERATOR_BY_MALLOC;
}

bool hs_operators_start(bool is_traced)
{
	const struct link_map *first = hs_first_module(), *own = hs_own_module();
	bool has_cxx = hs_find_definition(own->l_next, NULL, redirections[0].name, NULL).address;
	bool is_replaced = false;

	for (size_t i = 0; has_cxx && i < HS_OPERATOR_COUNT; i++) {
		const char *name = redirections[i].name;
		const struct hs_definition next = hs_find_definition(own->l_next, NULL, name, NULL);
		operators[i].next = next.address;
		is_replaced |= hs_find_definition(first, own, name, NULL).address ||
		               (next.module && next.module != hs_allocator.module &&
		                !hs_is_cxx_runtime(next.module));
	}
	for (const struct link_map *module = first; has_cxx && module; module = module->l_next)
		look_for_runtime(module);
	for (struct operator_entry *op = operators; op < operators + HS_OPERATOR_COUNT; op++)
		op->mode = mode_for(op, is_traced, is_replaced);
	return is_replaced;
}

bool hs_operators_are_replaced(void)
{
	for (const struct link_map *module = hs_first_module(); module; module = module->l_next) {
		if (hs_is_cxx_runtime(module))
			break;
		const struct hs_dynamic_symbols symbols = hs_symbols_of(module);
		for (size_t i = 0; module != hs_own_module() && i < HS_OPERATOR_COUNT; i++) {
			if (hs_symbols_find(&symbols, redirections[i].name, NULL))
				return true;
		}
	}
	return false;
}

/* The runtime's operators would then call that one's, which the hooks do not. */
static bool has_other_operators(const struct link_map *runtime)
{
	const struct link_map *own = hs_own_module();
	for (size_t i = 0; i < HS_OPERATOR_COUNT; i++) {
		const char *name = redirections[i].name;
		if (hs_find_definition(hs_first_module(), own, name, NULL).address ||
		    hs_find_definition(own->l_next, runtime, name, NULL).address)
			return true;
	}
	return false;
}

void hs_operators_after_load(const struct link_map *module)
{
	if (!hs_is_cxx_runtime(module))
		return;
	look_for_runtime(module);
	if (has_other_operators(module) || !hs_redirect(module, redirections, HS_OPERATOR_COUNT))
		return;
	for (size_t i = 0; i < HS_OPERATOR_COUNT; i++)
		operators[i].next = redirections[i].real;
}

void hs_operators_after_unload(struct hs_address_range module)
{
	hs_redirect_forget(module, redirections, HS_OPERATOR_COUNT);
	for (struct operator_entry *op = operators; op < operators + HS_OPERATOR_COUNT; op++) {
		if (hs_range_holds(module, (uintptr_t)op->next))
			op->next = NULL;
	}
	if (hs_range_holds(module, (uintptr_t)cxx_runtime.get_new_handler))
		cxx_runtime.get_new_handler = NULL;
	if (hs_range_holds(module, (uintptr_t)cxx_runtime.throw_bad_alloc))
		cxx_runtime.throw_bad_alloc = NULL;
}
