#include "preload/interpreters/interpreters.h"

#include "preload/base/lock.h"
#include "preload/base/log.h"
#include "preload/interpreters/cpython.h"

static const struct hs_interpreter_reader *const readers[] = { &hs_cpython_reader };

enum {
	/* More than a code note's numbers and lengths can take. */
	NUMBERS_BYTES = 16 * HS_VARINT_MAX_BYTES,
	WAIT_STEP_NS = 100 * 1000,
	MAX_WAIT_STEPS = 10 * 1000,
};

_Static_assert(sizeof(struct hs_code_texts) + NUMBERS_BYTES < HS_NOTE_MAX_BYTES,
               "each note has room for a part of the table");

const struct hs_interpreter *_Atomic hs_interpreter;

static _Atomic int reading_threads;

/* Changed under HS_LOCK_MODULES. */
static struct hs_interpreter loaded;
static _Atomic enum {
	NOT_STARTED,
	READABLE,
	UNREADABLE
} state;
static enum hs_interpreter_status status;
static _Atomic uint32_t current_trace;
static bool is_wanted_in_trace;
static bool is_described_in_trace;

static void start_afresh(void)
{
	hs_codes_forget();
	is_described_in_trace = false;
	hs_interpreter = loaded.reader && is_wanted_in_trace ? &loaded : NULL;
}

void hs_interpreters_follow_trace(uint32_t trace, bool is_wanted)
{
	if (current_trace == trace)
		return;
	hs_lock(HS_LOCK_MODULES);
	if (current_trace != trace) {
		is_wanted_in_trace = is_wanted;
		/* A forked child lacks the threads that were reading. */
		reading_threads = 0;
		start_afresh();
		current_trace = trace;
	}
	hs_unlock(HS_LOCK_MODULES);
}

static struct hs_interpreter *look_for_interpreter(const struct hs_loaded_module *module)
{
	const struct hs_dynamic_symbols symbols = hs_symbols_of(module->link_map);
	for (size_t i = 0; i < HS_COUNT_OF(readers); i++) {
		struct hs_interpreter found = {
			.reader = readers[i],
			.module = hs_module_range(module),
			.is_executable = module->note.role == HS_MODULE_EXECUTABLE,
		};
		if (readers[i]->recognise(&symbols, &found)) {
			hs_log_debug("%s is an interpreter", module->note.path.bytes);
			loaded = found;
			state = NOT_STARTED;
			start_afresh();
			return &loaded;
		}
	}
	return NULL;
}

struct hs_interpreter *hs_interpreters_follow_module(const struct hs_loaded_module *module,
                                                     bool is_loaded)
{
	if (is_loaded)
		return loaded.reader ? NULL : look_for_interpreter(module);
	if (loaded.reader && module->note.start == loaded.module.start) {
		hs_interpreter = NULL;
		loaded.reader = NULL;
	}
	return NULL;
}

static void describe_once(struct hs_lane_writer *lane)
{
	if (is_described_in_trace)
		return;
	struct hs_note note = { .type = HS_NOTE_INTERPRETER, .interpreter.status = status };
	loaded.reader->describe(&note.interpreter);
	hs_lane_note(lane, &note);
	is_described_in_trace = true;
}

static void admit(void *lane)
{
	hs_lock(HS_LOCK_MODULES);
	if (state == NOT_STARTED) {
		status = loaded.reader->start();
		state = status == HS_INTERPRETER_READ ? READABLE : UNREADABLE;
	}
	if (state == UNREADABLE) {
		describe_once(lane);
		hs_interpreter = NULL;
	}
	hs_unlock(HS_LOCK_MODULES);
}

bool hs_interpreter_admit(struct hs_lane_writer *lane)
{
	if (state != READABLE)
		hs_run_critical(lane->tracer_stack, admit, lane);
	return state == READABLE;
}

/* The flag cannot change between the two, because only this thread could start another. */

void hs_interpreter_begin_reading(void)
{
	if (!hs_is_single_threaded())
		reading_threads++;
}

void hs_interpreter_end_reading(void)
{
	if (!hs_is_single_threaded())
		reading_threads--;
}

void hs_interpreter_await_readers(void)
{
	/* Only a thread that is in the interpreter counts itself, so that is still loaded. */
	if (reading_threads <= 0 || !loaded.reader->is_shutting_down())
		return;
	/* The wait is limited because a signal handler may have jumped out of a reader. */
	for (int step = 0; reading_threads > 0 && step < MAX_WAIT_STEPS; step++)
		hs_sys_pause(WAIT_STEP_NS);
	if (reading_threads > 0)
		reading_threads = 0;
}

static void write_code(struct hs_lane_writer *lane, uint64_t address)
{
	struct hs_code_texts texts;
	struct hs_note note = { .type = HS_NOTE_CODE, .code.address = address };
	struct hs_code_note *code = &note.code;
	loaded.reader->describe_code(address, code, &texts);

	const struct hs_text table = code->part;
	size_t room = HS_NOTE_MAX_BYTES - NUMBERS_BYTES - code->name.size - code->file.size;
	code->table_bytes = (uint32_t)table.size;
	do {
		code->part = (struct hs_text){ table.bytes + code->part_offset,
			                       HS_MIN(table.size - code->part_offset, room) };
		hs_lane_note(lane, &note);
		code->part_offset += (uint32_t)code->part.size;
	} while (code->part_offset < table.size);
}

struct code_request {
	struct hs_lane_writer *lane;
	uint64_t code;
};

static void write_code_once(void *argument)
{
	const struct code_request *request = argument;
	hs_lock(HS_LOCK_MODULES);
	/* Not before the first code runs, by when the interpreter has read its own settings. */
	describe_once(request->lane);
	if (!hs_code_is_written(request->code)) {
		write_code(request->lane, request->code);
		hs_code_mark_written(request->code);
	}
	hs_unlock(HS_LOCK_MODULES);
}

void hs_interpreter_write_codes(struct hs_lane_writer *lane, const struct hs_script_frame *frames,
                                size_t count)
{
	for (size_t i = 0; i < count; i++) {
		uint64_t code = hs_interpreted_code(frames[i].frame);
		if (hs_unlikely(!hs_code_is_written(code)))
			hs_run_critical(lane->tracer_stack, write_code_once,
			                &(struct code_request){ lane, code });
	}
}
