/* tests/fuzz/fuzz.h: what libFuzzer calls, and how a target says that it has found a fault. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "common/base.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define FUZZ_CHECK(condition)                                                                   \
	do {                                                                                    \
		if (!(condition)) {                                                             \
			fprintf(stderr, "%s:%d: not so: %s\n", __FILE__, __LINE__, #condition); \
			abort();                                                                \
		}                                                                               \
	} while (0)

static inline FILE *fuzz_memory_file(void)
{
	FILE *file = fdopen(memfd_create("fuzz", MFD_CLOEXEC), "w+");
	FUZZ_CHECK(file);
	return file;
}
