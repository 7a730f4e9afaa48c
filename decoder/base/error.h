/* decoder/base/error.h: failures that gain context on their way up to the command that prints. */
#pragma once

#include "common/base.h"

/* The first line says what happened; further lines say why and what to do. */
struct hs_error {
	char message[2048];
	bool is_usage; /* The command line makes no sense, whatever the files hold. */
};

/* Sets the message. Returns false, for `return hs_fail(...)`. */
bool hs_fail(struct hs_error *err, const char *format, ...) HS_PRINTF(2, 3);

/* As hs_fail(), and sets `is_usage`. */
#define hs_fail_usage(err, ...) (hs_fail(err, __VA_ARGS__), (err)->is_usage = true, false)

/* Puts a new first line before the message. Returns false. */
bool hs_fail_within(struct hs_error *err, const char *format, ...) HS_PRINTF(2, 3);

/* Where a lower layer sends what the user should know although the work goes on. */
struct hs_warner {
	void (*warn)(void *context, const char *message); /* NULL: nobody listens. */
	void *context;
};

/* The message has the same shape as an error's. */
void hs_warn(const struct hs_warner *warner, const char *format, ...) HS_PRINTF(2, 3);
