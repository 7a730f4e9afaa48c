#include "decoder/cli/attach/tracee.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <link.h>

#include "decoder/base/match.h"

#define SCOPE_FILE "/proc/sys/kernel/yama/ptrace_scope"

/* The process's memory is not trusted to be free of cycles. */
enum {
	MAX_CHAIN = 4096,
	MAX_NAME_BYTES = 64,
};

char *hs_proc_text(pid_t tid, const char *name, size_t *size)
{
	hs_auto_free char *path = hs_format("/proc/%d/%s", tid, name);
	hs_auto_close int fd = open(path, O_RDONLY | O_CLOEXEC);
	HS_VECTOR(char) text = { 0 };
	for (ssize_t got = 1; got > 0; text.count += (size_t)HS_MAX(got, 0)) {
		hs_vector_reserve(&text, text.count + 4 * HS_KIB + 1);
		got = read(fd, text.items + text.count, text.capacity - text.count - 1);
	}
	text.items[text.count] = '\0';
	if (size)
		*size = text.count;
	return text.items;
}

/* What follows the field's name, up to the end of its line; or an empty string. */
static const char *cut_field(char *status, const char *field)
{
	hs_auto_free char *label = hs_format("\n%s:\t", field);
	char *value = strstr(status, label);
	if (!value)
		return "";
	*strchrnul(value + 1, '\n') = '\0';
	return value + strlen(label);
}

uint64_t hs_proc_status_number(pid_t tid, const char *field)
{
	hs_auto_free char *status = hs_proc_text(tid, "status", NULL);
	const char *value = cut_field(status, field), *last = strrchr(value, '\t');
	return strtoull(last ? last : value, NULL, 10);
}

char hs_proc_state(pid_t tid)
{
	hs_auto_free char *status = hs_proc_text(tid, "status", NULL);
	const char *state = cut_field(status, "State");
	return *(*state ? state : "X");
}

hs_thread_ids hs_tracee_threads(pid_t pid)
{
	hs_thread_ids threads = { 0 };
	hs_auto_free char *path = hs_format("/proc/%d/task", pid);
	DIR *folder = opendir(path);
	for (const struct dirent *entry; folder && (entry = readdir(folder));) {
		pid_t tid = (pid_t)strtol(entry->d_name, NULL, 10);
		if (tid)
			hs_vector_push(&threads, tid);
	}
	if (folder)
		closedir(folder);
	return threads;
}

size_t hs_tracee_read_some(const struct hs_tracee *tracee, uint64_t address, void *copy,
                           size_t size)
{
	ssize_t got = pread(tracee->memory_fd, copy, size, (off_t)address);
	return (size_t)HS_MAX(got, 0);
}

bool hs_tracee_read(const struct hs_tracee *tracee, uint64_t address, void *copy, size_t size)
{
	return hs_tracee_read_some(tracee, address, copy, size) == size;
}

bool hs_tracee_write(const struct hs_tracee *tracee, uint64_t address, const void *bytes,
                     size_t size)
{
	return pwrite(tracee->memory_fd, bytes, size, (off_t)address) == (ssize_t)size;
}

static uint32_t read_u32(const struct hs_tracee *tracee, uint64_t table, uint64_t index)
{
	uint32_t value = 0;
	hs_tracee_read(tracee, table + index * sizeof(value), &value, sizeof(value));
	return value;
}

static bool is_definition(const struct hs_tracee *tracee, const struct hs_tracee_module *module,
                          uint32_t index, const char *name, Elf64_Sym *symbol)
{
	char seen[MAX_NAME_BYTES] = "";
	return hs_tracee_read(tracee, module->symbols + index * sizeof(*symbol), symbol,
	                      sizeof(*symbol)) &&
	       symbol->st_shndx != SHN_UNDEF &&
	       hs_tracee_read_some(tracee, module->strings + symbol->st_name, seen,
	                           sizeof(seen) - 1) &&
	       strcmp(seen, name) == 0;
}

static bool find_by_gnu_hash(const struct hs_tracee *tracee, const struct hs_tracee_module *module,
                             const char *name, Elf64_Sym *symbol)
{
	struct {
		uint32_t bucket_count, first_hashed, bloom_words, bloom_shift;
	} table;
	if (!hs_tracee_read(tracee, module->gnu_hash, &table, sizeof(table)) || !table.bucket_count)
		return false;
	uint32_t hash = 5381;
	for (const char *at = name; *at; at++)
		hash = hash * 33 + (uint8_t)*at;

	uint64_t buckets = module->gnu_hash + sizeof(table) + table.bloom_words * sizeof(uint64_t);
	uint32_t first = read_u32(tracee, buckets, hash % table.bucket_count);
	for (uint32_t index = first; first && index - first < MAX_CHAIN; index++) {
		/* The lowest bit marks the end of a chain. */
		uint32_t chained =
			read_u32(tracee, buckets, table.bucket_count + index - table.first_hashed);
		if ((chained | 1) == (hash | 1) &&
		    is_definition(tracee, module, index, name, symbol))
			return true;
		if (chained & 1)
			break;
	}
	return false;
}

/* Such a table is rare, and tells how many symbols there are. */
static bool find_among_all(const struct hs_tracee *tracee, const struct hs_tracee_module *module,
                           const char *name, Elf64_Sym *symbol)
{
	uint32_t count = module->old_hash ? read_u32(tracee, module->old_hash, 1) : 0;
	for (uint32_t index = 1; index < HS_MIN(count, HS_MIB); index++) {
		if (is_definition(tracee, module, index, name, symbol))
			return true;
	}
	return false;
}

struct hs_address_range hs_tracee_symbol(const struct hs_tracee *tracee,
                                         const struct hs_tracee_module *module, const char *name)
{
	Elf64_Sym symbol;
	if (!(module->gnu_hash ? find_by_gnu_hash : find_among_all)(tracee, module, name, &symbol))
		return (struct hs_address_range){ 0 };
	return (struct hs_address_range){ module->bias + symbol.st_value, symbol.st_size };
}

static void read_dynamic_section(const struct hs_tracee *tracee, struct hs_tracee_module *module,
                                 const Elf64_Phdr *header)
{
	Elf64_Dyn entries[256] = { 0 };
	hs_tracee_read_some(tracee, module->bias + header->p_vaddr, entries,
	                    HS_MIN(header->p_memsz, sizeof(entries) - sizeof(*entries)));
	for (const Elf64_Dyn *entry = entries; entry->d_tag; entry++) {
		/* The loader adds the bias to the entries of most modules. */
		uint64_t address = entry->d_un.d_ptr;
		address += hs_range_holds(module->extent, address) ? 0 : module->bias;
		if (entry->d_tag == DT_SYMTAB)
			module->symbols = address;
		else if (entry->d_tag == DT_STRTAB)
			module->strings = address;
		else if (entry->d_tag == DT_GNU_HASH)
			module->gnu_hash = address;
		else if (entry->d_tag == DT_HASH)
			module->old_hash = address;
	}
}

static bool read_headers(const struct hs_tracee *tracee, struct hs_tracee_module *module,
                         uint64_t start)
{
	Elf64_Ehdr file;
	if (!hs_tracee_read(tracee, start, &file, sizeof(file)) ||
	    memcmp(file.e_ident, ELFMAG, SELFMAG) != 0 || file.e_ident[EI_CLASS] != ELFCLASS64 ||
	    !file.e_phnum)
		return false;
	hs_vector_at_grown(&module->headers, file.e_phnum - 1U);
	if (!hs_tracee_read(tracee, start + file.e_phoff, module->headers.items,
	                    file.e_phnum * sizeof(Elf64_Phdr)))
		return false;

	bool has_code = false;
	hs_vector_for_each(header, &module->headers) {
		if (header->p_type != PT_LOAD)
			continue;
		if (!module->extent.start)
			module->bias = start - (header->p_vaddr - header->p_offset);
		uint64_t address = module->bias + header->p_vaddr;
		module->extent =
			(struct hs_address_range){ start, address + header->p_memsz - start };
		/* Otherwise the file is mapped as mere data. */
		const struct hs_tracee_area *area = hs_tracee_area_at(tracee, address);
		has_code |= header->p_flags & PF_X && area && area->is_executable &&
		            area->inode == module->inode;
	}
	return has_code;
}

static void free_module(struct hs_tracee_module *module)
{
	hs_vector_free(&module->headers);
	free(module->unwind_copy);
	free(module->path);
	free(module);
}

static void add_module(struct hs_tracee *tracee, const struct hs_tracee_area *area)
{
	hs_vector_for_each(known, &tracee->modules) {
		if ((*known)->extent.start == area->range.start && (*known)->inode == area->inode) {
			(*known)->is_mapped = true;
			return;
		}
	}

	struct hs_tracee_module *module = hs_new(struct hs_tracee_module);
	module->path = hs_strdup(area->name);
	module->inode = area->inode;
	if (!read_headers(tracee, module, area->range.start)) {
		free_module(module);
		return;
	}
	hs_vector_for_each(header, &module->headers) {
		if (header->p_type == PT_DYNAMIC)
			read_dynamic_section(tracee, module, header);
	}
	module->is_mapped = true;
	module->is_glibc = !area->inode || hs_glob_matches("*/libpthread[.-]*", area->name, 0) ||
	                   hs_tracee_symbol(tracee, module, "gnu_get_libc_version").start;
	module->defines_malloc = hs_tracee_symbol(tracee, module, "malloc").start;
	hs_vector_push(&tracee->modules, module);
}

static void forget_areas(struct hs_tracee *tracee)
{
	hs_vector_for_each(area, &tracee->areas)
		free(area->name);
	hs_vector_free(&tracee->areas);
}

static struct hs_tracee_area parse_area(char *line)
{
	struct hs_tracee_area area = { .range.start = strtoull(line, &line, 16) };
	area.range.size = strtoull(line + 1, &line, 16) - area.range.start;
	area.is_writable = line[strlen(" r")] == 'w';
	area.is_executable = line[strlen(" rw")] == 'x';
	area.offset = strtoull(line + strlen(" rwxp"), &line, 16);
	area.inode = strtoull(strchrnul(line + 1, ' '), &line, 10);
	area.name = hs_strdup(line + strspn(line, " "));
	return area;
}

static pid_t find_live_thread(pid_t pid)
{
	pid_t found = 0;
	hs_thread_ids threads = hs_tracee_threads(pid);
	for (size_t i = 0; i < threads.count && !found; i++)
		found = strchr("ZX", hs_proc_state(threads.items[i])) ? 0 : threads.items[i];
	hs_vector_free(&threads);
	return found;
}

/* Reading any other mapping, such as a device's, might have effects. */
static bool may_begin_module(const struct hs_tracee *tracee, const struct hs_tracee_area *area)
{
	if (!area->inode || area->offset)
		return strcmp(area->name, "[vdso]") == 0;
	for (const struct hs_tracee_area *later = area;
	     later < tracee->areas.items + tracee->areas.count && later->inode == area->inode;
	     later++) {
		if (later->is_executable)
			return true;
	}
	return false;
}

void hs_tracee_refresh(struct hs_tracee *tracee)
{
	tracee->live_thread = find_live_thread(tracee->pid);
	hs_auto_free char *maps = hs_proc_text(tracee->live_thread, "maps", NULL);
	forget_areas(tracee);
	for (char *rest = maps, *line; (line = strsep(&rest, "\n")) && *line;)
		hs_vector_push(&tracee->areas, parse_area(line));

	hs_vector_for_each(module, &tracee->modules)
		(*module)->is_mapped = false;
	hs_vector_for_each(area, &tracee->areas) {
		if (may_begin_module(tracee, area))
			add_module(tracee, area);
	}
}

const struct hs_tracee_area *hs_tracee_area_at(const struct hs_tracee *tracee, uint64_t address)
{
	hs_vector_for_each(area, &tracee->areas) {
		if (hs_range_holds(area->range, address))
			return area;
	}
	return NULL;
}

struct hs_tracee_module *hs_tracee_module_at(const struct hs_tracee *tracee, uint64_t address)
{
	hs_vector_for_each(module, &tracee->modules) {
		if ((*module)->is_mapped && hs_range_holds((*module)->extent, address))
			return *module;
	}
	return NULL;
}

/* The loader's list tells the program's libc from one that dlmopen has loaded. */
static void find_first_modules(struct hs_tracee *tracee)
{
	struct r_debug state = { 0 };
	hs_vector_for_each(module, &tracee->modules) {
		if (!hs_tracee_symbol(tracee, *module, "_rtld_global").start)
			continue;
		tracee->loader = *module;
		hs_tracee_read(tracee, hs_tracee_symbol(tracee, *module, "_r_debug").start, &state,
		               sizeof(state));
	}

	struct link_map link = { .l_next = state.r_map };
	for (int count = 0; count < MAX_CHAIN && link.l_next &&
	                    hs_tracee_read(tracee, (uintptr_t)link.l_next, &link, sizeof(link));
	     count++) {
		struct hs_tracee_module *module = hs_tracee_module_at(tracee, (uintptr_t)link.l_ld);
		if (count == 0)
			tracee->executable = module;
		if (!module || !module->inode)
			continue;
		hs_vector_push(&tracee->first_modules, module);
		if (module->is_glibc && module->defines_malloc)
			tracee->libc = module;
		if (tracee->libc && (module == tracee->loader || !link.l_next))
			break;
	}
}

static bool fail_for_lack_of_glibc(const struct hs_tracee *tracee, struct hs_error *err)
{
	if (tracee->loader)
		return hs_fail(err, "Its loader has not finished loading glibc.\nTry again.");
	hs_vector_for_each(area, &tracee->areas) {
		if (hs_glob_matches("*musl*", area->name, 0) && area->is_executable)
			return hs_fail(err,
			               "It is linked against musl, and the tracer needs glibc.\n"
			               "Build it against glibc.");
	}
	if (!tracee->modules.count)
		return hs_fail(err, "It is no 64-bit program, and the tracer is a 64-bit library.");
	return hs_fail(err, "It is statically linked, so it has no loader to load the tracer.\n"
	                    "Link it without -static.");
}

static unsigned long ptrace_scope(void)
{
	char text[8] = "";
	hs_auto_close int fd = open(SCOPE_FILE, O_RDONLY | O_CLOEXEC);
	return read(fd, text, sizeof(text) - 1) > 0 ? strtoul(text, NULL, 10) : 0;
}

bool hs_tracee_fail_for_rights(pid_t pid, struct hs_error *err)
{
	uint64_t tracer = hs_proc_status_number(pid, "TracerPid");
	unsigned long scope = ptrace_scope();
	if (tracer)
		return hs_fail(err,
		               "Process %" PRIu64
		               " is tracing it, and a process can have only one tracer.\n"
		               "Detach that debugger, then try again.",
		               tracer);
	if (scope >= 3)
		return hs_fail(err, "This system forbids attaching: " SCOPE_FILE " is 3.\n"
		                    "Start the program with 'heapscribe run' instead.");
	if (geteuid() == 0)
		return hs_fail(
			err,
			"Even root lacks the right to trace it here.\n"
			"In a container, add the capability SYS_PTRACE, or attach from the host.");
	if (scope)
		return hs_fail(err,
		               SCOPE_FILE " is %lu, so attaching takes CAP_SYS_PTRACE.\n"
		                          "Run this command with sudo.",
		               scope);
	return hs_fail(err, "It is another user's, or has changed its privileges.\n"
	                    "Run this command with sudo.");
}

bool hs_tracee_fail_as_gone(const struct hs_tracee *tracee, struct hs_error *err)
{
	return hs_fail(err, "It has %s meanwhile.",
	               find_live_thread(tracee->pid) ? "called exec" : "ended");
}

static bool check_identity(const struct hs_tracee *tracee, struct hs_error *err)
{
	uint64_t process = hs_proc_status_number(tracee->pid, "Tgid");
	if (!process)
		return hs_fail(err, "There is no such process.");
	if (process != (uint64_t)tracee->pid)
		return hs_fail(err, "That is a thread of process %" PRIu64 ". Name the process.",
		               process);
	if (!tracee->live_thread)
		return hs_fail(err, "It has ended.");
	if (tracee->pid == getpid() || !hs_proc_status_number(tracee->live_thread, "VmSize"))
		return hs_fail(err, "That is this command itself, or a thread of the kernel.");
	return true;
}

bool hs_tracee_open(struct hs_tracee *tracee, pid_t pid, struct hs_error *err)
{
	*tracee = (struct hs_tracee){ .pid = pid,
		                      .live_thread = find_live_thread(pid),
		                      .memory_fd = -1 };
	if (!check_identity(tracee, err))
		return false;
	hs_auto_free char *path = hs_format("/proc/%d/mem", tracee->live_thread);
	tracee->memory_fd = open(path, O_RDWR | O_CLOEXEC);
	if (tracee->memory_fd < 0)
		return errno == EACCES || errno == EPERM
		               ? hs_tracee_fail_for_rights(pid, err)
		               : hs_fail(err, "%s cannot be opened: %s.", path, strerror(errno));

	hs_tracee_refresh(tracee);
	find_first_modules(tracee);
	if (!tracee->areas.count)
		return hs_tracee_fail_as_gone(tracee, err);
	return (tracee->libc && tracee->executable) || fail_for_lack_of_glibc(tracee, err);
}

void hs_tracee_close(struct hs_tracee *tracee)
{
	hs_cleanup_close(&tracee->memory_fd);
	forget_areas(tracee);
	hs_vector_for_each(module, &tracee->modules)
		free_module(*module);
	hs_vector_free(&tracee->modules);
	hs_vector_free(&tracee->first_modules);
}
