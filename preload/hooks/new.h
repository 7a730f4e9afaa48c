/* preload/hooks/new.h: C++'s allocation operators, and whose function stands behind each. */
#pragma once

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

/*
 * For a traced process, call after hs_allocator_find(). Says whether the program has replaced any.
 */
bool hs_operators_start(bool is_traced);

bool hs_is_cxx_runtime(const struct link_map *module);

/* Whether a module other than this library defines any of them ahead of the C++ runtime. */
bool hs_operators_are_replaced(void);

/* For the modules that come and go afterwards. */
void hs_operators_after_load(const struct link_map *module);
void hs_operators_after_unload(struct hs_address_range module);
