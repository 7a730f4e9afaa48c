/* decoder/cli/attach/tracee.h: another process's memory and modules, as /proc shows them. */
#pragma once

#include <elf.h>
#include <sys/types.h>

#include "common/address_range.h"
#include "decoder/base/error.h"
#include "decoder/base/vector.h"

struct hs_tracee_area {
	struct hs_address_range range;
	bool is_writable;
	bool is_executable;
	uint64_t offset;
	uint64_t inode;
	char *name;
};

/* It is read from memory, since its file may have been replaced, or lie in a container. */
struct hs_tracee_module {
	char *path;
	uint64_t inode;
	uint64_t bias;
	struct hs_address_range extent;
	HS_VECTOR(Elf64_Phdr) headers;
	uint64_t symbols, strings, gnu_hash, old_hash;
	bool is_mapped;
	bool is_glibc; /* libc, libpthread or the vDSO. */
	bool defines_malloc;

	/* frames.c copies its unwind data on demand. */
	struct hs_address_range unwind_range;
	uint8_t *unwind_copy;
};

typedef HS_VECTOR(pid_t) hs_thread_ids;

struct hs_tracee {
	pid_t pid;
	pid_t live_thread; /* The first may have ended, and /proc then shows little under its id. */
	int memory_fd;
	HS_VECTOR(struct hs_tracee_area) areas;
	HS_VECTOR(struct hs_tracee_module *) modules; /* They stay in place until the close. */
	/* These were loaded at the start, in the loader's order, and are never unloaded. */
	HS_VECTOR(struct hs_tracee_module *) first_modules;
	struct hs_tracee_module *executable, *libc, *loader;
};

/*
 * Fails, with why and what to do, for a process that cannot be attached to. It changes nothing in
 * the process. Close it in either case.
 */
bool hs_tracee_open(struct hs_tracee *tracee, pid_t pid, struct hs_error *err);
void hs_tracee_close(struct hs_tracee *tracee);

/* Why the kernel does not let us trace it. */
bool hs_tracee_fail_for_rights(pid_t pid, struct hs_error *err);
bool hs_tracee_fail_as_gone(const struct hs_tracee *tracee, struct hs_error *err);

/* Both fail once the process has ended or called exec. Writing works on read-only pages too. */
bool hs_tracee_read(const struct hs_tracee *tracee, uint64_t address, void *copy, size_t size);
bool hs_tracee_write(const struct hs_tracee *tracee, uint64_t address, const void *bytes,
                     size_t size);
/* Up to the first page that cannot be read. Returns how much that was. */
size_t hs_tracee_read_some(const struct hs_tracee *tracee, uint64_t address, void *copy,
                           size_t size);

/* Reads the areas and modules again. */
void hs_tracee_refresh(struct hs_tracee *tracee);

/* NULL if there is none. */
const struct hs_tracee_area *hs_tracee_area_at(const struct hs_tracee *tracee, uint64_t address);
struct hs_tracee_module *hs_tracee_module_at(const struct hs_tracee *tracee, uint64_t address);

/* What the module exports under that name. Its start is 0 if there is none. */
struct hs_address_range hs_tracee_symbol(const struct hs_tracee *tracee,
                                         const struct hs_tracee_module *module, const char *name);

/* The caller frees these. */

hs_thread_ids hs_tracee_threads(pid_t pid);
/* A file of /proc/TID, followed by a NUL; empty if it cannot be read. `size` may be NULL. */
char *hs_proc_text(pid_t tid, const char *name, size_t *size);

/* The last number in a line of the status file, such as "TracerPid"; 0 if there is none. */
uint64_t hs_proc_status_number(pid_t tid, const char *field);
/* As ps shows it: R, S, T, Z and so on. X if the thread is gone. */
char hs_proc_state(pid_t tid);
