/*
 * preload/interpreters/reader.h: what must be written to read one more interpreter.
 *
 * A reader runs inside the program's calls to malloc, on any thread and whatever locks that holds.
 * So it takes none of the interpreter's locks, and looks at the calling thread's frames alone.
 */
#pragma once

#include "common/interpreter.h"
#include "preload/base/symbols.h"

struct hs_script_frame {
	uint64_t frame; /* hs_interpreted_frame() */
	/*
	 * An address within the native frame that runs this one. 0 stands for the next native frame
	 * in the interpreter's `loop`, each of which runs one frame.
	 */
	uint64_t anchor;
};

struct hs_interpreter {
	const struct hs_interpreter_reader *reader;
	struct hs_address_range module;
	/* Needed only for frames without an anchor: a function, and what was moved out of it. */
	struct hs_address_range loop;
	struct hs_address_range cold_loop;
	bool is_executable;
};

/* Room for the texts of a note. The rest of the note is for its line table. */
struct hs_code_texts {
	char name[1024];
	char file[4096];
};

struct hs_interpreter_reader {
	/*
	 * Says whether a module that has just been mapped is this interpreter, of whatever version.
	 * It may not have been relocated yet. Sets `loop`, if that is needed.
	 */
	bool (*recognise)(const struct hs_dynamic_symbols *module, struct hs_interpreter *found);

	/*
	 * Called once, when the module's code has begun to run. If the result is that it can be
	 * read, the reader calls hs_code_died() from now on.
	 */
	enum hs_interpreter_status (*start)(void);

	/* Fills in all but the status. */
	void (*describe)(struct hs_interpreter_note *note);

	/* Up to `most` of the calling thread's frames, innermost first. Returns their number. */
	size_t (*read_frames)(struct hs_script_frame *frames, size_t most);

	/* For a code object of those frames. `part` is to be its whole line table. */
	void (*describe_code)(uint64_t code, struct hs_code_note *note,
	                      struct hs_code_texts *texts);

	/* Whether one thread may be taking down the frames of others, which still run. */
	bool (*is_shutting_down)(void);
};
