#include "decoder/base/memory.h"

#include <errno.h>
#include <signal.h>
#include <stdarg.h>
#include <string.h>
#include <sys/mman.h>

void hs_out_of_memory(void)
{
	fputs("heapscribe: error: out of memory\n"
	      "  Decoding needs memory for each live block and each distinct stack.\n"
	      "  Raise the limit, or record less with HEAPSCRIBE_SAMPLE or HEAPSCRIBE_DEPTH.\n",
	      stderr);
	exit(3);
}

static struct sigaction earlier_action;

static void on_fault(int signal)
{
	if (errno == ENOMEM)
		hs_out_of_memory();
	/* On our return the fault happens again, and is what it would have been. */
	sigaction(signal, &earlier_action, NULL);
}

void hs_out_of_memory_catch_crashes(void)
{
	sigaction(SIGSEGV, &(struct sigaction){ .sa_handler = on_fault }, &earlier_action);
}

static void *checked(void *block)
{
	if (!block)
		hs_out_of_memory();
	return block;
}

void *hs_alloc(size_t count, size_t item_bytes)
{
	return checked(calloc(HS_MAX(count, 1), item_bytes));
}

void *hs_alloc_table(size_t count, size_t item_bytes)
{
	void *table = hs_alloc(count, item_bytes);
	if (count * item_bytes >= 2 * HS_MIB) {
		const uintptr_t start = hs_align_down((uintptr_t)table, (uint64_t)getpagesize());
		madvise((void *)start, (uintptr_t)table + count * item_bytes - start,
		        MADV_HUGEPAGE);
	}
	return table;
}

void *hs_resize(void *block, size_t count, size_t item_bytes)
{
	return checked(reallocarray(block, HS_MAX(count, 1), item_bytes));
}

char *hs_strdup(const char *text)
{
	return checked(strdup(text));
}

char *hs_vformat(const char *format, va_list arguments)
{
	char *text;
	if (vasprintf(&text, format, arguments) < 0)
		hs_out_of_memory();
	return text;
}

char *hs_format(const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	char *text = hs_vformat(format, arguments);
	va_end(arguments);
	return text;
}

FILE *hs_memory_stream(char **text, size_t *size)
{
	FILE *stream = open_memstream(text, size);
	if (!stream)
		hs_out_of_memory();
	return stream;
}

void hs_memory_stream_close(FILE *stream)
{
	if (fclose(stream) != 0)
		hs_out_of_memory();
}
