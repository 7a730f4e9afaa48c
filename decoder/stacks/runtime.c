#include "decoder/stacks/runtime.h"

#include "decoder/base/match.h"

#define EXCEPTION_POOL "C++ emergency pool for exceptions"

/* More than this many frames outside the loader's constructor calls means dlopen. */
enum {
	MOST_LOADER_START_FRAMES = 3
};

/* Most names differ before the glob's first star, which is quicker to see without fnmatch. */
static bool may_match(const char *name, const char *glob)
{
	while (*glob && *glob == *name)
		glob++, name++;
	return *glob == '*' || *glob == *name;
}

/* `globs` ends with NULL. */
static bool matches_any(const char *name, const char *const *globs)
{
	for (; name && *globs; globs++) {
		if (may_match(name, *globs) && hs_glob_matches(*globs, name, 0))
			return true;
	}
	return false;
}

#define GLOBS(...) ((const char *const[]){ __VA_ARGS__, NULL })

static bool is_loader(const char *path)
{
	return path && matches_any(basename(path), GLOBS("ld-linux*.so*", "ld-2.*.so"));
}

bool hs_module_is_libc(const char *path)
{
	return path && matches_any(basename(path), GLOBS("libc.so*", "libc-2.*.so"));
}

static bool is_libstdcxx(const char *path)
{
	return matches_any(basename(path), GLOBS("libstdc++.so*"));
}

static const char *module_of(const struct hs_stacks *stacks, uint32_t stack)
{
	return hs_location_module(stacks, hs_stack_location(stacks, stack));
}

static const char *libc_label(struct hs_stacks *stacks, uint32_t stack)
{
	const struct {
		const char *const *globs;
		const char *label;
	} owners[] = {
		{ GLOBS("*_IO_file_doallocate", "*_IO_wfile_doallocate"), "stdio buffer" },
		{ GLOBS("setlocale", "__GI_setlocale"), "locale data" },
		{ GLOBS("*tzset", "tzset_internal", "__tz_convert"), "time zone data" },
		{ GLOBS("*nss_database_*", "*nss_module_*"), "name service data" },
	};

	struct hs_frame frame;
	struct hs_frame_cursor cursor = hs_all_frames_of(stack);
	while (hs_module_is_libc(module_of(stacks, cursor.stack)) &&
	       hs_frame_next(stacks, &cursor, &frame)) {
		for (size_t i = 0; i < HS_COUNT_OF(owners); i++) {
			if (matches_any(frame.function, owners[i].globs))
				return owners[i].label;
		}
	}
	return NULL;
}

const char *hs_runtime_label(struct hs_stacks *stacks, uint32_t stack)
{

	const char *module = module_of(stacks, stack);
	if (!module)
		return NULL;
	if (is_loader(module))
		return "dynamic loader's data";
	if (hs_module_is_libc(module))
		return libc_label(stacks, stack);

	/*
	 * The pool is all that libstdc++'s constructors allocate, and its function has no symbol.
	 */
	if (is_libstdcxx(module)) {
		while (module_of(stacks, stack) == module)
			stack = hs_stack_parent(stacks, stack);
		return is_loader(module_of(stacks, stack)) ? EXCEPTION_POOL : NULL;
	}

	const char *function = hs_location_function(stacks, hs_stack_location(stacks, stack));
	return function && strcmp(function, "_GLOBAL__sub_I_eh_alloc.cc") == 0 ? EXCEPTION_POOL
	                                                                       : NULL;
}

uint32_t hs_runtime_caller(const struct hs_stacks *stacks, uint32_t stack)
{
	for (const char *module; (module = module_of(stacks, stack));) {
		if (!is_loader(module) && !hs_module_is_libc(module) && !is_libstdcxx(module))
			break;
		stack = hs_stack_parent(stacks, stack);
	}
	return hs_stack_is_root(stack) ? HS_STACK_WHOLE : stack;
}

bool hs_is_at_startup(struct hs_stacks *stacks, struct hs_frame_cursor cursor)
{
	struct hs_frame frame;
	const char *name =
		hs_frame_next(stacks, &cursor, &frame) ? hs_frame_short_name(stacks, &frame) : NULL;
	if (!name || hs_frame_language(&frame))
		return false;
	if (is_loader(frame.module))
		return matches_any(name, GLOBS("call_init", "_dl_init", "_dl_start_user")) &&
		       hs_stack_depth(stacks, cursor.stack) <= MOST_LOADER_START_FRAMES;
	if (hs_module_is_libc(frame.module))
		return matches_any(name,
		                   GLOBS("__libc_start_*", "start_thread", "*clone", "*clone3"));
	return matches_any(name, GLOBS("_start", "std::*::__rust_begin_short_backtrace",
	                               "std::thread::_Invoker::_M_invoke",
	                               "std::thread::_State_impl::_M_run"));
}

bool hs_frame_is_glue(struct hs_stacks *stacks, const struct hs_frame *frame)
{
	return matches_any(hs_frame_short_name(stacks, frame),
	                   GLOBS("std::__invoke*", "std::_Function_handler::_M_invoke",
	                         "std::function::operator()", "core::ops::function::*"));
}

bool hs_stack_is_loaders(const struct hs_stacks *stacks, uint32_t stack)
{
	return is_loader(module_of(stacks, stack));
}
