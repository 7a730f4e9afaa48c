#include "decoder/cli/diagnostics.h"

#include <stdarg.h>
#include <string.h>
#include <time.h>

#include "decoder/base/memory.h"
#include "decoder/base/units.h"
#include "decoder/output/text/printer.h"

enum {
	PROGRESS_DELAY_MS = 500,
	PROGRESS_INTERVAL_MS = 100,
};

static struct {
	uint64_t due_ms; /* 0 before the first call. */
	bool shown;
} progress;

static void print_message(enum hs_style style, const char *label, const char *message)
{
	const struct hs_printer out = hs_printer_for(stderr);

	hs_progress_clear();
	fflush(stdout);
	hs_print(&out, "heapscribe: ");
	hs_print_styled(&out, style, "%s", label);
	for (const char *indent = ""; *message; indent = "  ") {
		size_t length = strcspn(message, "\n");
		hs_print(&out, "%s%.*s\n", indent, (int)length, message);
		message += length + (message[length] == '\n');
	}
	fflush(stderr);
}

static void print_formatted(enum hs_style style, const char *label, const char *format,
                            va_list arguments)
{
	hs_auto_free char *message = hs_vformat(format, arguments);
	print_message(style, label, message);
}

void hs_print_error(const struct hs_error *err)
{
	print_message(HS_STYLE_BAD, "error: ", err->message);
}

void hs_print_warning(const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	print_formatted(HS_STYLE_WARNING, "warning: ", format, arguments);
	va_end(arguments);
}

void hs_print_note(const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	print_formatted(HS_STYLE_PLAIN, "", format, arguments);
	va_end(arguments);
}

static void warn(void *context, const char *message)
{
	(void)context;
	hs_print_warning("%s", message);
}

const struct hs_warner hs_stderr_warner = { .warn = warn };

static bool progress_is_due(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
	uint64_t now_ms = (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;

	if (!progress.due_ms)
		progress.due_ms = now_ms + PROGRESS_DELAY_MS;
	if (now_ms < progress.due_ms)
		return false;
	progress.due_ms = now_ms + PROGRESS_INTERVAL_MS;
	/* A background job would scribble over the prompt. */
	return tcgetpgrp(STDERR_FILENO) == getpgrp();
}

void hs_progress_show(const char *activity, uint64_t done_bytes, uint64_t total_bytes)
{
	if (!activity)
		hs_progress_clear();
	if (!activity || !progress_is_due())
		return;

	const struct hs_printer out = hs_printer_for(stderr);
	hs_auto_free char *line =
		hs_format("heapscribe: %s: %s", activity,
	                  total_bytes ? HS_PERCENT(HS_MIN(done_bytes, total_bytes), total_bytes)
	                              : HS_SIZE(done_bytes));
	fputc('\r', stderr);
	hs_print_fitted(&out, HS_STYLE_DIM, line, out.width - 1);
	fputs("\033[K", stderr);
	fflush(stderr);
	progress.shown = true;
}

void hs_progress_clear(void)
{
	if (progress.shown) {
		fputs("\r\033[K", stderr);
		fflush(stderr);
	}
	progress.shown = false;
}
