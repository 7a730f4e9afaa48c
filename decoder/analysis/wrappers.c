#include "decoder/analysis/wrappers.h"

#include <fnmatch.h>
#include <string.h>

#include "decoder/base/memory.h"

/* clang-format off */
static const char *const common_wrappers[] = {
	/* C, and the usual names for "allocate or die". */
	"?(__GI_)?(__)@(strdup|strndup|wcsdup|reallocarray)", "x?(n|z|i)@(m|c|re|)alloc?(array)",
	"x@(strdup|strndup|memdup|memdupz|2realloc|2nrealloc|palloc|mallocz)", "do_xmalloc",
	/* ld.so's own inline functions. */
	"malloc", "calloc", "realloc",
	/* C++ */
	"operator new*", "std::*", "__gnu_cxx::*",
	"llvm::@(safe_?(m|c|re)alloc|allocate_buffer|MallocAllocator::*|SmallVector*::*)",
	/* Rust, beside its own std. */
	"@(alloc|core|hashbrown)::*", "?(__rustc::)__@(rust|rdl|rg)_?(re)alloc?(_zeroed)",
	/* GLib, OpenSSL, CPython, Perl, Lua, SQLite and Redis. */
	"g_?(try_)@(malloc|malloc0|realloc)?(_n)", "g_@(strdup|strndup|memdup2|slice_alloc?(0))",
	"CRYPTO_@(m|z|re)alloc", "?(_)Py@(Mem_?(Raw)|Object_)@(M|C|Re)alloc",
	"Perl_safesys@(m|c|re)alloc", "l_alloc", "luaM_@(malloc|realloc|saferealloc|growaux)_",
	"sqlite3?(Mem|Db)@(Malloc|Realloc)*", "sqlite3_@(m|re)alloc?(64)",
	"z?(try)@(m|c|re)alloc?(_usable*)", "zstrdup",
};
/* clang-format on */

static bool matches_glob(const char *glob, const char *function, const char *short_name)
{
	hs_auto_free char *members = hs_format("%s::*", glob);
	return strcmp(glob, function) == 0 || fnmatch(glob, function, 0) == 0 ||
	       fnmatch(glob, short_name, 0) == 0 || fnmatch(members, short_name, 0) == 0;
}

bool hs_is_wrapper(const struct hs_wrappers *wrappers, const char *function, const char *short_name)
{
	for (size_t i = 0; i < wrappers->glob_count; i++) {
		if (matches_glob(wrappers->globs[i], function, short_name))
			return true;
	}
	for (size_t i = 0; wrappers->common && i < HS_COUNT_OF(common_wrappers); i++) {
		if (fnmatch(common_wrappers[i], short_name, FNM_EXTMATCH) == 0)
			return true;
	}
	return false;
}
