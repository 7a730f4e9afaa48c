#include "preload/modules/module_file.h"

#include <inttypes.h>
#include <limits.h>
#include <string.h>

#include "preload/base/libc.h"
#include "preload/base/pages.h"
#include "preload/base/proc.h"
#include "preload/modules/crc_cache.h"
#include "preload/record/clock.h"

#define DELETED " (deleted)"

/* For a smaller one, touching more pages of a buffer costs more than the reads that it saves. */
enum {
	LARGE_FILE_BYTES = 8 * HS_MIB
};

static void set_path(struct hs_loaded_module *module, const char *path, size_t length)
{
	length = HS_MIN(length, PATH_MAX);
	if (length >= module->path_capacity) {
		module->path = hs_pages_take(hs_align_up(length + 1, 256));
		module->path_capacity = module->path ? hs_align_up(length + 1, 256) : 0;
	}
	if (!module->path) {
		module->note.path = hs_text_of(NULL);
		return;
	}
	memcpy(module->path, path, length);
	module->path[length] = '\0';
	module->note.path = (struct hs_text){ module->path, length };
}

/* The kernel writes a newline in a path as \012. */
static void unescape_newlines(struct hs_loaded_module *module)
{
	for (char *at = module->path; at && (at = strstr(at, "\\012"));
	     module->note.path.size -= 3) {
		*at++ = '\n';
		memmove(at, at + 3, strlen(at + 3) + 1);
	}
}

/* Whether `fd` is the file that is mapped, and not one that has taken its name since. */
static bool is_mapped_file(const struct hs_loaded_module *module, int fd, const struct stat *status,
                           bool name_is_current)
{
	const struct hs_build_id *in_memory = &module->note.identity.build_id;
	struct hs_build_id in_file = { 0 };
	hs_build_id_from_file(&in_file, fd);
	if (in_memory->size && !hs_build_id_equal(&in_file, in_memory))
		return false;
	/* Stacked file systems may give /proc another inode number than they give stat. */
	return status->st_ino == module->inode || (name_is_current && in_memory->size);
}

/* Leaves errno set where there is no CRC. */
static void checksum_open_file(struct hs_loaded_module *module, int fd, bool name_is_current)
{
	static _Alignas(64) uint8_t scratch[256 * HS_KIB];
	struct hs_identity *identity = &module->note.identity;
	struct stat status;

	if (!hs_sys_fstat(fd, &status) || !S_ISREG(status.st_mode) ||
	    !is_mapped_file(module, fd, &status, name_is_current))
		errno = ESTALE;
	else if (!hs_crc_cache_find(&status, identity) &&
	         hs_identity_checksum_file(identity, fd, scratch,
	                                   status.st_size < LARGE_FILE_BYTES ? sizeof(scratch) / 4
	                                                                     : sizeof(scratch)))
		hs_crc_cache_add(&status, identity);
}

static bool checksum(struct hs_loaded_module *module, const char *path, bool name_is_current)
{
	int fd = hs_sys_open(path, O_RDONLY | O_NONBLOCK, 0);
	if (fd >= 0)
		checksum_open_file(module, fd, name_is_current);
	int error = errno;
	if (fd >= 0)
		hs_sys_close(fd);

	if (module->note.identity.has_crc)
		module->note.crc_errno = 0;
	else if (!module->note.crc_errno)
		module->note.crc_errno = (uint32_t)error;
	return module->note.identity.has_crc;
}

static void identify_from_area(struct hs_loaded_module *module, const struct hs_area *area)
{
	size_t length = strlen(area->name);
	bool is_deleted = length > strlen(DELETED) &&
	                  strcmp(area->name + length - strlen(DELETED), DELETED) == 0;
	set_path(module, area->name, length - (is_deleted ? strlen(DELETED) : 0));
	unescape_newlines(module);
	module->inode = area->inode;
	if (checksum(module, module->note.path.bytes, !is_deleted))
		return;

	/* A deleted file or a memfd may still be open under another name. */
	char map_file[64];
	hs_libc.snprintf(map_file, sizeof(map_file), "/proc/self/map_files/%" PRIx64 "-%" PRIx64,
	                 area->range.start, area->range.start + area->range.size);
	bool is_executable = module->note.role == HS_MODULE_EXECUTABLE;
	if (!checksum(module, is_executable ? "/proc/self/exe" : module->loader_name, false))
		checksum(module, map_file, false);
}

static bool lacks_path(const struct hs_loaded_module *module)
{
	return module->is_new && !module->note.path.bytes;
}

static bool visit_area(const struct hs_area *area, void *modules)
{
	bool wants_more = hs_clock_look_at_area(area);
	for (struct hs_loaded_module *module = modules; module; module = module->next) {
		if (!lacks_path(module))
			continue;
		if (area->inode && hs_range_holds(area->range, module->note.start))
			identify_from_area(module, area);
		else
			wants_more |= module->note.start > area->range.start;
	}
	return wants_more;
}

/* Without /proc there is only the name that the loader was given. */
static void identify_from_name(struct hs_loaded_module *module)
{
	const char *name = module->loader_name;
	if (module->note.role == HS_MODULE_EXECUTABLE && hs_auxiliary_value(AT_EXECFN))
		name = (const char *)hs_auxiliary_value(AT_EXECFN);

	char path[PATH_MAX] = "";
	if (name[0] != '/' && hs_syscall(SYS_getcwd, path, sizeof(path)) < 0)
		path[0] = '\0';
	size_t length = strlen(path);
	hs_libc.snprintf(path + length, sizeof(path) - length, "%s%s", length ? "/" : "", name);

	set_path(module, path, strlen(path));
	checksum(module, path, true);
}

void hs_module_files_identify(struct hs_loaded_module *modules)
{
	bool needs_areas = false;
	for (struct hs_loaded_module *module = modules; module; module = module->next) {
		if (lacks_path(module) && module->note.role == HS_MODULE_VDSO)
			module->note.path = hs_text_of("[vdso]");
		needs_areas |= lacks_path(module);
	}
	if (!needs_areas)
		return;

	hs_proc_for_each_area(visit_area, modules);
	for (struct hs_loaded_module *module = modules; module; module = module->next) {
		if (lacks_path(module))
			identify_from_name(module);
	}
}
