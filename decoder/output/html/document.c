#include "decoder/output/html/document.h"

#include <libdeflate.h>
#include <string.h>

#include "decoder/base/memory.h"

enum {
	COMPRESSION_LEVEL = 4
};

static void put_base64(FILE *file, const unsigned char *bytes, size_t size)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

	for (size_t at = 0; at < size; at += 3) {
		size_t count = HS_MIN(size - at, 3);
		uint32_t group = 0;
		for (size_t i = 0; i < count; i++)
			group |= (uint32_t)bytes[at + i] << (16 - 8 * i);
		for (size_t i = 0; i < 4; i++)
			putc_unlocked(i <= count ? digits[group >> (18 - 6 * i) & 63] : '=', file);
	}
}

static void put_compressed(FILE *file, const char *data, size_t size)
{
	struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(COMPRESSION_LEVEL);
	if (!compressor)
		hs_out_of_memory();

	size_t room = libdeflate_gzip_compress_bound(compressor, size);
	hs_auto_free unsigned char *bytes = hs_resize(NULL, room, 1);
	put_base64(file, bytes, libdeflate_gzip_compress(compressor, data, size, bytes, room));
	libdeflate_free_compressor(compressor);
}

static bool has_extension(const struct hs_web_file *source, const char *extension)
{
	return strcmp(strrchr(source->name, '.'), extension) == 0;
}

static void put_styles(FILE *file)
{
	for (const struct hs_web_file *source = hs_web_files; source->name; source++) {
		if (has_extension(source, ".css"))
			fwrite(source->bytes, 1, source->size, file);
	}
}

/* The members of an import map, which lets the modules stay modules without a bundler. */
static void put_modules(FILE *file)
{
	const char *separator = "";

	for (const struct hs_web_file *source = hs_web_files; source->name; source++) {
		if (!has_extension(source, ".js"))
			continue;
		fprintf(file, "%s\"web/%s\": \"data:text/javascript;base64,", separator,
		        source->name);
		put_base64(file, source->bytes, source->size);
		putc('"', file);
		separator = ",\n";
	}
}

/* Copies the text before `placeholder`, and returns the text after it. */
static const char *put_until(FILE *file, const char *text, const char *placeholder)
{
	const char *found = strstr(text, placeholder);
	fwrite(text, 1, (size_t)(found - text), file);
	return found + strlen(placeholder);
}

void hs_html_write_document(FILE *file, const char *data, size_t size)
{
	const struct hs_web_file *page = hs_web_files;
	while (!has_extension(page, ".html"))
		page++;

	const char *rest = put_until(file, (const char *)page->bytes, "@STYLES@");
	put_styles(file);
	rest = put_until(file, rest, "@MODULES@");
	put_modules(file);
	rest = put_until(file, rest, "@DATA@");
	put_compressed(file, data, size);
	fputs(rest, file);
}
