/* common/bpf.h: running a seccomp filter, which is classic BPF, as the kernel would. */
#pragma once

#include <linux/filter.h>
#include <linux/seccomp.h>

#include "common/base.h"

/* Returns the filter's SECCOMP_RET_ value. A bad program does no harm, and counts as killing. */
uint32_t hs_bpf_run(const struct sock_filter *program, size_t length,
                    const struct seccomp_data *data);
