#include "decoder/base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "decoder/base/memory.h"

static void set_message(struct hs_error *err, const char *format, va_list arguments)
{
	vsnprintf(err->message, sizeof(err->message), format, arguments);
}

bool hs_fail(struct hs_error *err, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	set_message(err, format, arguments);
	va_end(arguments);
	err->is_usage = false;
	return false;
}

bool hs_fail_within(struct hs_error *err, const char *format, ...)
{
	const struct hs_error cause = *err;

	va_list arguments;
	va_start(arguments, format);
	set_message(err, format, arguments);
	va_end(arguments);

	size_t used = strlen(err->message);
	int room = (int)(sizeof(err->message) - used);
	snprintf(err->message + used, (size_t)room, "\n%.*s", HS_MAX(room - 2, 0), cause.message);
	return false;
}

void hs_warn(const struct hs_warner *warner, const char *format, ...)
{
	if (!warner || !warner->warn)
		return;

	va_list arguments;
	va_start(arguments, format);
	hs_auto_free char *message = hs_vformat(format, arguments);
	va_end(arguments);
	warner->warn(warner->context, message);
}
