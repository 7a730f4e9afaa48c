#include "preload/patch/symbol_lists.h"

#include <limits.h>
#include <string.h>

#include "common/identity.h"
#include "preload/base/libc.h"
#include "preload/modules/loader.h"

#define DEBUG_FOLDER "/usr/lib/debug"

/* GNU's table does not say how many there are. The last chain ends with the last symbol. */
static size_t count_symbols(const struct hs_dynamic_symbols *symbols)
{
	if (!symbols->gnu_hash)
		return symbols->old_hash ? symbols->old_hash[1] : 0;
	const uint32_t bucket_count = symbols->gnu_hash[0], first_hashed = symbols->gnu_hash[1];
	const uint32_t *buckets = symbols->gnu_hash + 4 + 2 * (size_t)symbols->gnu_hash[2];
	uint32_t last = 0;
	for (uint32_t i = 0; i < bucket_count; i++)
		last = HS_MAX(last, buckets[i]);
	while (last && !(buckets[bucket_count + last - first_hashed] & 1))
		last++;
	return last ? last + 1 : first_hashed;
}

struct hs_symbol_list hs_exported_symbols(const struct link_map *module)
{
	const struct hs_dynamic_symbols symbols = hs_symbols_of(module);
	return (struct hs_symbol_list){ symbols.table, count_symbols(&symbols), symbols.strings,
		                        SIZE_MAX };
}

/* Only sections are mapped, as the whole of a debug file may not fit under `ulimit -v`. */
struct elf_file {
	int fd;
	uint64_t size;
	Elf64_Ehdr header;
};

static bool read_at(const struct elf_file *file, void *copy, size_t size, uint64_t offset)
{
	return hs_syscall(SYS_pread64, file->fd, copy, size, offset) == (long)size;
}

static bool open_file(struct elf_file *file, const char *path)
{
	struct stat status;
	file->fd = hs_sys_open(path, O_RDONLY | O_NONBLOCK, 0);
	if (file->fd < 0)
		return false;
	if (hs_sys_fstat(file->fd, &status) && S_ISREG(status.st_mode) &&
	    read_at(file, &file->header, sizeof(file->header), 0) &&
	    memcmp(file->header.e_ident, ELFMAG, SELFMAG) == 0 &&
	    file->header.e_shentsize == sizeof(Elf64_Shdr)) {
		file->size = (uint64_t)status.st_size;
		return true;
	}
	hs_sys_close(file->fd);
	return false;
}

/* Its type is SHT_NULL unless all of it lies in the file. */
static Elf64_Shdr section_at(const struct elf_file *file, size_t index)
{
	Elf64_Shdr section;
	if (index < file->header.e_shnum &&
	    read_at(file, &section, sizeof(section),
	            file->header.e_shoff + index * sizeof(section)) &&
	    section.sh_offset <= file->size && section.sh_size <= file->size - section.sh_offset)
		return section;
	return (Elf64_Shdr){ .sh_type = SHT_NULL };
}

static const char *map_section(const struct elf_file *file, const Elf64_Shdr *section)
{
	size_t lead = section->sh_offset % HS_PAGE_BYTES;
	const char *pages = hs_sys_mmap(NULL, lead + section->sh_size, PROT_READ, MAP_PRIVATE,
	                                file->fd, (off_t)(section->sh_offset - lead));
	return pages == MAP_FAILED ? NULL : pages + lead;
}

static void unmap_section(const void *contents, size_t size)
{
	size_t lead = (uintptr_t)contents % HS_PAGE_BYTES;
	if (contents)
		hs_sys_munmap((char *)contents - lead, lead + size);
}

/* Linkers put these sections last but for a few. */
enum {
	SEARCHED_SECTIONS = 8
};

static Elf64_Shdr find_symbol_section(const struct elf_file *file)
{
	for (size_t age = 1; age <= SEARCHED_SECTIONS; age++) {
		const Elf64_Shdr section = section_at(file, file->header.e_shnum - age);
		if (section.sh_type == SHT_SYMTAB)
			return section;
	}
	return (Elf64_Shdr){ .sh_type = SHT_NULL };
}

/* False if the file has no symbols of its own. */
static bool find_in_file(struct hs_found_entries *found, const struct elf_file *file,
                         unsigned duties)
{
	const Elf64_Shdr table = find_symbol_section(file);
	const Elf64_Shdr names = section_at(file, table.sh_link);
	if (table.sh_type != SHT_SYMTAB || table.sh_offset % sizeof(uint64_t) ||
	    names.sh_type != SHT_STRTAB || !names.sh_size)
		return false;

	const struct hs_symbol_list symbols = { (const void *)map_section(file, &table),
		                                table.sh_size / sizeof(Elf64_Sym),
		                                map_section(file, &names), names.sh_size };
	bool is_sound = symbols.items && symbols.strings && !symbols.strings[names.sh_size - 1];
	if (is_sound)
		hs_entries_find(found, &symbols, duties);
	unmap_section(symbols.items, table.sh_size);
	unmap_section(symbols.strings, names.sh_size);
	return is_sound;
}

/* What .gnu_debuglink says. */
struct debug_link {
	char name[NAME_MAX + 1 + 2 * sizeof(uint32_t)];
	uint32_t crc32;
};

static bool read_debug_link(const struct elf_file *file, struct debug_link *link)
{
	static const char wanted[] = ".gnu_debuglink";
	const Elf64_Shdr names = section_at(file, file->header.e_shstrndx);

	for (size_t age = 1; age <= SEARCHED_SECTIONS; age++) {
		const Elf64_Shdr section = section_at(file, file->header.e_shnum - age);
		char name[sizeof(wanted)];
		if (section.sh_size <= sizeof(link->crc32) ||
		    section.sh_size > sizeof(link->name) ||
		    !read_at(file, name, sizeof(name), names.sh_offset + section.sh_name) ||
		    memcmp(name, wanted, sizeof(wanted)) != 0 ||
		    !read_at(file, link->name, section.sh_size, section.sh_offset))
			continue;
		char *crc = link->name + section.sh_size - sizeof(link->crc32);
		memcpy(&link->crc32, crc, sizeof(link->crc32));
		*crc = '\0';
		return true;
	}
	return false;
}

struct debug_search {
	struct hs_found_entries *found;
	unsigned duties;
	struct hs_build_id build_id;
	struct debug_link link;
	char path[PATH_MAX];
};

/* A wrong file would have us write into the midst of some other function. */
static bool is_debug_file(const struct debug_search *search, int fd)
{
	static uint8_t scratch[16 * HS_KIB];
	struct hs_identity identity = { 0 };
	if (!search->build_id.size)
		return hs_identity_checksum_file(&identity, fd, scratch, sizeof(scratch)) &&
		       identity.crc32 == search->link.crc32;
	hs_build_id_from_file(&identity.build_id, fd);
	return hs_build_id_equal(&identity.build_id, &search->build_id);
}

static bool try_debug_file(const struct debug_search *search)
{
	struct elf_file file;
	if (!open_file(&file, search->path))
		return false;
	bool is_found = is_debug_file(search, file.fd) &&
	                find_in_file(search->found, &file, search->duties);
	hs_sys_close(file.fd);
	return is_found;
}

static bool try_by_build_id(struct debug_search *search)
{
	char *next = search->path, *end = next + sizeof(search->path);
	next += hs_libc.snprintf(next, (size_t)(end - next), DEBUG_FOLDER "/.build-id/");
	for (size_t i = 0; i < search->build_id.size; i++)
		next += hs_libc.snprintf(next, (size_t)(end - next), i ? "%02x" : "%02x/",
		                         search->build_id.bytes[i]);
	hs_libc.snprintf(next, (size_t)(end - next), ".debug");
	return search->build_id.size && try_debug_file(search);
}

/* The places in which gdb looks. */
static bool try_by_link(struct debug_search *search)
{
	static const char *const formats[] = { "%s/%s", "%s/.debug/%s", DEBUG_FOLDER "%s/%s" };
	char folder[PATH_MAX] = "";
	hs_syscall(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", folder, sizeof(folder) - 1);
	char *last_slash = strrchr(folder, '/');
	if (!last_slash)
		return false;
	*last_slash = '\0';

	for (size_t i = 0; i < HS_COUNT_OF(formats); i++) {
		hs_libc.snprintf(search->path, sizeof(search->path), formats[i], folder,
		                 search->link.name);
		if (try_debug_file(search))
			return true;
	}
	return false;
}

static bool find_in_debug_file(struct hs_found_entries *found, const struct elf_file *executable,
                               unsigned duties)
{
	struct debug_search search = { .found = found, .duties = duties };
	hs_build_id_from_file(&search.build_id, executable->fd);
	return try_by_build_id(&search) ||
	       (read_debug_link(executable, &search.link) && try_by_link(&search));
}

/* It is not, if the program was started by naming ld.so. */
static bool is_the_executable(const struct elf_file *file)
{
	const struct dl_phdr_info info = hs_loader_describe(hs_first_module());
	Elf64_Phdr headers[32];
	size_t size = HS_MIN(info.dlpi_phnum * sizeof(*headers), sizeof(headers));
	return file->header.e_phnum == info.dlpi_phnum &&
	       read_at(file, headers, size, file->header.e_phoff) &&
	       memcmp(headers, info.dlpi_phdr, size) == 0;
}

void hs_entries_find_in_executable(struct hs_found_entries *found, unsigned duties)
{
	struct elf_file file;
	bool is_found = false;
	if (open_file(&file, "/proc/self/exe")) {
		is_found = is_the_executable(&file) && (find_in_file(found, &file, duties) ||
		                                        find_in_debug_file(found, &file, duties));
		hs_sys_close(file.fd);
	}
	if (!is_found) {
		const struct hs_symbol_list symbols = hs_exported_symbols(hs_first_module());
		hs_entries_find(found, &symbols, duties);
	}
}
