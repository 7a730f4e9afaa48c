/* Any bytes as a module whose CRC is right, so that all of it is parsed. */
#include <sys/mman.h>

#include "common/block.h"
#include "decoder/base/memory.h"
#include "decoder/symbols/symbols.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	hs_auto_close int fd = memfd_create("fuzz.so", MFD_CLOEXEC);
	FUZZ_CHECK(write(fd, data, size) == (ssize_t)size);
	unsetenv("DEBUGINFOD_URLS");

	hs_auto_free char *path = hs_format("/proc/self/fd/%d", fd);
	const struct hs_identity identity = { .has_crc = true,
		                              .crc32 = hs_crc32(data, size),
		                              .file_bytes = size };
	struct hs_symbols *symbols = hs_symbols_new(&(struct hs_symbol_options){ 0 });
	struct hs_symbol_module *module =
		hs_symbols_module(symbols, path, &identity, HS_MODULE_LIBRARY);

	for (uint64_t offset = 0; offset < 0x1000; offset += 13) {
		const char *outermost = hs_symbol_module_function(module, offset);
		struct hs_source_frames frames = hs_symbol_module_resolve(module, offset);
		FUZZ_CHECK(frames.count > 0 &&
		           frames.items[frames.count - 1].function == outermost);
		const struct hs_variable *variable = hs_symbol_module_variable(module, offset);
		FUZZ_CHECK(!variable || offset - variable->offset < variable->size);
	}
	hs_symbols_free(symbols);
	return 0;
}
