#include "decoder/interpreters/language.h"

#include "decoder/interpreters/python.h"

static const struct hs_language_info *const languages[] = { &hs_python };

/* The first language, called `each`, for which the condition holds; or NULL. */
#define FIND(condition)                                                             \
	({                                                                          \
		const struct hs_language_info *found_ = NULL;                       \
		for (size_t i_ = 0; !found_ && i_ < HS_COUNT_OF(languages); i_++) { \
			const struct hs_language_info *each = languages[i_];        \
			found_ = (condition) ? each : NULL;                         \
		}                                                                   \
		found_;                                                             \
	})

const struct hs_language_info *hs_language_with_id(uint64_t id)
{
	return FIND(each->id == id);
}

const struct hs_language_info *hs_language_named(const char *name)
{
	return name ? FIND(strcmp(each->name, name) == 0) : NULL;
}

const struct hs_language_info *hs_language_of_module(const char *module)
{
	return module && *module == '[' ? FIND(strcmp(each->module, module) == 0) : NULL;
}

bool hs_is_interpreters_module(const char *path)
{
	return FIND(each->owns_module(path)) != NULL;
}

bool hs_is_interpreters_function(const char *name)
{
	return FIND(each->owns_function(name)) != NULL;
}

char *hs_interpreter_unread(const struct hs_interpreter_note *note)
{
	const struct hs_language_info *language = hs_language_with_id(note->language);
	if (!language || note->status == HS_INTERPRETER_READ)
		return NULL;

	hs_auto_free char *which =
		!note->major_version
			? hs_format("this version of %s", language->title)
			: hs_format("%s%s %u.%u",
	                            note->status == HS_INTERPRETER_UNKNOWN_BUILD ? "this build of "
	                                                                         : "",
	                            language->title, note->major_version, note->minor_version);
	return hs_format(
		"Stacks have only native frames, because the tracer cannot read those of %s. "
		"It reads %s.",
		which, language->versions);
}

const char *hs_interpreter_unseen(const struct hs_interpreter_note *note)
{
	const struct hs_language_info *language = hs_language_with_id(note->language);
	bool is_told = language && note->status == HS_INTERPRETER_READ;
	return is_told && note->pools_objects ? language->pooled_objects : NULL;
}
