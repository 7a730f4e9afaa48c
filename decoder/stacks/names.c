#include "decoder/stacks/names.h"

#include <inttypes.h>

#include "decoder/stacks/short_name.h"

const char *hs_frame_short_name(struct hs_stacks *stacks, const struct hs_frame *frame)
{
	/* The names of a JIT compiler or an interpreter follow no grammar that we know. */
	if (!frame->function || !frame->module || hs_frame_language(frame))
		return frame->function;

	uint64_t *known =
		hs_hash_map_put(&stacks->short_name_by_function, (uintptr_t)frame->function, NULL);
	if (!*known) {
		hs_auto_free char *name = hs_short_name(frame->function);
		*known = (uintptr_t)hs_stacks_string(stacks, name);
	}
	return (const char *)(uintptr_t)*known;
}

static const char *shown_path(const struct hs_stack_style *style, const char *path)
{
	return style->full_names ? path : basename(path);
}

static const char *shown_file(const struct hs_stack_style *style, const struct hs_frame *frame)
{
	const struct hs_language_info *language = hs_frame_language(frame);
	return language && !style->full_names ? language->short_path(frame->file)
	                                      : shown_path(style, frame->file);
}

char *hs_frame_name(const struct hs_stack_style *style, const struct hs_frame *frame)
{
	if (frame->function)
		return hs_strdup(style->full_names ? frame->function
		                                   : hs_frame_short_name(style->stacks, frame));
	if (frame->module)
		return hs_format("%s+0x%" PRIx64, shown_path(style, frame->module), frame->offset);
	return frame->offset ? hs_format("0x%" PRIx64, frame->offset) : hs_strdup("(not known)");
}

char *hs_frame_place(const struct hs_stack_style *style, const struct hs_frame *frame)
{
	if (frame->file && frame->line)
		return hs_format("%s:%u", shown_file(style, frame), frame->line);
	if (frame->file)
		return hs_strdup(shown_file(style, frame));
	return hs_strdup(frame->function && frame->module ? shown_path(style, frame->module) : "");
}
