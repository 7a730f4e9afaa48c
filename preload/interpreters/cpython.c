/*
 * A thread's own frames do not change while it is in malloc, whether or not it has the GIL. They
 * keep their code objects alive, and those are immutable. So all of this reads without a lock.
 */
#include "preload/interpreters/cpython.h"

#include <string.h>

#include "preload/base/first_stack.h"
#include "preload/base/libc.h"
#include "preload/interpreters/codes.h"
#include "preload/interpreters/cpython_layout.h"

enum {
	FIRST_WITH_ANCHORS = 0x030a0000,
	INSTRUCTION_BYTES = 2,
	OWNED_BY_GENERATOR = 1,
	/* From this value on, a frame is one that the loop keeps on the native stack. */
	OWNED_BY_LOOP = 3,
	/* Since 3.14 a frame's reference to its code has flags. */
	REFERENCE_FLAGS = 3,
};

static struct {
	struct hs_dynamic_symbols module;
	uint32_t version;
	struct hs_cpython_layout layout;
	uint64_t runtime;
	uint64_t code_type;
	bool was_told_to_use_malloc;
	/* It only reads a pthread key. The faster ways use TLS, for which ld.so may allocate. */
	void *(*this_thread)(void);
	int (*is_finalizing)(void);
	void (*dealloc_code)(void *code);
} python;

#define MEMBER(type, object, offset) (*(const volatile type *)((object) + (offset)))
#define POINTER(object, offset) MEMBER(uint64_t, object, offset)

static bool recognise(const struct hs_dynamic_symbols *module, struct hs_interpreter *found)
{
	if (!hs_symbols_find(module, "PyEval_EvalCode", NULL) ||
	    !hs_symbols_find(module, "PyCode_Type", NULL))
		return false;
	python.module = *module;
	python.version = hs_cpython_version(module);

	const ElfW(Sym) *loop = hs_symbols_find(module, "_PyEval_EvalFrameDefault", NULL);
	if (loop && python.version < FIRST_WITH_ANCHORS)
		found->loop =
			(struct hs_address_range){ (uintptr_t)hs_symbols_address_of(module, loop),
			                           loop->st_size };
	return true;
}

/* An executable that uses a library's variable has a copy of it, which the library uses too. */
static uint64_t variable_named(const char *name)
{
	const struct hs_dynamic_symbols executable = hs_symbols_of(hs_first_module());
	void *copy = hs_symbols_address(&executable, name);
	return (uintptr_t)(copy ? copy : hs_symbols_address(&python.module, name));
}

static void dealloc_code(void *code)
{
	hs_code_died((uintptr_t)code);
	python.dealloc_code(code);
}

/* Not from `environ`: this may run within setenv's realloc, which has just freed that. */
static bool was_told_to_use_malloc(void)
{
	static const char prefix[] = "PYTHONMALLOC=malloc";
	for (char **variable = hs_first_variables(); *variable; variable++) {
		if (strncmp(*variable, prefix, strlen(prefix)) == 0)
			return true;
	}
	return false;
}

static enum hs_interpreter_status start(void)
{
	const struct hs_dynamic_symbols *module = &python.module;
	python.runtime = variable_named("_PyRuntime");
	python.code_type = variable_named("PyCode_Type");
	/* Now, before a server writes its title over the variables. */
	python.was_told_to_use_malloc = was_told_to_use_malloc();
	python.this_thread = hs_symbols_address(module, "PyGILState_GetThisThreadState");
	python.is_finalizing = hs_symbols_address(module, "Py_IsFinalizing");
	if (!python.is_finalizing)
		python.is_finalizing = hs_symbols_address(module, "_Py_IsFinalizing");

	enum hs_interpreter_status status =
		hs_cpython_layout_find(module, python.runtime, python.code_type, &python.layout);
	if (status != HS_INTERPRETER_READ)
		return status;
	if (!python.this_thread || !python.is_finalizing)
		return HS_INTERPRETER_UNKNOWN_BUILD;

	/* Nothing that can be read of a code object tells it from an earlier one at its address. */
	void (**dealloc)(void *) = (void *)(python.code_type + HS_PY_TYPE_DEALLOC);
	if (*dealloc != dealloc_code) {
		python.dealloc_code = *dealloc;
		__atomic_store_n(dealloc, dealloc_code, __ATOMIC_RELEASE);
	}
	return HS_INTERPRETER_READ;
}

/* Asking the interpreter would take a lock since 3.12, so this decides as it has. */
static bool uses_pymalloc(void)
{
	const int *ignores_environment = (const int *)variable_named("Py_IgnoreEnvironmentFlag");
	return !python.was_told_to_use_malloc || (ignores_environment && *ignores_environment);
}

static void describe(struct hs_interpreter_note *note)
{
	note->language = HS_LANGUAGE_PYTHON;
	note->major_version = python.version >> 24;
	note->minor_version = python.version >> 16 & 0xff;
	note->pools_objects = uses_pymalloc();
}

static bool is_shutting_down(void)
{
	return python.is_finalizing();
}

/* The thread that finalizes frees the states of all others, and leaves their keys set. */
static bool may_be_freed(uint64_t thread)
{
	atomic_thread_fence(memory_order_acquire);
	return hs_unlikely(python.is_finalizing()) &&
	       POINTER(python.runtime, python.layout.finalizing_thread) != thread;
}

/* Where a walk has got to. */
struct cursor {
	uint64_t frame;
	uint64_t cframe;
};

static struct cursor innermost_frame(void)
{
	const struct hs_cpython_layout *layout = &python.layout;
	uint64_t thread = (uintptr_t)python.this_thread();
	if (!thread || may_be_freed(thread) ||
	    POINTER(thread, layout->thread.id) != (uintptr_t)hs_libc.pthread_self())
		return (struct cursor){ 0 };

	/* What is read from the state counts only if that had not been freed by then. */
	struct cursor cursor = { 0 };
	if (layout->thread.cframe)
		cursor.cframe = POINTER(thread, layout->thread.cframe);
	if (layout->thread.frame)
		cursor.frame = POINTER(thread, layout->thread.frame);
	else if (!may_be_freed(thread))
		cursor.frame = POINTER(cursor.cframe, layout->cframe.frame);
	return may_be_freed(thread) ? (struct cursor){ 0 } : cursor;
}

/* Early releases of 3.11 let go of a frame's code while the frame is still the current one. */
HS_INLINE bool is_live_code(uint64_t code)
{
	return code && POINTER(code, HS_PY_OBJECT_TYPE) == python.code_type &&
	       POINTER(code, HS_PY_OBJECT_REFERENCES);
}

/* Up to 3.10, a frame is an object, and each has a call of the loop to itself. */
static size_t read_frame_objects(struct cursor at, struct hs_script_frame *frames, size_t most)
{
	const struct hs_cpython_layout layout = python.layout;
	const int units = layout.line_format == HS_LINES_CPYTHON_3_9 ? INSTRUCTION_BYTES : 1;
	size_t count = 0;

	for (; at.frame && count < most; at.frame = POINTER(at.frame, layout.frame.previous)) {
		uint64_t code = POINTER(at.frame, layout.frame.code);
		if (!is_live_code(code))
			break;
		int last = MEMBER(int, at.frame, layout.frame.instruction);
		uint64_t position = last < 0 ? 0 : (uint64_t)(last / units) + 1;
		frames[count++] =
			(struct hs_script_frame){ hs_interpreted_frame(code, position), at.cframe };
		if (at.cframe)
			at.cframe = POINTER(at.cframe, layout.cframe.previous);
	}
	return count;
}

/* 0 for a frame that has not begun to run, or that CPython adds for itself. It shows neither. */
HS_INLINE uint64_t shown_frame(const struct hs_cpython_layout *layout, uint64_t frame, int owner)
{
	uint64_t code = POINTER(frame, layout->frame.code) & ~(uint64_t)REFERENCE_FLAGS;
	if (!is_live_code(code))
		return 0;
	uint64_t first = code + layout->code.instructions;
	int64_t index =
		(int64_t)(POINTER(frame, layout->frame.instruction) - first) / INSTRUCTION_BYTES;
	if (index < MEMBER(int, code, layout->code.first_traceable) && owner != OWNED_BY_GENERATOR)
		return 0;
	return hs_interpreted_frame(code, (uint64_t)(index + 1));
}

/* Since 3.11, one call of the loop runs a frame and all that it calls directly. */
static size_t read_inlined_frames(struct cursor at, struct hs_script_frame *frames, size_t most)
{
	const struct hs_cpython_layout layout = python.layout;
	size_t count = 0, anchored = 0;

	/* This goes on past `most` until it has the anchor of the last frame that was taken. */
	for (; at.frame && anchored < most; at.frame = POINTER(at.frame, layout.frame.previous)) {
		int owner = MEMBER(uint8_t, at.frame, layout.frame.owner);
		uint64_t anchor = 0;
		if (owner >= OWNED_BY_LOOP) {
			anchor = at.frame;
		} else {
			uint64_t shown = shown_frame(&layout, at.frame, owner);
			if (shown && count < most)
				frames[count++] = (struct hs_script_frame){ .frame = shown };
			if (layout.frame.is_entry && at.cframe &&
			    MEMBER(bool, at.frame, layout.frame.is_entry)) {
				anchor = at.cframe;
				at.cframe = POINTER(at.cframe, layout.cframe.previous);
			}
		}
		while (anchor && anchored < count)
			frames[anchored++].anchor = anchor;
	}
	return count;
}

static size_t read_frames(struct hs_script_frame *frames, size_t most)
{
	return python.layout.code.instructions
	               ? read_inlined_frames(innermost_frame(), frames, most)
	               : read_frame_objects(innermost_frame(), frames, most);
}

/* Writes at most four bytes, and returns their end. */
static char *put_utf8(char *out, uint32_t point)
{
	/* In a file's name, these surrogates stand for bytes that were not UTF-8. */
	if (point < 0x80 || (point >= 0xdc80 && point <= 0xdcff)) {
		*out++ = (char)point;
		return out;
	}
	int following = point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
	*out++ = (char)(0xff80 >> following | point >> 6 * following);
	while (following--)
		*out++ = (char)(0x80 | (point >> 6 * following & 0x3f));
	return out;
}

/* As UTF-8, cut to fit. */
static struct hs_text text_of_string(uint64_t string, char *buffer, size_t capacity)
{
	const struct {
		unsigned interned : 2, character_bytes : 3, is_compact : 1, is_ascii : 1;
	} *state = (const void *)(string + HS_PY_STRING_STATE);
	const struct hs_cpython_layout *layout = &python.layout;
	uint64_t data = !state->is_compact ? POINTER(string, layout->string.compact_bytes)
	                : state->is_ascii  ? string + layout->string.ascii_bytes
	                                   : string + layout->string.compact_bytes;

	char *out = buffer;
	uint64_t length = data ? POINTER(string, HS_PY_OBJECT_SIZE) : 0;
	for (uint64_t i = 0; i < length && out + 4 <= buffer + capacity; i++)
		out = put_utf8(out, state->character_bytes == 1   ? MEMBER(uint8_t, data, i)
		                    : state->character_bytes == 2 ? MEMBER(uint16_t, data, i * 2)
		                                                  : MEMBER(uint32_t, data, i * 4));
	return (struct hs_text){ buffer, (size_t)(out - buffer) };
}

static void describe_code(uint64_t code, struct hs_code_note *note, struct hs_code_texts *texts)
{
	const struct hs_cpython_layout *layout = &python.layout;
	uint64_t table = POINTER(code, layout->code.line_table);

	note->language = HS_LANGUAGE_PYTHON;
	note->name =
		text_of_string(POINTER(code, layout->code.name), texts->name, sizeof(texts->name));
	note->file =
		text_of_string(POINTER(code, layout->code.file), texts->file, sizeof(texts->file));
	note->first_line = MEMBER(uint32_t, code, layout->code.first_line);
	note->line_format = layout->line_format;
	note->part = (struct hs_text){ (const char *)(table + HS_PY_BYTES_DATA),
		                       POINTER(table, HS_PY_OBJECT_SIZE) };
}

const struct hs_interpreter_reader hs_cpython_reader = {
	.recognise = recognise,
	.start = start,
	.describe = describe,
	.read_frames = read_frames,
	.describe_code = describe_code,
	.is_shutting_down = is_shutting_down,
};
