/* preload/base/types.h: the types and attributes that the rest of the library is written in. */
#pragma once

#include "common/address_range.h"

#define HS_THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))
/* On a variable's declaration: reach it directly, not through the GOT. */
#define HS_HIDDEN __attribute__((visibility("hidden")))

struct hs_system_call {
	long number;
	long arguments[6];
};
