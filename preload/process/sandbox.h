/* preload/process/sandbox.h: what the tracer does when the program confines itself with seccomp. */
#pragma once

#include <linux/filter.h>

#include "preload/base/sys.h"

/* Before the tracer's first system call: takes over the filters that came with the exec, once. */
void hs_sandbox_inherit(void);

/*
 * Before the program installs a filter; NULL stands for one that forbids everything. If recording
 * could not go on under it, the trace stops now, while it can still say why. The result is for
 * hs_sandbox_cancel(), should the kernel refuse the filter.
 */
size_t hs_sandbox_prepare(const struct sock_fprog *filter);
void hs_sandbox_cancel(size_t prepared);

/* Call these three in a critical section. */

/* Whether the filters allow the system calls without which no event can be recorded. */
bool hs_sandbox_allows_recording(void);

/* For a process that has said that it cannot be traced: its descendants will not say so again. */
void hs_sandbox_give_up(void);

/* Puts the filters, if there are any, into `environ`. */
void hs_sandbox_hand_down(void);

/*
 * For an environment that the program gives to an exec: how many entries the next function needs.
 * 0 if the environment is right as it is.
 */
size_t hs_sandbox_environment_size(char *const *variables);
char *const *hs_sandbox_environment(char *const *variables, char **room);
