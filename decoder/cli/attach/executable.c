#include "decoder/cli/attach/executable.h"

#include <fcntl.h>

#include "decoder/symbols/module_files.h"

/* Empty if the file has no such table. */
static struct hs_symbol_list list_of(struct hs_elf_file *file, const char *table,
                                     const char *strings)
{
	if (!file)
		return (struct hs_symbol_list){ 0 };
	const struct hs_bytes items = hs_elf_section_contents(hs_elf_file_section(file, table));
	const struct hs_bytes names = hs_elf_section_contents(hs_elf_file_section(file, strings));
	if (items.failed || names.failed || !names.size || names.data[names.size - 1] ||
	    (uintptr_t)items.data % sizeof(uint64_t))
		return (struct hs_symbol_list){ 0 };
	return (struct hs_symbol_list){ (const void *)items.data, items.size / sizeof(Elf64_Sym),
		                        (const char *)names.data, names.size };
}

static bool find_in(struct hs_elf_file *file, unsigned duties, struct hs_found_entries *found)
{
	const struct hs_symbol_list symbols = list_of(file, ".symtab", ".strtab");
	if (symbols.count)
		hs_entries_find(found, &symbols, duties);
	return symbols.count;
}

static bool find_in_debug_file(const struct hs_recorded_module *module,
                               struct hs_symbol_options options, unsigned duties,
                               struct hs_found_entries *found)
{
	struct hs_search search = { .options = options };
	struct hs_string_pool strings = { 0 };
	struct hs_module_files files = hs_module_files_find(
		module, &search, &strings, hs_module_files_check(module, &search, &strings));
	bool is_found = find_in(files.debug, duties, found) || find_in(files.binary, duties, found);
	hs_module_files_close(&files);
	hs_string_pool_free(&strings);
	hs_search_free(&search);
	return is_found;
}

static bool find_elsewhere(const struct hs_tracee *tracee, int fd, struct hs_symbol_options options,
                           unsigned duties, struct hs_found_entries *found)
{
	uint8_t scratch[64 * HS_KIB];
	struct hs_recorded_module module = { tracee->executable->path,
		                             .role = HS_MODULE_EXECUTABLE };
	hs_build_id_from_file(&module.identity.build_id, fd);
	if (!hs_identity_checksum_file(&module.identity, fd, scratch, sizeof(scratch)))
		return false;
	if (find_in_debug_file(&module, options, duties, found))
		return true;
	hs_auto_free char *root = hs_format("/proc/%d/root", tracee->live_thread);
	options.sysroot = root;
	return find_in_debug_file(&module, options, duties, found);
}

/* Each known allocator gives memory back in this way. The search may mean a download. */
static bool imports_madvise(const struct hs_symbol_list *dynamic)
{
	static const char name[] = "\0madvise";
	return dynamic->count &&
	       memmem(dynamic->strings, dynamic->string_bytes, name, sizeof(name));
}

/* /proc/PID/exe is ld.so if the program was started by naming that. */
static int open_executable(const struct hs_tracee *tracee)
{
	hs_auto_free char *link = hs_format("/proc/%d/exe", tracee->live_thread);
	hs_auto_free char *path =
		hs_format("/proc/%d/root%s", tracee->live_thread, tracee->executable->path);
	struct stat status;
	if (stat(link, &status) == 0 && status.st_ino != tracee->loader->inode)
		return open(link, O_RDONLY | O_CLOEXEC);
	bool is_same = stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
	               status.st_ino == tracee->executable->inode;
	return is_same ? open(path, O_RDONLY | O_CLOEXEC) : -1;
}

void hs_tracee_find_entries(const struct hs_tracee *tracee, struct hs_symbol_options options,
                            struct hs_found_entries *found)
{
	unsigned duties = tracee->executable->defines_malloc ? HS_PROVIDES_MALLOC : 0;
	hs_auto_close int fd = open_executable(tracee);
	struct hs_elf_file *file = fd < 0 ? NULL : hs_elf_file_open(fd, tracee->executable->path);
	const struct hs_symbol_list dynamic = list_of(file, ".dynsym", ".dynstr");

	if (!find_in(file, duties, found) && !((duties || imports_madvise(&dynamic)) &&
	                                       find_elsewhere(tracee, fd, options, duties, found)))
		hs_entries_find(found, &dynamic, duties);
	hs_elf_file_close(file);
}
