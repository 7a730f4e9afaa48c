#include "preload/base/log.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "preload/base/aside.h"
#include "preload/base/descriptor.h"

static enum hs_log_level log_level;
static struct hs_file_id first_stderr;

void hs_log_start(enum hs_log_level level)
{
	log_level = level;
	first_stderr = hs_file_id_of(STDERR_FILENO);
}

static void print_line(const char *label, const char *format, va_list arguments)
{
	HS_KEEP_ERRNO;
	if (!hs_file_id_matches(first_stderr, STDERR_FILENO))
		return;

	char line[2048];
	size_t start = (size_t)snprintf(line, sizeof(line), "heapscribe: %s: ", label);
	vsnprintf(line + start, sizeof(line) - start, format, arguments);
	size_t length = strlen(line);

	/* Paths and values are the user's text, and must not steer a terminal. */
	for (size_t i = start; i < length; i++) {
		if ((unsigned char)line[i] < ' ' || line[i] == '\x7f')
			line[i] = '?';
	}
	line[length] = '\n';
	hs_aside_write(STDERR_FILENO, &(struct iovec){ line, length + 1 }, 1, -1);
}

void hs_log_warn(const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	if (log_level >= HS_LOG_WARN)
		print_line("warning", format, arguments);
	va_end(arguments);
}

void hs_log_debug(const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	if (log_level >= HS_LOG_DEBUG)
		print_line("debug", format, arguments);
	va_end(arguments);
}

const char *hs_errno_text(int number)
{
	const char *text = strerrordesc_np(number);
	return text ? text : "Unknown error";
}
