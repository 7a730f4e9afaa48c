/*
 * symbolize FILE [DEBUG_DIR]: decoder/symbols/ without a trace, for comparing it with other tools.
 *
 * Reads "r OFFSET" (a return address) or "v OFFSET" (a variable) from each line, in hex. Answers
 * with a line "FUNCTION\tFILE\tLINE" for each frame, and an empty one.
 */
#include <fcntl.h>

#include "decoder/base/memory.h"
#include "decoder/symbols/symbols.h"

static void warn(void *context, const char *message)
{
	(void)context;
	fprintf(stderr, "warning: %s\n", message);
}

static void print_name(const char *name)
{
	for (; name && *name; name++)
		putchar(*name == '\t' || *name == '\n' ? ' ' : *name);
	putchar('\t');
}

static void print_place(const char *name, const char *file, uint32_t line)
{
	print_name(name);
	print_name(file);
	printf("%u\n", line);
}

static void answer(struct hs_symbol_module *module, char kind, uint64_t offset)
{
	if (kind == 'v') {
		const struct hs_variable *variable = hs_symbol_module_variable(module, offset);
		if (variable)
			print_place(variable->name, variable->file, variable->line);
		return;
	}
	const char *outermost = hs_symbol_module_function(module, offset);
	struct hs_source_frames frames = hs_symbol_module_resolve(module, offset);
	if (outermost != frames.items[frames.count - 1].function)
		abort();
	for (size_t i = 0; i < frames.count; i++)
		print_place(frames.items[i].function, frames.items[i].file, frames.items[i].line);
}

int main(int argc, char **argv)
{
	static char buffer[1 << 16];
	struct hs_identity identity = { 0 };
	hs_auto_close int fd = argc < 2 ? -1 : open(argv[1], O_RDONLY | O_CLOEXEC);
	if (fd < 0 || !hs_identity_checksum_file(&identity, fd, buffer, sizeof(buffer))) {
		fputs("usage: symbolize FILE [DEBUG_DIR]\n", stderr);
		return 2;
	}
	hs_build_id_from_file(&identity.build_id, fd);

	struct hs_symbols *symbols = hs_symbols_new(&(struct hs_symbol_options){
		.debug_dirs = (const char *const *)argv + 2,
		.debug_dir_count = (size_t)argc - 2,
		.warner.warn = warn,
	});
	struct hs_symbol_module *module =
		hs_symbols_module(symbols, argv[1], &identity, HS_MODULE_LIBRARY);
	while (fgets(buffer, sizeof(buffer), stdin)) {
		answer(module, buffer[0], strtoull(buffer + 1, NULL, 16));
		putchar('\n');
	}
	hs_symbols_free(symbols);
	return 0;
}
