/*
 * preload/base/glibc_threads.h: what glibc's descriptors of threads say of their stacks.
 *
 * The mappings do not tell: stacks whose guards are marks in the page table, or that have none,
 * merge with each other and with their neighbours. Since 2.34 glibc publishes for debuggers where
 * the members of a descriptor are. For older versions, which no longer change, that is known.
 */
#pragma once

#include "preload/base/sys.h"

/* Offsets are from the address that pthread_self() gives. */
extern HS_HIDDEN struct hs_thread_layout {
	size_t descriptor_bytes;
	size_t static_tls_bytes; /* As the loader reports it, or 0. */
	size_t list_at;          /* The links of the list that it is in. */
	size_t tid_at;
	size_t key_table_at; /* It leads to the values of keys, and first into the descriptor
	                        itself. */
	size_t key_table_bytes;
	size_t function_at;       /* That the thread runs. 0 if it is not published. */
	uint64_t first_stack_top; /* Where the first thread's frames begin. */
	/*
	 * The heads of the lists of threads that have not been joined. 0 if they are not published.
	 */
	uint64_t with_glibcs_stack;
	uint64_t with_given_stack;
} hs_thread_layout;

/* Call from the constructor. */
void hs_glibc_threads_start(void);

/* Reads memory that may be gone. */
typedef bool hs_memory_read(void *copy, struct hs_address_range range, void *context);

struct hs_thread_reader {
	hs_memory_read *read;
	void *context;
};

struct hs_descriptor {
	uint64_t address;
	pid_t tid; /* Not positive once the thread has ended. */
	uint64_t function;
	uint64_t first_keys; /* Where the table of keys leads first. */
	struct hs_address_range
		stack; /* With the guard, TLS and the descriptor. Empty for the first thread. */
};

/* Call these in a critical section, on a tracer stack. */

/* False unless there is a descriptor at the address, and it is in one of glibc's lists. */
bool hs_descriptor_read(struct hs_descriptor *descriptor, uint64_t address,
                        const struct hs_thread_reader *reader);

/* Visits those of a list, newest first. False if it changed meanwhile, or is not published. */
bool hs_descriptors_for_each(uint64_t list, const struct hs_thread_reader *reader,
                             void (*visit)(const struct hs_descriptor *descriptor, void *context),
                             void *context);
