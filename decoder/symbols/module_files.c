#include "decoder/symbols/module_files.h"

#include <errno.h>

#include "decoder/base/same_file.h"
#include "decoder/symbols/paths.h"

enum {
	CHECKSUM_BUFFER_BYTES = 128 << 10
};

/* A file of another size has changed whatever its CRC is; above this size none is taken. */
#define NEEDLESS_CHECKSUM_MAX_BYTES ((uint64_t)4 << 30)

struct inquiry {
	const struct hs_recorded_module *module;
	struct hs_search *search;
	struct hs_string_pool *strings;
	struct hs_module_files files;
};

static struct hs_identity checksum(int fd)
{
	struct hs_identity now = { 0 };
	hs_auto_free void *buffer = hs_resize(NULL, CHECKSUM_BUFFER_BYTES, 1);
	hs_identity_checksum_file(&now, fd, buffer, CHECKSUM_BUFFER_BYTES);
	return now;
}

static bool has_recorded_crc(const struct inquiry *inquiry, const struct hs_identity *now)
{
	const struct hs_identity *recorded = &inquiry->module->identity;
	return recorded->has_crc && now->has_crc && now->crc32 == recorded->crc32 &&
	       now->file_bytes == recorded->file_bytes;
}

static bool has_recorded_build_id(const struct inquiry *inquiry, const struct hs_elf_file *file)
{
	return file && file->build_id.size > 0 &&
	       hs_build_id_equal(&file->build_id, &inquiry->module->identity.build_id);
}

static enum hs_symbol_quality quality_of(const struct hs_elf_file *file)
{
	if (hs_elf_file_section(file, ".debug_info") && hs_elf_file_section(file, ".debug_line"))
		return HS_SYMBOLS_LINES;
	if (hs_elf_file_section(file, ".symtab") || hs_elf_file_section(file, ".gnu_debugdata"))
		return HS_SYMBOLS_FUNCTIONS;
	return hs_elf_file_section(file, ".dynsym") ? HS_SYMBOLS_EXPORTED : HS_SYMBOLS_NONE;
}

/* Says whether the file is better than all before it. */
static bool note_source(struct inquiry *inquiry, const struct hs_elf_file *file, const char *proof)
{
	struct hs_module_verdict *verdict = &inquiry->files.verdict;
	const char *path = hs_string_pool_add(inquiry->strings, file->path);
	if (file->damaged)
		inquiry->files.damaged_path = path;
	if (quality_of(file) <= verdict->quality)
		return false;
	verdict->quality = quality_of(file);
	verdict->symbol_file = path;
	verdict->proof = proof;
	inquiry->files.is_proved = true;
	return true;
}

static void accept_binary(struct inquiry *inquiry, struct hs_elf_file *file, const char *proof)
{
	inquiry->files.binary = file;
	inquiry->files.is_proved = true;
	note_source(inquiry, file, proof);

	struct hs_bytes link = hs_elf_section_contents(hs_elf_file_section(file, ".gnu_debuglink"));
	const char *name = hs_bytes_string(&link);
	if (name && *name) {
		hs_bytes_take(&link, -(strlen(name) + 1) % 4);
		inquiry->files.debuglink_crc = (uint32_t)hs_bytes_fixed(&link, 4);
		inquiry->files.debuglink = link.failed ? NULL : hs_path_name(name);
	}
}

static int open_recorded_path(struct inquiry *inquiry, char **path)
{
	const char *sysroot = inquiry->search->options.sysroot;
	*path = hs_format("%s%s", sysroot ? sysroot : "", inquiry->module->path);
	int fd = hs_open_regular_file(*path, &inquiry->files.status);
	if (fd < 0 && sysroot) {
		free(*path);
		*path = hs_strdup(inquiry->module->path);
		fd = hs_open_regular_file(*path, &inquiry->files.status);
	}
	inquiry->files.open_errno = fd < 0 ? errno : 0;
	return fd;
}

static void judge_recorded_path(struct inquiry *inquiry)
{
	const struct hs_identity *recorded = &inquiry->module->identity;
	struct hs_module_verdict *verdict = &inquiry->files.verdict;
	hs_auto_free char *path = NULL;
	hs_auto_close int fd = open_recorded_path(inquiry, &path);
	if (fd < 0) {
		verdict->status = HS_MODULE_MISSING;
		return;
	}

	uint64_t size = (uint64_t)inquiry->files.status.st_size;
	struct hs_identity now = { 0 };
	if (size == recorded->file_bytes || size <= NEEDLESS_CHECKSUM_MAX_BYTES)
		now = checksum(fd);
	verdict->has_crc_now = now.has_crc;
	verdict->crc32_now = now.crc32;
	verdict->status = !recorded->has_crc                ? HS_MODULE_UNVERIFIED
	                  : has_recorded_crc(inquiry, &now) ? HS_MODULE_OK
	                                                    : HS_MODULE_CHANGED;

	struct hs_elf_file *file = hs_elf_file_open(fd, path);
	inquiry->files.has_same_build_id = has_recorded_build_id(inquiry, file);
	bool trusts_build_id = !recorded->has_crc || inquiry->search->options.trust_build_id;
	if (verdict->status == HS_MODULE_OK && file)
		accept_binary(inquiry, file, "crc");
	else if (verdict->status == HS_MODULE_OK)
		inquiry->files.damaged_path = hs_string_pool_add(inquiry->strings, path);
	else if (trusts_build_id && inquiry->files.has_same_build_id)
		accept_binary(inquiry, file, "build-id");
	else
		hs_elf_file_close(file);
}

/* Under any name. The build-id alone does not clear it: a patched file keeps its build-id. */
static bool is_at_recorded_path(const struct inquiry *inquiry, const struct stat *status)
{
	struct stat here;
	return !inquiry->search->options.trust_build_id && inquiry->module->identity.has_crc &&
	       ((inquiry->files.open_errno == 0 &&
	         hs_is_same_file(status, &inquiry->files.status)) ||
	        (stat(inquiry->module->path, &here) == 0 && hs_is_same_file(status, &here)));
}

/* Why `file` is a debug file or an unstripped twin of the module, or NULL. */
static const char *prove_debug_file(const struct inquiry *inquiry, const struct hs_elf_file *file,
                                    int fd)
{
	if (has_recorded_build_id(inquiry, file))
		return "build-id";
	if (!inquiry->files.debuglink ||
	    strcmp(hs_path_name(file->path), inquiry->files.debuglink) != 0)
		return NULL;
	struct hs_identity now = checksum(fd);
	return now.has_crc && now.crc32 == inquiry->files.debuglink_crc ? "debuglink" : NULL;
}

static bool is_exact_copy(const struct inquiry *inquiry, int fd, const struct stat *status)
{
	if ((uint64_t)status->st_size != inquiry->module->identity.file_bytes)
		return false;
	struct hs_identity now = checksum(fd);
	return has_recorded_crc(inquiry, &now);
}

static bool has_the_best(const struct inquiry *inquiry)
{
	return inquiry->files.verdict.quality == HS_SYMBOLS_LINES;
}

static void consider(struct inquiry *inquiry, const char *path)
{
	struct stat status;
	hs_auto_close int fd = path ? hs_open_regular_file(path, &status) : -1;
	if (fd < 0 ||
	    (inquiry->files.open_errno == 0 && hs_is_same_file(&status, &inquiry->files.status)))
		return;
	struct hs_elf_file *file = hs_elf_file_open(fd, path);
	if (!file) {
		const char *suffix = strrchr(path, '.');
		if (suffix && strcmp(suffix, ".debug") == 0)
			inquiry->files.damaged_path = hs_string_pool_add(inquiry->strings, path);
		return;
	}
	if (!inquiry->files.binary && is_exact_copy(inquiry, fd, &status)) {
		accept_binary(inquiry, file, "crc");
		return;
	}

	const char *proof =
		is_at_recorded_path(inquiry, &status) ? NULL : prove_debug_file(inquiry, file, fd);
	if (proof && note_source(inquiry, file, proof)) {
		hs_elf_file_close(inquiry->files.debug);
		inquiry->files.debug = file;
	} else {
		hs_elf_file_close(file);
	}
}

static void consider_all(struct inquiry *inquiry, struct hs_candidates paths)
{
	for (size_t i = 0; i < paths.count && !has_the_best(inquiry); i++)
		consider(inquiry, paths.items[i]);
	hs_candidates_free(&paths);
}

static void search_directories(struct inquiry *inquiry)
{
	const struct hs_recorded_module *module = inquiry->module;
	const char *debuglink = inquiry->files.debuglink;
	if (!has_the_best(inquiry))
		consider_all(inquiry,
		             hs_search_conventional(inquiry->search, module->path,
		                                    &module->identity.build_id, debuglink));
	if (!has_the_best(inquiry))
		consider_all(inquiry,
		             hs_search_scanned(inquiry->search, &module->identity, debuglink));
}

static void ask_debuginfod(struct inquiry *inquiry, enum hs_debuginfod_kind kind)
{
	hs_auto_free char *path = hs_debuginfod_fetch(&inquiry->search->debuginfod, kind,
	                                              &inquiry->module->identity.build_id,
	                                              &inquiry->search->options.warner);
	consider(inquiry, path);
}

static const char *advise(const struct inquiry *inquiry)
{
	const struct hs_module_files *files = &inquiry->files;
	const struct hs_identity *recorded = &inquiry->module->identity;
	if (has_the_best(inquiry))
		return NULL;
	if (!files->is_proved && inquiry->files.damaged_path)
		return "Point to an intact copy or debug file with --debug-dir DIR.";
	if (!files->is_proved && !recorded->has_crc && recorded->build_id.size == 0)
		return "Make the file readable or link it with --build-id, then record again.";
	if (!files->is_proved && inquiry->files.has_same_build_id)
		return "Point to the original with --debug-dir DIR. The build-id is the same, so "
		       "if the "
		       "file was only stripped or signed, add --trust-build-id.";
	if (!files->is_proved)
		return "Point to the original build with --debug-dir DIR, or to its root with "
		       "--sysroot DIR.";
	if (recorded->build_id.size == 0 && !inquiry->files.debuglink)
		return "Build it with -g, then record again.";
	if (files->verdict.quality == HS_SYMBOLS_FUNCTIONS)
		return "Build it with -g, or point to its debug file with --debug-dir DIR.";
	if (hs_debuginfod_is_configured())
		return "Install its debug package, or point to an unstripped build with "
		       "--debug-dir DIR.";
	return "Install its debug package, set DEBUGINFOD_URLS, or point to an unstripped build "
	       "with --debug-dir DIR.";
}

/* Why the file at the recorded path is not simply used. */
static char *explain_status(const struct inquiry *inquiry)
{
	const struct hs_module_verdict *verdict = &inquiry->files.verdict;
	const struct hs_identity *recorded = &inquiry->module->identity;
	if (verdict->status == HS_MODULE_UNVERIFIED)
		return hs_format("The tracer could not take the file's CRC, and %s.",
		                 recorded->build_id.size ? "its build-id has changed"
		                                         : "it has no build-id");
	if (verdict->status == HS_MODULE_CHANGED && verdict->has_crc_now)
		return hs_format(
			"The file has changed: its CRC was %08x when recorded and is %08x now.",
			recorded->crc32, verdict->crc32_now);

	const char *reason =
		verdict->status == HS_MODULE_CHANGED  ? "has changed"
		: inquiry->files.open_errno == ENOENT ? "is missing"
		: inquiry->files.open_errno == ENODEV ? "is missing (this is no regular file)"
		: inquiry->files.open_errno == EACCES ? "cannot be read (permission denied)"
						      : "cannot be opened";
	return recorded->has_crc ? hs_format("The file %s; its CRC was %08x when recorded.", reason,
	                                     recorded->crc32)
	                         : hs_format("The file %s.", reason);
}

static char *compose_warning(const struct inquiry *inquiry)
{
	const struct hs_module_verdict *verdict = &inquiry->files.verdict;
	const char *path = inquiry->module->path;
	if (inquiry->files.damaged_path && !has_the_best(inquiry))
		return hs_format("frames in '%s' may be shown as addresses\n"
		                 "'%s' is damaged, or is no 64-bit ELF file.\n"
		                 "Point to an intact copy or debug file with --debug-dir DIR.",
		                 path, inquiry->files.damaged_path);
	if (verdict->status == HS_MODULE_OK ||
	    (verdict->status == HS_MODULE_UNVERIFIED && inquiry->files.has_same_build_id))
		return NULL;

	hs_auto_free char *reason = explain_status(inquiry);
	if (!verdict->symbol_file)
		return hs_format("frames in '%s' are shown as addresses\n%s\n%s", path, reason,
		                 verdict->advice);
	return hs_format("names in '%s' are taken from '%s', which has the recorded %s\n%s", path,
	                 verdict->symbol_file,
	                 strcmp(verdict->proof, "crc") == 0 ? "CRC" : verdict->proof, reason);
}

struct hs_module_files hs_module_files_check(const struct hs_recorded_module *module,
                                             struct hs_search *search,
                                             struct hs_string_pool *strings)
{
	struct inquiry inquiry = { module, search, strings,
		                   .files.verdict.status = HS_MODULE_UNVERIFIED };
	if (module->role != HS_MODULE_VDSO)
		judge_recorded_path(&inquiry);
	return inquiry.files;
}

struct hs_module_files hs_module_files_find(const struct hs_recorded_module *module,
                                            struct hs_search *search,
                                            struct hs_string_pool *strings,
                                            struct hs_module_files checked)
{
	struct inquiry inquiry = { module, search, strings, checked };
	if (module->role == HS_MODULE_VDSO)
		return checked;

	const char *known_debuglink = inquiry.files.debuglink;
	search_directories(&inquiry);
	if (inquiry.files.debuglink !=
	    known_debuglink) /* A copy was found, and it names a debug file. */
		search_directories(&inquiry);
	if (!has_the_best(&inquiry) && module->role != HS_MODULE_TRACER)
		ask_debuginfod(&inquiry, HS_DEBUGINFOD_DEBUG_FILE);
	if (!inquiry.files.is_proved && module->role != HS_MODULE_TRACER)
		ask_debuginfod(&inquiry, HS_DEBUGINFOD_EXECUTABLE);

	inquiry.files.verdict.advice = hs_string_pool_add(strings, advise(&inquiry));
	hs_auto_free char *warning = compose_warning(&inquiry);
	inquiry.files.warning = hs_string_pool_add(strings, warning);
	return inquiry.files;
}

void hs_module_files_close(struct hs_module_files *files)
{
	hs_elf_file_close(files->binary);
	hs_elf_file_close(files->debug);
}
