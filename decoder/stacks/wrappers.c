#include "decoder/stacks/wrappers.h"

#include <regex.h>
#include <string.h>

#include "decoder/base/match.h"
#include "decoder/base/memory.h"

/* For short names. One expression, because a large program has thousands of functions to try. */
static const char common_wrappers[] =
	"^("
	/* C, the usual names for "allocate or die", and ld.so's own inline functions. */
	"(__GI_)?(__)?(strdup|strndup|wcsdup|reallocarray)|x[nzi]?(m|c|re)?alloc(array)?|"
	"x(strdup|strndup|memdupz?|2n?realloc|palloc|mallocz)|do_xmalloc|(m|c|re)alloc|"
	/* C++ */
	"operator new.*|(std|__gnu_cxx)::.*|"
	"llvm::(safe_(m|c|re)alloc|allocate_buffer|(MallocAllocator|SmallVector[A-Za-z]*)::.*)|"
	/* Rust, beside its own std. */
	"(alloc|core|hashbrown)::.*|(__rustc::)?__(rust|rdl|rg)_(re)?alloc(_zeroed)?|"
	/* GLib, OpenSSL, CPython, Perl, Lua, SQLite and Redis. */
	"g_(try_)?(malloc0?|realloc)(_n)?|g_(strn?dup|memdup2|slice_alloc0?)|"
	"CRYPTO_(m|z|re)alloc|_?Py(Mem_(Raw)?|Object_)(M|C|Re)alloc|"
	"Perl_safesys(m|c|re)alloc|l_alloc|luaM_(malloc|realloc|saferealloc|growaux)_|"
	"sqlite3(Mem|Db)?(Malloc|Realloc).*|sqlite3_(m|re)alloc(64)?|"
	"z(try)?(m|c|re)alloc(_usable.*)?|zstrdup"
	")$";

static bool is_common_wrapper(const char *short_name)
{
	static regex_t regex;
	static bool compiled;

	if (!compiled && regcomp(&regex, common_wrappers, REG_EXTENDED | REG_NOSUB) != 0)
		hs_out_of_memory();
	compiled = true;
	return hs_regex_matches(&regex, short_name);
}

static bool matches_glob(const char *glob, const char *function, const char *short_name)
{
	hs_auto_free char *members = hs_format("%s::*", glob);
	return strcmp(glob, function) == 0 || hs_glob_matches(glob, function, 0) ||
	       hs_glob_matches(glob, short_name, 0) || hs_glob_matches(members, short_name, 0);
}

bool hs_is_wrappers_file(const struct hs_wrappers *wrappers, const char *file)
{
	static const char *const folders[] = { "library/alloc/src/", "library/core/src/",
		                               "library/std/src/", "/hashbrown-" };
	const char *suffix = wrappers->common && file ? strrchr(file, '.') : NULL;
	if (!suffix || strcmp(suffix, ".rs") != 0)
		return false;
	for (size_t i = 0; i < HS_COUNT_OF(folders); i++) {
		if (strstr(file, folders[i]))
			return true;
	}
	return false;
}

bool hs_is_wrapper(const struct hs_wrappers *wrappers, const char *function, const char *short_name)
{
	for (size_t i = 0; i < wrappers->glob_count; i++) {
		if (matches_glob(wrappers->globs[i], function, short_name))
			return true;
	}
	return wrappers->common && is_common_wrapper(short_name);
}
