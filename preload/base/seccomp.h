/*
 * preload/base/seccomp.h: the seccomp filters that the program has put on itself.
 *
 * The tracer keeps a copy of each, and runs it over every system call of its own before making it.
 * A filter that one thread has installed is obeyed by all.
 */
#pragma once

#include <linux/filter.h>
#include <stdatomic.h>

#include "preload/base/types.h"

/* How many there are. Each has a number below that, in the order of their coming. */
extern HS_HIDDEN _Atomic size_t hs_seccomp_count;

/* Whether the first `count` filters allow the call. */
bool hs_seccomp_first_allow(size_t count, const struct hs_system_call *call);

static inline bool hs_seccomp_allows(const struct hs_system_call *call)
{
	size_t count = hs_seccomp_count;
	return !count || hs_seccomp_first_allow(count, call);
}

/*
 * Obeys a copy of the filter from now on; an empty one forbids everything. Returns its number.
 * For one thread at a time.
 */
size_t hs_seccomp_add(const struct sock_filter *program, size_t length);

/* For one that the kernel has refused. */
void hs_seccomp_withdraw(size_t number);

/* The filters as the value of a variable, for a program that inherits them by exec. */
void hs_seccomp_to_text(char *text, size_t capacity);
void hs_seccomp_add_from_text(const char *text);
