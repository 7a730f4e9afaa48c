#include "decoder/cli/option.h"

#include <errno.h>
#include <strings.h>

#include "common/settings.h"

bool hs_option_parse_switch(const struct hs_option *option, const char *value, struct hs_error *err)
{
	return hs_parse_switch(value, option->target) || hs_fail(err, "It must be yes or no.");
}

bool hs_option_parse_text(const struct hs_option *option, const char *value, struct hs_error *err)
{
	*(const char **)option->target = value;
	return *value || hs_fail(err, "It must not be empty.");
}

bool hs_option_parse_list(const struct hs_option *option, const char *value, struct hs_error *err)
{
	hs_word_list *list = option->target;
	hs_vector_push(list, value);
	return *value || hs_fail(err, "It must not be empty.");
}

bool hs_option_parse_count(const struct hs_option *option, const char *value, struct hs_error *err)
{
	errno = 0;
	*(uint64_t *)option->target = strtoull(value, NULL, 10);
	if (!*value || value[strspn(value, "0123456789")] || errno)
		return hs_fail(err, "It must be a whole number, such as 20.");
	return true;
}

bool hs_option_parse_size(const struct hs_option *option, const char *value, struct hs_error *err)
{
	return hs_parse_size(value, option->target) ||
	       hs_fail(err, "It must be a size, such as 4096, 512K or 1.5G.");
}

bool hs_option_parse_percent(const struct hs_option *option, const char *value,
                             struct hs_error *err)
{
	char *end;
	*(double *)option->target = strtod(value, &end);
	if (end == value || end != value + strspn(value, "0123456789.") || end[*end == '%'])
		return hs_fail(err, "It must be a percentage, such as 5 or 0.5%%.");
	return true;
}

bool hs_option_parse_choice(const struct hs_option *option, const char *value, struct hs_error *err)
{
	for (unsigned i = 0; option->choices[i]; i++) {
		if (strcasecmp(option->choices[i], value) == 0) {
			*(unsigned *)option->target = i;
			return true;
		}
	}
	hs_auto_free char *choices = hs_choices_text(option->choices);
	return hs_fail(err, "It must be %s.", choices);
}

char *hs_choices_text(const char *const *choices)
{
	char *text = hs_strdup(choices[0]);
	for (size_t i = 1; choices[i]; i++) {
		hs_auto_free char *before = text;
		text = hs_format("%s%s%s", before, choices[i + 1] ? ", " : " or ", choices[i]);
	}
	return text;
}

char *hs_option_summary(const struct hs_option *option)
{
	hs_auto_free char *choices = option->choices ? hs_choices_text(option->choices) : NULL;
	return choices ? hs_format("%s: %s", option->summary, choices) : hs_strdup(option->summary);
}
