#include "decoder/cli/run/program.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>

#include "decoder/base/match.h"
#include "decoder/base/memory.h"

enum {
	MOST_INTERPRETERS = 4, /* As in the kernel. */
	HEAD_BYTES = 256,
};

/* The linker's name for this executable's own ELF header. */
extern const Elf64_Ehdr own_header __asm__("__ehdr_start");

static bool is_runnable(const char *path)
{
	struct stat status;
	if (stat(path, &status) != 0)
		return false;
	errno = S_ISDIR(status.st_mode) ? EISDIR : EACCES;
	return S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

char *hs_program_find(const char *name)
{
	if (strchr(name, '/') || !*name)
		return is_runnable(name) ? hs_strdup(name) : NULL;

	const char *folders = getenv("PATH");
	int error = ENOENT;
	for (folders = folders ? folders : "/bin:/usr/bin";; folders++) {
		int length = (int)strcspn(folders, ":");
		hs_auto_free char *path =
			hs_format("%.*s%s/%s", length, folders, length ? "" : ".", name);
		if (is_runnable(path))
			return hs_strdup(path);
		if (errno == EACCES && access(path, F_OK) == 0)
			error = EACCES;
		folders += length;
		if (!*folders)
			break;
	}
	errno = error;
	return NULL;
}

/* The loader ignores LD_PRELOAD in a program that gains privileges as it starts. */
static bool gains_no_privilege(const char *path, struct hs_error *err)
{
	struct stat status;
	struct statvfs mount;
	if (stat(path, &status) != 0 || (statvfs(path, &mount) == 0 && mount.f_flag & ST_NOSUID) ||
	    prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 1)
		return true;

	const char *cause = NULL;
	if (status.st_mode & S_ISUID && status.st_uid != getuid())
		cause = "is setuid";
	else if (status.st_mode & S_ISGID && status.st_mode & S_IXGRP && status.st_gid != getgid())
		cause = "is setgid";
	else if (getuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0)
		cause = "has file capabilities";
	return !cause ||
	       hs_fail(err,
	               "It %s, so the loader ignores LD_PRELOAD.\n"
	               "Record a plain copy of it, as a user who has the rights that it needs.",
	               cause);
}

/* Sets `loader` to the path in PT_INTERP, and says whether there is one. */
static bool read_loader(int fd, const Elf64_Ehdr *header, char loader[HEAD_BYTES])
{
	Elf64_Phdr segment;
	for (size_t i = 0; i < header->e_phnum; i++) {
		off_t offset = (off_t)(header->e_phoff + i * sizeof(segment));
		if (pread(fd, &segment, sizeof(segment), offset) != sizeof(segment))
			break;
		if (segment.p_type == PT_INTERP)
			return pread(fd, loader, HEAD_BYTES - 1, (off_t)segment.p_offset) > 0;
	}
	return false;
}

static bool elf_is_traceable(int fd, const char *path, const Elf64_Ehdr *header,
                             struct hs_error *err)
{
	if (header->e_ident[EI_CLASS] != ELFCLASS64)
		return hs_fail(err, "It is a 32-bit program, and the tracer is a 64-bit library.\n"
		                    "Build it for 64 bits, then record again.");
	if (header->e_machine != own_header.e_machine)
		return hs_fail(err, "It is built for another kind of machine than the tracer.\n"
		                    "Record it with a heapscribe that is built for the same one.");

	char loader[HEAD_BYTES] = "";
	if (!read_loader(fd, header, loader) && !hs_glob_matches("ld[-.]*so*", basename(path), 0))
		return hs_fail(
			err,
			"It is statically linked, so LD_PRELOAD has no way to reach its malloc.\n"
			"Link it without -static, then record again.");
	if (strstr(loader, "ld-musl"))
		return hs_fail(err, "It is linked against musl, and the tracer needs glibc.\n"
		                    "Build it against glibc, then record again.");
	return gains_no_privilege(path, err);
}

static bool is_traceable(const char *path, unsigned interpreters, struct hs_error *err)
{
	union {
		Elf64_Ehdr elf;
		char text[HEAD_BYTES + 1];
	} head = { .text = "" };

	hs_auto_close int fd = is_runnable(path) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
	if (fd < 0 || read(fd, head.text, HEAD_BYTES) < 0)
		return gains_no_privilege(path, err);
	if (memcmp(head.text, ELFMAG, SELFMAG) == 0)
		return elf_is_traceable(fd, path, &head.elf, err);
	if (strncmp(head.text, "#!", 2) != 0 || interpreters == MOST_INTERPRETERS)
		return true;

	char *interpreter = head.text + 2 + strspn(head.text + 2, " \t");
	interpreter[strcspn(interpreter, " \t\n")] = '\0';
	return is_traceable(interpreter, interpreters + 1, err) ||
	       hs_fail_within(err, "It is a script, and the obstacle is its interpreter, '%s'.",
	                      interpreter);
}

bool hs_program_is_traceable(const char *path, struct hs_error *err)
{
	return is_traceable(path, 0, err);
}
