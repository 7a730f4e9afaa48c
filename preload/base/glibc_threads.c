#include "preload/base/glibc_threads.h"

#include <gnu/lib-names.h>
#include <string.h>

#include "preload/base/arch.h"
#include "preload/base/libc.h"
#include "preload/base/symbols.h"

enum {
	MAX_DESCRIPTOR_BYTES = 4096,
	MAX_LISTED_THREADS = 1 << 20,
	/* Between a descriptor and the end of its stack lie only static TLS and padding. */
	MAX_PADDING_BYTES = 2 * HS_MAX_PAGE_BYTES,
};

struct hs_thread_layout hs_thread_layout = {
	.descriptor_bytes = HS_OLD_DESCRIPTOR_BYTES,
	.list_at = HS_OLD_DESCRIPTOR_LIST_AT,
	.tid_at = HS_OLD_DESCRIPTOR_LIST_AT + 2 * sizeof(void *),
	.key_table_at = HS_OLD_DESCRIPTOR_KEY_TABLE_AT,
	.key_table_bytes = 32 * sizeof(void *),
};

struct links {
	uint64_t next;
	uint64_t previous;
};

/* How glibc describes a member to libthread_db. */
struct member {
	uint32_t bits;
	uint32_t count;
	uint32_t offset;
};

static void take_offset(const struct hs_dynamic_symbols *libc, const char *name, size_t *offset)
{
	const struct member *member = hs_symbols_address(libc, name);
	if (member)
		*offset = member->offset;
}

static uint64_t find_list(const struct hs_dynamic_symbols *libc, const char *name)
{
	const uint64_t *loaders_data = hs_symbols_address(libc, "__nptl_rtld_global");
	const struct member *member = hs_symbols_address(libc, name);
	return loaders_data && member ? *loaders_data + member->offset : 0;
}

void hs_glibc_threads_start(void)
{
	struct hs_thread_layout *layout = &hs_thread_layout;
	const struct hs_dynamic_symbols libc = hs_symbols_of(hs_libc.module);
	const uint32_t *size = hs_symbols_address(&libc, "_thread_db_sizeof_pthread");
	if (size)
		layout->descriptor_bytes = *size;
	take_offset(&libc, "_thread_db_pthread_list", &layout->list_at);
	take_offset(&libc, "_thread_db_pthread_tid", &layout->tid_at);
	take_offset(&libc, "_thread_db_pthread_specific", &layout->key_table_at);
	take_offset(&libc, "_thread_db_pthread_start_routine", &layout->function_at);
	layout->with_glibcs_stack = find_list(&libc, "_thread_db_rtld_global__dl_stack_used");
	layout->with_given_stack = find_list(&libc, "_thread_db_rtld_global__dl_stack_user");

	const struct hs_dynamic_symbols loader = hs_symbols_of(hs_module_with_soname(LD_SO));
	void (*get_tls_info)(size_t *, size_t *) =
		hs_symbols_address(&loader, "_dl_get_tls_static_info");
	const uint64_t *stack_top = hs_symbols_address(&loader, "__libc_stack_end");
	layout->first_stack_top = stack_top ? *stack_top : 0;
	size_t alignment;
	if (get_tls_info)
		get_tls_info(&layout->static_tls_bytes, &alignment);
}

/* No version publishes where its start and size are. They are the two words that fit. */
static struct hs_address_range find_stack(const uint64_t *words, uint64_t address)
{
	const struct hs_thread_layout *layout = &hs_thread_layout;
	size_t first = (layout->key_table_at + layout->key_table_bytes) / sizeof(*words);
	for (size_t i = first; i + 1 < layout->descriptor_bytes / sizeof(*words); i++) {
		const struct hs_address_range stack = { words[i], words[i + 1] };
		uint64_t above = stack.start + stack.size - address;
		if (stack.start && stack.size < address && hs_range_holds(stack, address) &&
		    above >= layout->descriptor_bytes &&
		    above <=
		            layout->descriptor_bytes + layout->static_tls_bytes + MAX_PADDING_BYTES)
			return stack;
	}
	return (struct hs_address_range){ 0 };
}

static bool read_links(struct links *links, uint64_t address, const struct hs_thread_reader *reader)
{
	return reader->read(links, (struct hs_address_range){ address, sizeof(*links) },
	                    reader->context);
}

/* Gives the address of the next links in its list too. */
static bool read_descriptor(struct hs_descriptor *descriptor, uint64_t address,
                            const struct hs_thread_reader *reader, uint64_t *next)
{
	const struct hs_thread_layout *layout = &hs_thread_layout;
	uint64_t words[MAX_DESCRIPTOR_BYTES / sizeof(uint64_t)];
	const struct hs_address_range whole = { address, layout->descriptor_bytes };
	if (whole.size > sizeof(words) || !reader->read(words, whole, reader->context))
		return false;

	*descriptor = (struct hs_descriptor){
		.address = address,
		.function = layout->function_at ? words[layout->function_at / sizeof(*words)] : 0,
		.first_keys = words[layout->key_table_at / sizeof(*words)],
		.stack = find_stack(words, address),
	};
	memcpy(&descriptor->tid, (const char *)words + layout->tid_at, sizeof(descriptor->tid));

	/* One that has been taken out of its list still points there, but is not pointed to. */
	struct links following;
	*next = words[layout->list_at / sizeof(*words)];
	return hs_range_holds(whole, descriptor->first_keys) &&
	       read_links(&following, *next, reader) &&
	       following.previous == address + layout->list_at;
}

bool hs_descriptor_read(struct hs_descriptor *descriptor, uint64_t address,
                        const struct hs_thread_reader *reader)
{
	uint64_t next;
	return read_descriptor(descriptor, address, reader, &next);
}

bool hs_descriptors_for_each(uint64_t list, const struct hs_thread_reader *reader,
                             void (*visit)(const struct hs_descriptor *descriptor, void *context),
                             void *context)
{
	struct links links;
	if (!list || !read_links(&links, list, reader))
		return false;

	for (size_t count = 0; links.next != list; count++) {
		struct hs_descriptor descriptor;
		if (count == MAX_LISTED_THREADS ||
		    !read_descriptor(&descriptor, links.next - hs_thread_layout.list_at, reader,
		                     &links.next))
			return false;
		visit(&descriptor, context);
	}
	return true;
}
