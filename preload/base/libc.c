#include "preload/base/libc.h"

#include <gnu/lib-names.h>

#include "preload/base/symbols.h"

struct hs_libc hs_libc;

static bool expects_no_thread = true;

/* An executable that names the variable has its own copy, which is the one that glibc updates. */
static const bool *find_single_threaded(const struct hs_dynamic_symbols *libc)
{
	static const char name[] = "__libc_single_threaded";
	return hs_symbols_find(libc, name, NULL)
	               ? hs_find_definition(hs_first_module(), NULL, name, NULL).address
	               : &expects_no_thread;
}

void hs_libc_find(void)
{
	if (hs_libc.module)
		return;

	const struct hs_dynamic_symbols libc = hs_symbols_of(hs_module_with_soname(LIBC_SO));
#define FIND(name) hs_libc.name = hs_symbols_address(&libc, #name);
	HS_LIBC_FUNCTIONS(FIND)
	hs_libc.page_bytes = hs_libc.getauxval(AT_PAGESZ);
	hs_resolver_hwcap = hs_libc.getauxval(AT_HWCAP);
	hs_libc.is_single_threaded = find_single_threaded(&libc);
	hs_libc.module = libc.module;
	hs_libc_find_threads();
}

void hs_libc_find_threads(void)
{
	struct hs_dynamic_symbols libc = hs_symbols_of(hs_libc.module);
	if (!hs_symbols_find(&libc, "pthread_key_create", NULL))
		libc = hs_symbols_of(hs_module_with_soname(LIBPTHREAD_SO));
	HS_THREAD_FUNCTIONS(FIND)
}

void hs_expect_threads(void)
{
	/* Only the first thread writes, so the others need no atomic access. */
	if (expects_no_thread)
		expects_no_thread = false;
}

const char *hs_libc_error_text(int number)
{
	const struct hs_dynamic_symbols libc = hs_symbols_of(hs_libc.module);
	const char *(*describe)(int) = hs_symbols_address(&libc, "strerrordesc_np");
	if (describe)
		return describe(number);

	/* glibc 2.32 replaced this table with that function. */
	const char *const *texts = hs_symbols_address(&libc, "sys_errlist");
	const int *count = hs_symbols_address(&libc, "sys_nerr");
	return texts && count && number >= 0 && number < *count ? texts[number] : NULL;
}

uint64_t hs_auxiliary_value(unsigned long type)
{
	int programs_errno = *hs_libc.__errno_location();
	uint64_t value = hs_libc.getauxval(type);
	hs_set_programs_errno(programs_errno);
	return value;
}

/*
 * The rest is for code that is not written for this library alone: common/, zstd, and what a
 * compiler adds. Each of these is hidden, and keeps its name from being imported.
 */

int __libc_current_sigrtmin(void)
{
	return hs_libc.__libc_current_sigrtmin();
}

int __libc_current_sigrtmax(void)
{
	return hs_libc.__libc_current_sigrtmax();
}

ssize_t pread(int fd, void *buffer, size_t size, off_t offset)
{
	return hs_syscall(SYS_pread64, fd, buffer, size, offset);
}

_Noreturn void __stack_chk_fail(void);
void __stack_chk_fail(void)
{
	__builtin_trap();
}

/* zstd calls these if anyone defines them. 0 declines. */
unsigned long long ZSTD_trace_compress_begin(const void *context);
unsigned long long ZSTD_trace_compress_begin(const void *context)
{
	(void)context;
	return 0;
}

void ZSTD_trace_compress_end(unsigned long long id, const void *trace);
void ZSTD_trace_compress_end(unsigned long long id, const void *trace)
{
	(void)id, (void)trace;
}
