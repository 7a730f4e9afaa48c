#include "decoder/symbols/source.h"

#include <ctype.h>

#include "decoder/symbols/module.h"
#include "decoder/symbols/paths.h"

enum {
	SOURCE_MAX_BYTES = 256 << 20
};

static void read_line(FILE *file, uint32_t number, struct hs_source_line *line)
{
	int byte = 0;
	while (number > 1 && (byte = getc_unlocked(file)) != EOF)
		number -= byte == '\n';

	size_t size = 0;
	while (size + 1 < sizeof(line->text) && (byte = getc_unlocked(file)) != EOF &&
	       byte != '\n') {
		if (size > 0 || !isspace(byte))
			line->text[size++] = (char)(byte == '\t' ? ' ' : byte);
	}
	while (size > 0 && isspace((unsigned char)line->text[size - 1]))
		size--;
	line->text[size] = '\0';
}

FILE *hs_symbols_open_source(const struct hs_symbols *symbols, const char *path,
                             uint64_t *modified_unix_ns)
{
	const char *sysroot = symbols->search.options.sysroot;
	hs_auto_free char *in_sysroot = sysroot ? hs_format("%s/%s", sysroot, path) : NULL;
	struct stat status;
	FILE *file = sysroot ? hs_open_text_file(in_sysroot, &status) : NULL;
	if (!file)
		file = hs_open_text_file(path, &status);
	if (!file)
		return NULL;
	*modified_unix_ns =
		(uint64_t)status.st_mtim.tv_sec * 1000000000 + (uint64_t)status.st_mtim.tv_nsec;
	if (status.st_size <= SOURCE_MAX_BYTES)
		return file;
	fclose(file);
	return NULL;
}

bool hs_symbols_source_line(const struct hs_symbols *symbols, const char *path, uint32_t number,
                            struct hs_source_line *line)
{
	hs_auto_fclose FILE *file =
		path && number ? hs_symbols_open_source(symbols, path, &line->modified_unix_ns)
			       : NULL;
	if (!file)
		return false;
	read_line(file, number, line);
	return line->text[0] != '\0';
}
