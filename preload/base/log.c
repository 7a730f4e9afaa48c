#include "preload/base/log.h"

#include <stdarg.h>
#include <string.h>

#include "preload/base/critical_section.h"
#include "preload/base/descriptor.h"
#include "preload/base/libc.h"
#include "preload/base/lock.h"

static enum hs_log_level log_level;
static struct hs_file_id first_stderr;

void hs_log_start(enum hs_log_level level)
{
	log_level = level;
	first_stderr = hs_file_id_of(STDERR_FILENO);
}

struct message {
	const char *label;
	const char *format;
	va_list arguments;
};

static void print_line(void *argument)
{
	struct message *message = argument;
	char line[2048];
	size_t start =
		(size_t)hs_libc.snprintf(line, sizeof(line), "heapscribe: %s: ", message->label);
	hs_libc.vsnprintf(line + start, sizeof(line) - start, message->format, message->arguments);
	size_t length = strlen(line);

	/* Paths and values are the user's text, and must not steer a terminal. */
	for (size_t i = start; i < length; i++) {
		if ((unsigned char)line[i] < ' ' || line[i] == '\x7f')
			line[i] = '?';
	}
	line[length] = '\n';
	hs_critical_write(STDERR_FILENO, &(struct iovec){ line, length + 1 }, 1, -1);
}

/* On a stack of its own, as light work that goes wrong is still on the program's. */
static void print(enum hs_log_level level, struct message *message)
{
	static struct hs_tracer_stack stack;
	HS_KEEP_ERRNO;
	if (log_level < level || !hs_file_id_matches(first_stderr, STDERR_FILENO))
		return;
	hs_lock(HS_LOCK_LOG);
	hs_call_on_stack(message, print_line, &stack + 1);
	hs_unlock(HS_LOCK_LOG);
}

void hs_log_warn(const char *format, ...)
{
	struct message message = { .label = "warning", .format = format };
	va_start(message.arguments, format);
	print(HS_LOG_WARN, &message);
	va_end(message.arguments);
}

void hs_log_debug(const char *format, ...)
{
	struct message message = { .label = "debug", .format = format };
	va_start(message.arguments, format);
	print(HS_LOG_DEBUG, &message);
	va_end(message.arguments);
}

const char *hs_errno_text(int number)
{
	if (number == HS_EFORBIDDEN)
		return "The program's seccomp filter forbids a system call that this takes";
	const char *text = hs_libc_error_text(number);
	return text ? text : "Unknown error";
}
