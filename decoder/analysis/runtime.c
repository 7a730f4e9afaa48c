#include "decoder/analysis/runtime.h"

#include <fnmatch.h>

#define EXCEPTION_POOL "C++ emergency pool for exceptions"

/* More than this many frames outside the loader's constructor calls means dlopen. */
enum {
	MOST_LOADER_START_FRAMES = 3
};

static bool module_is(const char *path, const char *glob)
{
	return path && fnmatch(glob, basename(path), FNM_EXTMATCH) == 0;
}

static bool is_loader(const char *path)
{
	return module_is(path, "@(ld-linux*.so*|ld-2.*.so)");
}

static bool is_libc(const char *path)
{
	return module_is(path, "@(libc.so*|libc-2.*.so)");
}

static const char *module_of(const struct hs_replay *replay, uint32_t stack)
{
	if (hs_stack_is_root(stack))
		return NULL;
	const struct hs_stacks *stacks = &replay->stacks;
	uint32_t module = hs_location_get(stacks, hs_stack_location(stacks, stack)).module;
	return module == HS_NO_MODULE ? NULL : replay->modules.files.items[module]->path;
}

/* By the functions that libc exports, so that it works without its debug file too. */
static const char *libc_label(struct hs_names *names, uint32_t stack)
{
	static const struct {
		const char *glob;
		const char *label;
	} owners[] = {
		{ "*_IO_?(w)file_doallocate", "stdio buffer" },
		{ "?(__GI_)setlocale", "locale data" },
		{ "*@(tzset?(_internal)|tz_convert)", "time zone data" },
		{ "*nss_@(database|module)_*", "name service data" },
	};

	struct hs_frame frame;
	struct hs_frame_cursor cursor = hs_all_frames_of(stack);
	while (is_libc(module_of(names->replay, cursor.stack)) &&
	       hs_frame_next(names, &cursor, &frame)) {
		for (size_t i = 0; frame.function && i < HS_COUNT_OF(owners); i++) {
			if (fnmatch(owners[i].glob, frame.function, FNM_EXTMATCH) == 0)
				return owners[i].label;
		}
	}
	return NULL;
}

const char *hs_runtime_label(struct hs_names *names, uint32_t stack)
{
	const struct hs_replay *replay = names->replay;
	const char *module = module_of(replay, stack);
	if (!module)
		return NULL;
	if (is_loader(module))
		return "dynamic loader's data";
	if (is_libc(module))
		return libc_label(names, stack);

	/* The pool is all that libstdc++'s constructors allocate, and its function has no symbol.
	 */
	if (module_is(module, "libstdc++.so*")) {
		while (module_of(replay, stack) == module)
			stack = hs_stack_parent(&replay->stacks, stack);
		return is_loader(module_of(replay, stack)) ? EXCEPTION_POOL : NULL;
	}

	uint32_t location = hs_stack_location(&replay->stacks, stack);
	struct hs_location place = hs_location_get(&replay->stacks, location);
	const char *function =
		hs_symbol_module_function(hs_names_module(names, place.module), place.offset);
	return function && strcmp(function, "_GLOBAL__sub_I_eh_alloc.cc") == 0 ? EXCEPTION_POOL
	                                                                       : NULL;
}

uint32_t hs_runtime_caller(const struct hs_replay *replay, uint32_t stack)
{
	for (const char *module; (module = module_of(replay, stack));) {
		if (!is_loader(module) && !is_libc(module) && !module_is(module, "libstdc++.so*"))
			break;
		stack = hs_stack_parent(&replay->stacks, stack);
	}
	return hs_stack_is_root(stack) ? HS_STACK_WHOLE : stack;
}

bool hs_is_at_startup(struct hs_names *names, struct hs_frame_cursor cursor)
{
	struct hs_frame frame;
	const char *name =
		hs_frame_next(names, &cursor, &frame) ? hs_frame_short_name(names, &frame) : NULL;
	if (!name)
		return false;
	if (is_loader(frame.module))
		return fnmatch("@(call_init|_dl_init|_dl_start_user)", name, FNM_EXTMATCH) == 0 &&
		       hs_stack_depth(&names->replay->stacks, cursor.stack) <=
		               MOST_LOADER_START_FRAMES;
	if (is_libc(frame.module))
		return fnmatch("@(__libc_start_*|start_thread|*clone?(3))", name, FNM_EXTMATCH) ==
		       0;
	return fnmatch("@(_start|std::*::__rust_begin_short_backtrace|"
	               "std::thread::_Invoker::_M_invoke|std::thread::_State_impl::_M_run)",
	               name, FNM_EXTMATCH) == 0;
}

bool hs_frame_is_glue(struct hs_names *names, const struct hs_frame *frame)
{
	const char *name = hs_frame_short_name(names, frame);
	return name && (strncmp(name, "std::", 5) == 0 || strncmp(name, "core::", 6) == 0) &&
	       fnmatch("@(std::__invoke*|std::_Function_handler::_M_invoke|std::function::operator*"
	               "|"
	               "core::ops::function::*)",
	               name, FNM_EXTMATCH) == 0;
}
