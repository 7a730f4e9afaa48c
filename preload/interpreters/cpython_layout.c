#include "preload/interpreters/cpython_layout.h"

#include <string.h>

enum {
	FIRST_MINOR = 9,
	FIRST_WITH_DEBUG_OFFSETS = 13,
	RELEASE_LEVEL_BITS = 0xf0,
	RELEASE_CANDIDATE = 0xc0, /* From here on, a version's structures are settled. */
};

/* clang-format off */
static const struct hs_cpython_layout layouts[] = {
	[9 - FIRST_MINOR] = {
		HS_LINES_CPYTHON_3_9, .finalizing_thread = 16,
		.thread = { .id = 176, .frame = 24 },
		.frame = { .previous = 24, .code = 32, .instruction = 104 },
		.code = { 176, .name = 112, .file = 104, .first_line = 40, .line_table = 120 },
		.string = { 48, 72 },
	},
	[10 - FIRST_MINOR] = {
		HS_LINES_CPYTHON_3_10, .finalizing_thread = 16,
		.thread = { .id = 176, .frame = 24, .cframe = 48 },
		.cframe = { .previous = 8 },
		.frame = { .previous = 24, .code = 32, .instruction = 96 },
		.code = { 176, .name = 112, .file = 104, .first_line = 40, .line_table = 120 },
		.string = { 48, 72 },
	},
	[11 - FIRST_MINOR] = {
		HS_LINES_CPYTHON_3_11, .finalizing_thread = 24,
		.thread = { .id = 152, .cframe = 56 },
		.cframe = { .frame = 8, .previous = 16 },
		.frame = { .previous = 48, .code = 32, .instruction = 56, .owner = 69,
		           .is_entry = 68 },
		.code = { 184, .name = 128, .file = 112, .first_line = 72, .line_table = 136,
		          .first_traceable = 168, .instructions = 184 },
		.string = { 48, 72 },
	},
	[12 - FIRST_MINOR] = {
		HS_LINES_CPYTHON_3_11, .finalizing_thread = 24,
		.thread = { .id = 136, .cframe = 56 },
		.cframe = { .frame = 0, .previous = 8 },
		.frame = { .previous = 8, .code = 0, .instruction = 56, .owner = 70 },
		.code = { 192, .name = 128, .file = 112, .first_line = 68, .line_table = 136,
		          .first_traceable = 176, .instructions = 192 },
		.string = { 40, 56 },
	},
	/* These tell the rest themselves. */
	[13 - FIRST_MINOR] = {
		HS_LINES_CPYTHON_3_11,
		.code = { 200, .name = 128, .file = 112, .first_line = 68, .line_table = 136,
		          .first_traceable = 184, .instructions = 200 },
		.string = { 40, 56 },
	},
	[14 - FIRST_MINOR] = {
		HS_LINES_CPYTHON_3_11,
		.code = { 208, .name = 128, .file = 112, .first_line = 68, .line_table = 136,
		          .first_traceable = 192, .instructions = 208 },
		.string = { 40, 56 },
	},
};
/* clang-format on */

/* _PyRuntime begins with a _Py_DebugOffsets. These are the places of its members. */
enum {
	DEBUG_VERSION = 8,
	DEBUG_FREE_THREADED = 16,
	DEBUG_FINALIZING = 32,
};

static const struct debug_places {
	uint16_t thread_frame, thread_id;
	uint16_t frame_previous, frame_code, frame_instruction, frame_owner;
} debug_places[] = {
	[13 - FIRST_WITH_DEBUG_OFFSETS] = { 184, 192, 232, 240, 248, 264 },
	[14 - FIRST_WITH_DEBUG_OFFSETS] = { 208, 216, 256, 264, 272, 288 },
};

static uint64_t word_at(uint64_t address)
{
	return *(const uint64_t *)address;
}

static bool has(const struct hs_dynamic_symbols *module, const char *name)
{
	return hs_symbols_find(module, name, NULL) != NULL;
}

uint32_t hs_cpython_version(const struct hs_dynamic_symbols *module)
{
	const unsigned long *version = hs_symbols_address(module, "Py_Version");
	if (version)
		return (uint32_t)*version;
	/* Before 3.11 there is no such constant, but each version brought new functions. */
	return has(module, "Py_NewRef")       ? 0x030a00f0
	       : has(module, "PyCMethod_New") ? 0x030900f0
	                                      : 0;
}

static bool take_debug_offsets(uint64_t runtime, uint32_t version, struct debug_places places,
                               struct hs_cpython_layout *layout)
{
	if (memcmp((const void *)runtime, "xdebugpy", 8) != 0 ||
	    word_at(runtime + DEBUG_VERSION) != version || word_at(runtime + DEBUG_FREE_THREADED))
		return false;
	layout->finalizing_thread = (uint16_t)word_at(runtime + DEBUG_FINALIZING);
	layout->thread.frame = (uint16_t)word_at(runtime + places.thread_frame);
	layout->thread.id = (uint16_t)word_at(runtime + places.thread_id);
	layout->frame.previous = (uint16_t)word_at(runtime + places.frame_previous);
	layout->frame.code = (uint16_t)word_at(runtime + places.frame_code);
	layout->frame.instruction = (uint16_t)word_at(runtime + places.frame_instruction);
	layout->frame.owner = (uint16_t)word_at(runtime + places.frame_owner);
	return true;
}

enum hs_interpreter_status hs_cpython_layout_find(const struct hs_dynamic_symbols *module,
                                                  uint64_t runtime, uint64_t code_type,
                                                  struct hs_cpython_layout *layout)
{
	uint32_t version = hs_cpython_version(module);
	uint32_t minor = version >> 16 & 0xff;
	if (version >> 24 != 3 || minor - FIRST_MINOR >= HS_COUNT_OF(layouts))
		return HS_INTERPRETER_UNKNOWN_VERSION;
	*layout = layouts[minor - FIRST_MINOR];

	/*
	 * The size is elsewhere in a build whose objects have a longer header, as without the GIL
	 * or with Py_TRACE_REFS. So it is compared before the name is taken for a pointer.
	 */
	bool is_known = runtime && (version & RELEASE_LEVEL_BITS) >= RELEASE_CANDIDATE &&
	                word_at(code_type + HS_PY_TYPE_BASIC_SIZE) == layout->code.basic_size &&
	                strcmp((const char *)word_at(code_type + HS_PY_TYPE_NAME), "code") == 0 &&
	                /* Such a debug build has handles where frames have pointers. */
	                !has(module, "_Py_stackref_get_object");
	if (is_known && minor >= FIRST_WITH_DEBUG_OFFSETS)
		is_known = take_debug_offsets(
			runtime, version, debug_places[minor - FIRST_WITH_DEBUG_OFFSETS], layout);
	return is_known ? HS_INTERPRETER_READ : HS_INTERPRETER_UNKNOWN_BUILD;
}
