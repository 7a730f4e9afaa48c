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

/* Writes the character for an escape of Rust's legacy mangling, and returns the escape's length. */
static size_t unescape(const char *text, char **out)
{
	static const char names[] = "$SP$@$BP$*$RF$&$LT$<$GT$>$LP$($RP$)";
	for (const char *name = names; *name; name += 5) {
		if (strncmp(text, name, 4) == 0)
			return *(*out)++ = name[4], 4;
	}
	if (strncmp(text, "$C$", 3) == 0)
		return *(*out)++ = ',', 3;

	size_t digits = strncmp(text, "$u", 2) == 0 ? strspn(text + 2, "0123456789abcdef") : 0;
	unsigned long code = digits && text[2 + digits] == '$' ? strtoul(text + 2, NULL, 16) : 0;
	if (code < ' ' || code > 0x10ffff)
		return 0;
	/* As UTF-8. */
	int following = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
	*(*out)++ = (char)((following ? 0xff80 >> following : 0) | code >> 6 * following);
	while (following--)
		*(*out)++ = (char)(0x80 | (code >> 6 * following & 0x3f));
	return digits + 3;
}

/* libiberty leaves the rest of a segment as it is once it meets a letter that is not ASCII. */
static void finish_legacy_rust(struct output *output)
{
	hs_vector_push(&output->text, '\0');
	char *out = strstr(output->text.items, "$u");
	for (const char *text = out; text && *text;) {
		size_t length = unescape(text, &out);
		if (length)
			text += length;
		else if (strncmp(text, "..", 2) == 0)
			out = mempcpy(out, "::", 2), text += 2;
		else
			*out++ = *text++;
	}
	output->text.count = out ? (size_t)(out - output->text.items) : output->text.count - 1;
}

static bool demangle_into(struct output *output, const char *symbol)
{
	if (setjmp(output->too_long))
		return false;
	/* Rust's older names are valid C++ names too, so Rust is asked first. */
	if (rust_demangle_callback(symbol, DMGL_NO_OPTS, append, output)) {
		if (symbol[1] == 'Z')
			finish_legacy_rust(output);
		return true;
	}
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
