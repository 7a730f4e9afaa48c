#include "decoder/analysis/names.h"

#include "decoder/analysis/short_name.h"

void hs_names_free(struct hs_names *names)
{
	hs_vector_free(&names->module_by_id);
	hs_vector_free(&names->frames_by_location);
	hs_hash_map_free(&names->short_name_by_function);
	hs_hash_map_free(&names->is_wrapper_by_function);
	hs_string_pool_free(&names->short_names);
}

struct hs_symbol_module *hs_names_module(struct hs_names *names, uint32_t module)
{
	if (module == HS_NO_MODULE)
		return hs_symbols_jit_module(names->symbols, names->replay->process);

	struct hs_symbol_module **known = hs_vector_at_grown(&names->module_by_id, module);
	if (!*known) {
		const struct hs_module *file = names->replay->modules.files.items[module];
		*known = hs_symbols_module(names->symbols, file->path, &file->identity, file->role);
	}
	return *known;
}

static bool is_in_our_header(const struct hs_source_frame *frame)
{
	return frame->file && strcmp(basename(frame->file), "heapscribe.h") == 0;
}

__attribute__((noinline)) static struct hs_source_frames resolve_anew(struct hs_names *names,
                                                                      uint32_t location)
{
	struct hs_location place = hs_location_get(&names->replay->stacks, location);
	struct hs_source_frames frames = hs_symbol_module_resolve(
		location == HS_NO_LOCATION ? NULL : hs_names_module(names, place.module),
		place.offset);

	/* A stack starts at the caller of heapscribe.h's functions, as at that of malloc. */
	while (frames.count > 1 && is_in_our_header(frames.items)) {
		frames.items++;
		frames.count--;
	}
	return frames;
}

HS_INLINE struct hs_source_frames resolve(struct hs_names *names, uint32_t location)
{
	struct hs_source_frames *known = hs_vector_at_grown(&names->frames_by_location, location);
	if (hs_unlikely(!known->count))
		*known = resolve_anew(names, location);
	return *known;
}

size_t hs_location_frame_count(struct hs_names *names, uint32_t location)
{
	return resolve(names, location).count;
}

HS_INLINE struct hs_frame frame_of(const struct hs_replay *replay, uint32_t location,
                                   const struct hs_source_frame *source)
{
	struct hs_location place = hs_location_get(&replay->stacks, location);
	bool in_module = location != HS_NO_LOCATION && place.module != HS_NO_MODULE;

	return (struct hs_frame){
		.function = source->function,
		.file = source->file,
		.line = source->line,
		.inlined = source->inlined,
		.module = in_module ? replay->modules.files.items[place.module]->path : NULL,
		.offset = place.offset,
	};
}

struct hs_frame hs_location_frame(struct hs_names *names, uint32_t location, size_t index)
{
	return frame_of(names->replay, location, &resolve(names, location).items[index]);
}

const char *hs_frame_short_name(struct hs_names *names, const struct hs_frame *frame)
{
	/* A JIT compiler's names follow no grammar that we know. */
	if (!frame->function || !frame->module)
		return frame->function;

	uint64_t *known =
		hs_hash_map_put(&names->short_name_by_function, (uintptr_t)frame->function, NULL);
	if (!*known) {
		hs_auto_free char *name = hs_short_name(frame->function);
		*known = (uintptr_t)hs_string_pool_add(&names->short_names, name);
	}
	return (const char *)(uintptr_t)*known;
}

bool hs_frame_is_wrapper(struct hs_names *names, const struct hs_frame *frame)
{
	if (!frame->function)
		return false;

	bool added;
	uint64_t *known =
		hs_hash_map_put(&names->is_wrapper_by_function, (uintptr_t)frame->function, &added);
	if (added)
		*known = hs_is_wrapper(&names->wrappers, frame->function,
		                       hs_frame_short_name(names, frame));
	return *known || hs_is_wrappers_file(&names->wrappers, frame->file);
}

bool hs_frame_next(struct hs_names *names, struct hs_frame_cursor *cursor, struct hs_frame *frame)
{
	const struct hs_stacks *stacks = &names->replay->stacks;
	if (hs_stack_is_root(cursor->stack))
		return false;

	uint32_t location = hs_stack_location(stacks, cursor->stack);
	const struct hs_source_frames frames = resolve(names, location);
	*frame = frame_of(names->replay, location, &frames.items[cursor->index]);
	if (++cursor->index == frames.count)
		*cursor = hs_all_frames_of(hs_stack_parent(stacks, cursor->stack));
	return true;
}

/* Moves past the next frame if it is a wrapper, or past the unnamed helpers of one and itself. */
static bool skip_wrapper(struct hs_names *names, struct hs_frame_cursor *cursor,
                         struct hs_frame *wrapper)
{
	struct hs_frame_cursor ahead = *cursor;
	struct hs_frame frame;
	if (!hs_frame_next(names, &ahead, &frame))
		return false;

	const char *module = frame.module;
	for (size_t i = 0; i < HS_MOST_UNNAMED_HELPERS && !frame.function; i++) {
		if (!hs_frame_next(names, &ahead, &frame) || frame.module != module)
			return false;
	}
	/* The outermost frame stays, so that something is left to charge. */
	if (!hs_frame_is_wrapper(names, &frame) || hs_stack_is_root(ahead.stack))
		return false;
	*cursor = ahead;
	*wrapper = frame;
	return true;
}

static struct hs_frame_cursor skip_wrappers(struct hs_names *names, uint32_t stack,
                                            struct hs_frame *outermost)
{
	struct hs_frame_cursor cursor = hs_all_frames_of(stack);
	while (hs_wrappers_any(&names->wrappers) && skip_wrapper(names, &cursor, outermost))
		continue;
	return cursor;
}

struct hs_frame_cursor hs_frames_of(struct hs_names *names, uint32_t stack)
{
	struct hs_frame skipped;
	return skip_wrappers(names, stack, &skipped);
}

struct hs_frame hs_allocating_frame(struct hs_names *names, uint32_t stack)
{
	struct hs_frame_cursor cursor = hs_frames_of(names, stack);
	struct hs_frame frame = { 0 };
	hs_frame_next(names, &cursor, &frame);
	return frame;
}

struct hs_frame hs_calling_frame(struct hs_names *names, uint32_t location)
{
	struct hs_frame frame = hs_location_frame(names, location, 0);
	for (size_t i = 1; frame.inlined && hs_frame_is_wrapper(names, &frame); i++)
		frame = hs_location_frame(names, location, i);
	return frame;
}

struct hs_frame hs_skipped_frame(struct hs_names *names, uint32_t stack)
{
	struct hs_frame skipped = { 0 };
	skip_wrappers(names, stack, &skipped);
	return skipped;
}
