/*
 * decoder/base/memory.h: allocation that does not fail, and cleanup at the end of a scope.
 *
 * No command can give a right answer without its tables, so running out of memory ends the
 * decoder with a message and status 3. Release everything here with free().
 */
#pragma once

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/base.h"

_Noreturn void hs_out_of_memory(void);

/* libdwarf does not survive every failed allocation. This ends such a crash in the same way. */
void hs_out_of_memory_catch_crashes(void);

/* Zeroed. */
void *hs_alloc(size_t count, size_t item_bytes) __attribute__((malloc, returns_nonnull));
/* Does not zero what it adds. */
void *hs_resize(void *block, size_t count, size_t item_bytes) __attribute__((returns_nonnull));
/* As hs_alloc(), for a table that is visited in no order: a large one gets huge pages. */
void *hs_alloc_table(size_t count, size_t item_bytes);
char *hs_strdup(const char *text) __attribute__((malloc, returns_nonnull));
char *hs_format(const char *format, ...) HS_PRINTF(1, 2) __attribute__((malloc, returns_nonnull));

char *hs_vformat(const char *format, va_list arguments) HS_PRINTF(1, 0);

/* As open_memstream() and fclose(). */
FILE *hs_memory_stream(char **text, size_t *size);
void hs_memory_stream_close(FILE *stream);

#define hs_new(type) ((type *)hs_alloc(1, sizeof(type)))

static inline void hs_cleanup_free(void *pointer)
{
	free(*(void **)pointer);
}

static inline void hs_cleanup_fclose(FILE **file)
{
	if (*file)
		fclose(*file);
}

static inline void hs_cleanup_close(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}

#define hs_auto_free __attribute__((cleanup(hs_cleanup_free)))
#define hs_auto_fclose __attribute__((cleanup(hs_cleanup_fclose)))
#define hs_auto_close __attribute__((cleanup(hs_cleanup_close)))
