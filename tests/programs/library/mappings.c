/* Maps memory in ways whose peak is known, in units of a MiB. */
#include <fcntl.h>
#include <sys/mman.h>

#include "guest.h"

#define MIB ((size_t)1 << 20)

NOINLINE char *map_anonymous(char *where, size_t mib)
{
	char *memory = mmap(where, mib * MIB, PROT_READ | PROT_WRITE,
	                    MAP_PRIVATE | MAP_ANONYMOUS | (where ? MAP_FIXED : 0), -1, 0);
	CHECK(memory != MAP_FAILED);
	return memory;
}

NOINLINE void map_file(size_t mib)
{
	int file = open("backing", O_RDWR | O_CREAT, 0600);
	CHECK(mmap64(NULL, mib * MIB, PROT_READ, MAP_SHARED, file, 0) != MAP_FAILED);
}

static void one_after_another(void)
{
	CHECK(munmap(map_anonymous(NULL, 8), 8 * MIB) == 0);
	map_anonymous(NULL, 5);
}

static void partly_unmapped(void)
{
	char *memory = map_anonymous(NULL, 8);
	CHECK(munmap(memory, MIB) == 0 && munmap(memory + 3 * MIB, 2 * MIB) == 0);
	map_anonymous(NULL, 6);
}

static void overlaid(void)
{
	map_anonymous(map_anonymous(NULL, 8) + 2 * MIB, 4);
}

static void remapped(void)
{
	char *memory = mremap(map_anonymous(NULL, 4), 4 * MIB, 12 * MIB, MREMAP_MAYMOVE);
	CHECK(memory != MAP_FAILED && mremap(memory, 12 * MIB, MIB, 0) == memory);
	char *target = map_anonymous(NULL, 2);
	CHECK(mremap(memory, MIB, MIB, MREMAP_MAYMOVE | MREMAP_FIXED, target) == target);
}

static void failing(void)
{
	char *memory = map_anonymous(NULL, 3);
	CHECK(mmap(NULL, MIB, PROT_READ, MAP_PRIVATE, -1, 0) == MAP_FAILED && errno == EBADF);
	CHECK(munmap(memory + 1, MIB) == -1 && errno == EINVAL);
	CHECK(mremap(memory, MIB, 64 * MIB, 0) == MAP_FAILED && errno == ENOMEM);
	map_anonymous(NULL, 1);
}

static void beside_a_file(void)
{
	map_anonymous(NULL, 2);
	map_file(16);
}

static void only_through_malloc(void)
{
	CHECK(malloc(32 * MIB));
}

static void briefly_resident(void)
{
	CHECK(munmap(memset(map_anonymous(NULL, 64), 1, 64 * MIB), 64 * MIB) == 0);
}

SCENARIO_MAIN(SCENARIO(briefly_resident), SCENARIO(one_after_another), SCENARIO(partly_unmapped),
              SCENARIO(overlaid), SCENARIO(remapped), SCENARIO(failing), SCENARIO(beside_a_file),
              SCENARIO(only_through_malloc))
