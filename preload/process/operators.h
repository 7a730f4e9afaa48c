/* preload/process/operators.h: who stands behind each of C++'s allocation operators. */
#pragma once

#include <stdatomic.h>

#include "preload/modules/redirect.h"

enum hs_operator_flag {
	HS_OPERATOR_ARRAY = 1,
	HS_OPERATOR_ALIGNED = 2, /* For new, the second argument is the alignment. */
	HS_OPERATOR_NOTHROW = 4,
};

#define HS_NEW_OPERATORS(X)                                                              \
	X(_Znwm, 0)                                                                      \
	X(_Znam, HS_OPERATOR_ARRAY)                                                      \
	X(_ZnwmRKSt9nothrow_t, HS_OPERATOR_NOTHROW)                                      \
	X(_ZnamRKSt9nothrow_t, HS_OPERATOR_ARRAY | HS_OPERATOR_NOTHROW)                  \
	X(_ZnwmSt11align_val_t, HS_OPERATOR_ALIGNED)                                     \
	X(_ZnamSt11align_val_t, HS_OPERATOR_ARRAY | HS_OPERATOR_ALIGNED)                 \
	X(_ZnwmSt11align_val_tRKSt9nothrow_t, HS_OPERATOR_ALIGNED | HS_OPERATOR_NOTHROW) \
	X(_ZnamSt11align_val_tRKSt9nothrow_t,                                            \
	  HS_OPERATOR_ARRAY | HS_OPERATOR_ALIGNED | HS_OPERATOR_NOTHROW)

#define HS_DELETE_OPERATORS(X)                       \
	X(_ZdlPv, 0)                                 \
	X(_ZdlPvm, 0)                                \
	X(_ZdlPvRKSt9nothrow_t, 0)                   \
	X(_ZdlPvSt11align_val_t, 0)                  \
	X(_ZdlPvmSt11align_val_t, 0)                 \
	X(_ZdlPvSt11align_val_tRKSt9nothrow_t, 0)    \
	X(_ZdaPv, HS_OPERATOR_ARRAY)                 \
	X(_ZdaPvm, HS_OPERATOR_ARRAY)                \
	X(_ZdaPvRKSt9nothrow_t, HS_OPERATOR_ARRAY)   \
	X(_ZdaPvSt11align_val_t, HS_OPERATOR_ARRAY)  \
	X(_ZdaPvmSt11align_val_t, HS_OPERATOR_ARRAY) \
	X(_ZdaPvSt11align_val_tRKSt9nothrow_t, HS_OPERATOR_ARRAY)

#define HS_OPERATOR_ID(symbol, flags) HS_OPERATOR##symbol,
enum hs_operator_id {
	HS_NEW_OPERATORS(HS_OPERATOR_ID) HS_DELETE_OPERATORS(HS_OPERATOR_ID) HS_OPERATOR_COUNT
};

enum hs_operator_mode {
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

struct hs_operator {
	_Atomic enum hs_operator_mode mode; /* Set after `next`. */
	void *next;                         /* NULL while there is no C++ runtime. */
};

extern HS_HIDDEN struct hs_operator hs_operators[HS_OPERATOR_COUNT];

/*
 * hooks/new.c defines this. In a program that starts without C++ the exported hooks are hidden, and
 * a runtime that comes later is redirected to them.
 */
extern HS_HIDDEN struct hs_redirection hs_operator_hooks[HS_OPERATOR_COUNT];

typedef void hs_new_handler(void);

/* What an operator needs when there is no memory. NULL while there is no C++ runtime. */
extern HS_HIDDEN struct hs_cxx_runtime {
	hs_new_handler *(*get_new_handler)(void);
	void (*throw_bad_alloc)(void);
} hs_cxx_runtime;

/* For a traced process, call after hs_allocator_find(). Says whether the program has replaced any.
 */
bool hs_operators_start(bool is_traced);

/* For the modules that come and go afterwards. */
void hs_operators_after_load(const struct link_map *module);
void hs_operators_after_unload(struct hs_range module);
