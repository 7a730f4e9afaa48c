/* preload/process/operators.h: who stands behind each of C++'s allocation operators. */
#pragma once

#include <stdatomic.h>

#include "preload/base/sys.h"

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
	const char *symbol;
	void *next; /* NULL if no C++ runtime was there at start-up. */
};

extern HS_HIDDEN struct hs_operator hs_operators[HS_OPERATOR_COUNT];

/* Call after hs_next_resolve(). Returns whether the program has replaced any. */
bool hs_operators_resolve(void);
