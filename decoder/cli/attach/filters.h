/* decoder/cli/attach/filters.h: another process's seccomp filters, which may kill it for our calls.
 */
#pragma once

#include <linux/filter.h>

#include "decoder/cli/attach/tracee.h"

struct hs_tracee_filters {
	HS_VECTOR(struct sock_fprog) programs; /* The oldest first. */
};

/*
 * Those of the thread that has most. With `trusts_unread`, filters that we have no right to read
 * are taken for harmless. Free them in either case.
 */
bool hs_filters_read(struct hs_tracee_filters *filters, const struct hs_tracee *tracee,
                     bool trusts_unread, struct hs_error *err);
void hs_filters_free(struct hs_tracee_filters *filters);

/* What is asked of the process outside the library, which minds the filters by itself. */
enum hs_filter_need {
	HS_NEEDS_CALL,
	HS_NEEDS_DLOPEN,
	HS_NEEDS_MEMFD,
};

bool hs_filters_allow(const struct hs_tracee_filters *filters, enum hs_filter_need need,
                      struct hs_error *err);

/* As HEAPSCRIBE_FILTERS has them. False if they do not fit. */
bool hs_filters_to_text(const struct hs_tracee_filters *filters, char *text, size_t capacity);
