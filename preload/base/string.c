/*
 * preload/base/string.c: what the library, zstd and the compiler's own code use of <string.h>.
 *
 * A program may replace libc's functions, and every sanitizer does. These are hidden, so they serve
 * this library alone. They are compiled freestanding, or their loops would become calls to them.
 */
#include <string.h>
#include <strings.h>

#include "common/base.h"

#define DEFINE_UNALIGNED(name, size) \
	typedef uint8_t name __attribute__((vector_size(size), aligned(1), may_alias))
DEFINE_UNALIGNED(chunk, 16);
DEFINE_UNALIGNED(half_chunk, 8);
DEFINE_UNALIGNED(quarter_chunk, 4);

/* For a size from that of `type` to twice as much. Both loads come before either store. */
#define COPY_ENDS(type, to, from, size)                                            \
	do {                                                                       \
		const type head = *(const type *)(from);                           \
		const type tail = *(const type *)((from) + (size) - sizeof(type)); \
		*(type *)(to) = head;                                              \
		*(type *)((to) + (size) - sizeof(type)) = tail;                    \
	} while (0)

HS_INLINE void copy_short(uint8_t *to, const uint8_t *from, size_t size)
{
	if (size >= sizeof(half_chunk)) {
		COPY_ENDS(half_chunk, to, from, size);
	} else if (size >= sizeof(quarter_chunk)) {
		COPY_ENDS(quarter_chunk, to, from, size);
	} else if (size) {
		const uint8_t first = from[0], middle = from[size / 2], last = from[size - 1];
		to[0] = first;
		to[size / 2] = middle;
		to[size - 1] = last;
	}
}

void *memmove(void *destination, const void *source, size_t size)
{
	uint8_t *to = destination;
	const uint8_t *from = source;
	if (size < sizeof(chunk)) {
		copy_short(to, from, size);
		return destination;
	}

	const size_t last = size - sizeof(chunk);
	const chunk head = *(const chunk *)from, tail = *(const chunk *)(from + last);
	if ((uintptr_t)to - (uintptr_t)from >= size) {
#pragma GCC unroll 4
		for (size_t at = 0; at < last; at += sizeof(chunk))
			*(chunk *)(to + at) = *(const chunk *)(from + at);
	} else {
		for (ptrdiff_t at = (ptrdiff_t)last; at > 0; at -= (ptrdiff_t)sizeof(chunk))
			*(chunk *)(to + at) = *(const chunk *)(from + at);
	}
	*(chunk *)to = head;
	*(chunk *)(to + last) = tail;
	return destination;
}

void *memcpy(void *destination, const void *source, size_t size)
{
	return memmove(destination, source, size);
}

void *memset(void *destination, int value, size_t size)
{
	uint8_t *to = destination;
	const chunk values = (chunk){ 0 } + (uint8_t)value;
	if (size < sizeof(chunk)) {
		copy_short(to, (const uint8_t *)&values, size);
		return destination;
	}

	const size_t last = size - sizeof(chunk);
#pragma GCC unroll 4
	for (size_t at = 0; at < last; at += sizeof(chunk))
		*(chunk *)(to + at) = values;
	*(chunk *)(to + last) = values;
	return destination;
}

int memcmp(const void *left, const void *right, size_t size)
{
	for (const uint8_t *a = left, *b = right; size--; a++, b++) {
		if (*a != *b)
			return *a - *b;
	}
	return 0;
}

/* clang calls this for a memcmp() that is only compared with 0. */
int bcmp(const void *left, const void *right, size_t size)
{
	return memcmp(left, right, size);
}

/* The parentheses keep away the macros that C23 has for this name and some below. */
void *(memchr)(const void *bytes, int value, size_t size)
{
	for (const uint8_t *at = bytes; size--; at++) {
		if (*at == (uint8_t)value)
			return (void *)at;
	}
	return NULL;
}

size_t strnlen(const char *text, size_t most)
{
	size_t length = 0;
	while (length < most && text[length])
		length++;
	return length;
}

size_t strlen(const char *text)
{
	const char *end = text;
	while (*end)
		end++;
	return (size_t)(end - text);
}

int strncmp(const char *left, const char *right, size_t most)
{
	for (; most--; left++, right++) {
		if (*left != *right || !*left)
			return (uint8_t)*left - (uint8_t)*right;
	}
	return 0;
}

int strcmp(const char *left, const char *right)
{
	while (*left && *left == *right)
		left++, right++;
	return (uint8_t)*left - (uint8_t)*right;
}

char *(strchr)(const char *text, int wanted)
{
	for (; *text != (char)wanted; text++) {
		if (!*text)
			return NULL;
	}
	return (char *)text;
}

char *(strrchr)(const char *text, int wanted)
{
	const char *last = NULL;
	do
		last = *text == (char)wanted ? text : last;
	while (*text++);
	return (char *)last;
}

char *(strstr)(const char *text, const char *wanted)
{
	for (size_t length = strlen(wanted); strncmp(text, wanted, length) != 0; text++) {
		if (!*text)
			return NULL;
	}
	return (char *)text;
}

size_t strspn(const char *text, const char *accepted)
{
	size_t length = 0;
	while (text[length] && strchr(accepted, text[length]))
		length++;
	return length;
}

size_t strcspn(const char *text, const char *rejected)
{
	size_t length = 0;
	while (!strchr(rejected, text[length]))
		length++;
	return length;
}

char *basename(const char *path)
{
	const char *slash = strrchr(path, '/');
	return (char *)(slash ? slash + 1 : path);
}
