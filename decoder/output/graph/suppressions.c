/* Entries have no lines or addresses, which a rebuild would change. */
#include "decoder/output/escape.h"
#include "decoder/output/graph/graph.h"
#include "decoder/stacks/interpreter.h"

enum {
	MOST_FRAMES = 11 /* With the allocation function's, as many as valgrind keeps by default. */
};

static void write_glob(FILE *file, const char *key, const char *text, size_t length,
                       const char *ending)
{
	fprintf(file, "   %s", key);
	for (size_t i = 0; i < length; i++)
		putc((uint8_t)text[i] < ' ' || text[i] == 0x7f ? '?' : text[i], file);
	fprintf(file, "%s\n", ending);
}

static void write_frame(FILE *file, struct hs_stacks *stacks, struct hs_frame_cursor at)
{
	const struct hs_frame frame = hs_frame_at(stacks, at);
	if (!frame.function) {
		/* Without the version, as in libz.so.1.2. */
		const char *name = frame.module ? basename(frame.module) : "";
		const char *version = strstr(name, ".so");
		write_glob(file, frame.module ? "obj:*/" : "obj:*", name,
		           version ? (size_t)(version - name) + 3 : strlen(name),
		           version ? "*" : "");
		return;
	}

	const char *name = frame.function;
	hs_word_list aliases =
		frame.inlined ? (hs_word_list){ 0 }
			      : hs_location_aliases(stacks, hs_stack_location(stacks, at.stack));
	hs_vector_for_each(alias, &aliases)
		name = **alias == '_' && strchr("ZR", (*alias)[1]) ? *alias : name;
	hs_vector_free(&aliases);

	/* Rust ends a symbol with a hash, and compilers number the copies that they make. */
	const char *hash = name != frame.function ? strstr(name, "17h") : NULL;
	const size_t length = name == frame.function ? strlen(name)
	                      : hash && strspn(hash + 3, "0123456789abcdef") == 16
	                              ? (size_t)(hash - name)
	                              : strcspn(name, ".");
	write_glob(file, "fun:", name, length, name[length] ? "*" : "");
}

/* An interpreter's own frames would fill the entry, which would then fit every script's leaks. */
static void write_gap(FILE *file, struct hs_stacks *stacks, struct hs_frame_cursor *at)
{
	const uint32_t first = at->stack;
	while (hs_stack_is_interpreted(stacks, hs_stack_parent(stacks, at->stack)) &&
	       hs_stack_is_interpreters(stacks, at->stack))
		*at = hs_all_frames_of(hs_stack_parent(stacks, at->stack));
	if (at->stack != first)
		fputs("   ...\n", file);
}

static void write_entry(FILE *file, struct hs_stacks *stacks, uint32_t stack, bool with_reachable,
                        struct hs_hash_map *written)
{
	hs_auto_free char *frames = NULL;
	size_t size;
	FILE *text = hs_memory_stream(&frames, &size);
	fprintf(text, "   fun:%s\n", hs_valgrind_function_name(hs_stack_function(stacks, stack)));
	struct hs_frame_cursor at = hs_all_frames_of(stack);
	struct hs_frame frame = { 0 };
	for (size_t i = 0;
	     i < MOST_FRAMES && !hs_stack_is_root(at.stack) && !hs_frame_is_main(&frame); i++) {
		write_gap(text, stacks, &at);
		write_frame(text, stacks, at);
		hs_frame_next(stacks, &at, &frame);
		if (hs_frame_language(&frame) && !hs_stack_is_interpreted(stacks, at.stack))
			break;
	}
	hs_memory_stream_close(text);

	bool is_new;
	hs_hash_map_put(written, hs_hash_bytes(frames, size), &is_new);
	frame = hs_allocating_frame(stacks, stack);
	hs_auto_free char *name = hs_escape(frame.function ? hs_frame_short_name(stacks, &frame)
	                                    : frame.module ? basename(frame.module)
	                                                   : "unknown code");
	if (is_new)
		fprintf(file, "{\n   leak in %s\n   Memcheck:Leak\n   match-leak-kinds: %s\n%s}\n",
		        name, with_reachable ? "all" : "definite,indirect,possible", frames);
}

void hs_write_suppressions(FILE *file, struct hs_stacks *stacks, const struct hs_leaks *leaks,
                           bool with_reachable, struct hs_hash_map *written)
{
	hs_vector_for_each(site, &leaks->sites) {
		if (site->reach != HS_REACHABLE || with_reachable)
			write_entry(file, stacks, site->stack, with_reachable, written);
	}
	for (size_t kind = 0; kind < HS_RANGE_KINDS; kind++) {
		hs_vector_for_each(site, &leaks->ranges[kind].sites)
			write_entry(file, stacks, site->stack, with_reachable, written);
	}
}
