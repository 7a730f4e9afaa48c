#include "decoder/symbols/demangle.h"

#include <setjmp.h>

#include "decoder/base/vector.h"

/* Otherwise libiberty declares a basename() that clashes with glibc's. */
#define HAVE_DECL_BASENAME 1
#ifdef HS_LIBIBERTY_AT_TOP
#include <demangle.h>
#else
#include <libiberty/demangle.h>
#endif

enum {
	/*
	 * The demangler takes stack in proportion. Its own limit, 1 KiB, is too low for real C++.
	 */
	MANGLED_MAX_BYTES = 16 << 10,
	/* Back-references let a short name expand exponentially. */
	DEMANGLED_MAX_BYTES = 256 << 10,
};

struct output {
	HS_VECTOR(char) text;
	jmp_buf too_long;
};

static void append(const char *piece, size_t size, void *context)
{
	struct output *output = context;
	if (output->text.count + size > DEMANGLED_MAX_BYTES)
		longjmp(output->too_long, 1);
	hs_vector_reserve(&output->text, output->text.count + size);
	memcpy(output->text.items + output->text.count, piece, size);
	output->text.count += size;
}

static bool demangle_into(struct output *output, const char *symbol)
{
	if (setjmp(output->too_long))
		return false;
	/* Rust's older names are valid C++ names too, so Rust is asked first. */
	if (rust_demangle_callback(symbol, DMGL_NO_OPTS, append, output))
		return true;
	output->text.count = 0;
	return cplus_demangle_v3_callback(
		symbol, DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP | DMGL_NO_RECURSE_LIMIT, append,
		output);
}

/* Dots also occur inside the names of Go and older Rust, so only known suffixes count. */
static bool is_clone_suffix(const char *dot)
{
	static const char *const words[] = { "cold",     "constprop",  "isra",       "part",
		                             "lto_priv", "localalias", "llvm",       "__uniq",
		                             "__part",   "_omp_fn",    "specialized" };
	for (size_t i = 0; i < HS_COUNT_OF(words); i++) {
		size_t length = strlen(words[i]);
		if (strncmp(dot + 1, words[i], length) == 0 &&
		    (dot[1 + length] == '.' || dot[1 + length] == '\0'))
			return true;
	}
	/* A function's static variable is "name.3". */
	return dot[1] != '\0' && dot[1 + strspn(dot + 1, "0123456789")] == '\0';
}

static void cut_suffixes(char *symbol)
{
	symbol[1 + strcspn(symbol + 1, "@")] = '\0';
	for (char *dot = symbol; (dot = strchr(dot + 1, '.'));) {
		if (dot[-1] != '.' && is_clone_suffix(dot)) {
			*dot = '\0';
			return;
		}
	}
}

const char *hs_demangle(struct hs_string_pool *pool, const char *symbol)
{
	if (!symbol || !*symbol)
		return NULL;
	hs_auto_free char *bare = hs_strdup(symbol);
	cut_suffixes(bare);

	struct output output = { 0 };
	bool demangled = bare[0] == '_' && strlen(bare) <= MANGLED_MAX_BYTES &&
	                 demangle_into(&output, bare) && output.text.count > 0;
	const char *name =
		demangled ? hs_string_pool_add_bytes(pool, output.text.items, output.text.count)
			  : hs_string_pool_add(pool, bare);
	hs_vector_free(&output.text);
	return name;
}
