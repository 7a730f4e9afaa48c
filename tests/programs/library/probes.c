/* What a program finds when it looks for functions that may be absent, or have several versions. */
#include <dlfcn.h>
#include <malloc.h>
#include <spawn.h>

#include "guest.h"

#define WEAK __attribute__((weak))

WEAK void *mi_malloc(size_t size);
WEAK void mi_free(void *block);
WEAK void *mallocx(size_t size, int flags);
WEAK void sdallocx(void *block, size_t size, int flags);
WEAK void *tc_malloc(size_t size);
WEAK void tc_free(void *block);

/* by_dlsym NAME... */
static void by_dlsym(void)
{
	for (char **name = scenario_arguments; *name; name++)
		printf("%s %s\n", *name, dlsym(RTLD_DEFAULT, *name) ? "found" : "absent");
}

static void by_weak_reference(void)
{
	printf("%d %d %d\n", mallocx && sdallocx, tc_malloc && tc_free, mi_malloc && mi_free);
}

/* across_a_load ALLOCATOR: each block must go back to the allocator that it came from. */
NOINLINE void across_a_load(void)
{
	void *blocks[] = { mi_malloc ? mi_malloc(100) : malloc(100),
		           mallocx ? mallocx(100, 0) : malloc(100),
		           tc_malloc ? tc_malloc(100) : malloc(100) };
	CHECK(dlopen(scenario_arguments[0], RTLD_NOW | RTLD_LOCAL));
	mi_free ? mi_free(blocks[0]) : free(blocks[0]);
	sdallocx ? sdallocx(blocks[1], 100, 0) : free(blocks[1]);
	tc_free ? tc_free(blocks[2]) : free(blocks[2]);
	puts("done");
}

/* write_at OFFSET: only glibc's checking allocator minds a write to byte 20. */
NOINLINE void write_at(void)
{
	volatile char *volatile block = malloc(20);
	printf("usable %zu\n", malloc_usable_size((void *)block));
	fflush(stdout);
	/* glibc's guard byte depends on the address, so it would overlook a constant at times. */
	block[atoi(scenario_arguments[0])] ^= (char)0xff;
	free((void *)block);
}

/* aarch64 is too young to have older versions of these. */
#ifdef __x86_64__
__typeof__(posix_spawn) old_posix_spawn;
__typeof__(realpath) old_realpath;
__asm__(".symver old_posix_spawn, posix_spawn@GLIBC_2.2.5");
__asm__(".symver old_realpath, realpath@GLIBC_2.2.5");
#else
#define old_posix_spawn posix_spawn
#define old_realpath realpath
#endif

/* old_and_new SCRIPT: only the old posix_spawn hands a file without "#!" to the shell. */
static void old_and_new(void)
{
	__typeof__(posix_spawn) *versions[] = { old_posix_spawn, posix_spawn };
	for (size_t i = 0; i < COUNT_OF(versions); i++) {
		pid_t child;
		int error = versions[i](&child, scenario_arguments[0], NULL, NULL,
		                        scenario_arguments, environ);
		if (!error)
			await_success(child);
		printf("posix_spawn: %s\n", strerror(error));
	}
	printf("realpath: %d %d\n", !!old_realpath("/", NULL), !!realpath("/", NULL));
}

SCENARIO_MAIN(SCENARIO(by_dlsym), SCENARIO(by_weak_reference), SCENARIO(across_a_load),
              SCENARIO(write_at), SCENARIO(old_and_new))
