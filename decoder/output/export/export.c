#include "decoder/output/export/export.h"

#include "decoder/output/escape.h"

char *hs_export_name(struct hs_stacks *stacks, const struct hs_frame *frame, bool full)
{
	const struct hs_stack_style style = { .stacks = stacks,
		                              .full_names = full && frame->function };
	return hs_frame_name(&style, frame);
}

char *hs_escape_reserved(const char *text, const char *reserved)
{
	hs_auto_free char *escaped = hs_escape(text);
	char *result = hs_alloc(strlen(escaped) + 1, strlen("\\xNN"));
	char *end = result;

	for (const char *at = escaped; *at; at++) {
		if (strchr(reserved, *at))
			end += snprintf(end, sizeof("\\xNN"), "\\x%02x", (uint8_t)*at);
		else
			*end++ = *at;
	}
	return result;
}

uint32_t hs_number_of(struct hs_numbering *numbering, const char *text, bool *added)
{
	const char *kept = hs_string_pool_add(&numbering->pool, text);
	uint64_t *number = hs_hash_map_put(&numbering->number_by_string, (uintptr_t)kept, added);
	if (!*number) {
		hs_vector_push(&numbering->strings, kept);
		*number = numbering->strings.count;
	}
	return (uint32_t)*number;
}

void hs_numbering_free(struct hs_numbering *numbering)
{
	hs_string_pool_free(&numbering->pool);
	hs_hash_map_free(&numbering->number_by_string);
	hs_vector_free(&numbering->strings);
}
