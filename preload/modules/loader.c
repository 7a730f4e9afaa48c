#include "preload/modules/loader.h"

#include "preload/base/libc.h"

/* The members of glibc's struct link_map that follow the published ones hold these in a row. */
struct private_members {
	const ElfW(Phdr) * program_headers;
	ElfW(Addr) entry;
	ElfW(Half) header_count;
};

/* The whole record is longer than this in every glibc. */
enum {
	SEARCHED_BYTES = 1024
};

/* From the loader's entry point to its call of the constructors is less than this. */
enum {
	ENTRY_CODE_BYTES = 256
};

/* The linker's name for this library's own ELF header. */
extern HS_HIDDEN const ElfW(Ehdr) __ehdr_start;

struct hs_address_range hs_loader_range;

static const volatile struct r_debug *loader_state;
static size_t private_offset;

/* _dl_find_object, which glibc has had since 2.35. */
static int (*find_object)(void *address, void *result);

struct dl_phdr_info hs_loader_describe(const struct link_map *module)
{
	const struct private_members *members =
		(const void *)((const char *)module + private_offset);
	return (struct dl_phdr_info){ .dlpi_addr = module->l_addr,
		                      .dlpi_name = module->l_name,
		                      .dlpi_phdr = members->program_headers,
		                      .dlpi_phnum = members->header_count };
}

struct hs_address_range hs_loader_extent(const struct dl_phdr_info *info)
{
	uint64_t low = UINT64_MAX;
	uint64_t high = 0;
	for (const ElfW(Phdr) *header = info->dlpi_phdr;
	     header < info->dlpi_phdr + info->dlpi_phnum; header++) {
		if (header->p_type == PT_LOAD) {
			low = HS_MIN(low, header->p_vaddr);
			high = HS_MAX(high, header->p_vaddr + header->p_memsz);
		}
	}
	return low < high ? (struct hs_address_range){ info->dlpi_addr + low, high - low }
	                  : (struct hs_address_range){ 0 };
}

struct hs_address_range hs_loader_extent_of(const struct link_map *module)
{
	const struct dl_phdr_info info =
		module ? hs_loader_describe(module) : (struct dl_phdr_info){ 0 };
	return hs_loader_extent(&info);
}

/* Their place differs between versions. It is known by what this library's own record must hold. */
static size_t find_private_members(const struct link_map *own)
{
	const void *headers = (const char *)&__ehdr_start + __ehdr_start.e_phoff;
	for (size_t at = sizeof(*own); own && at < SEARCHED_BYTES; at += sizeof(void *)) {
		const struct private_members *members = (const void *)((const char *)own + at);
		if (members->program_headers == headers &&
		    members->header_count == __ehdr_start.e_phnum)
			return at;
	}
	return 0;
}

/* An executable that names _r_debug gets a stale copy of it; DT_DEBUG leads to the real one. */
static const struct r_debug *find_loader_state(void)
{
	for (const ElfW(Dyn) *entry = hs_first_module()->l_ld; entry && entry->d_tag; entry++) {
		if (entry->d_tag == DT_DEBUG && entry->d_un.d_ptr)
			return (const struct r_debug *)entry->d_un.d_ptr;
	}
	return &_r_debug;
}

bool hs_loader_start(void)
{
	if (private_offset)
		return true;
	private_offset = find_private_members(hs_own_module());
	if (!private_offset)
		return false;

	loader_state = find_loader_state();
	/* AT_BASE would be 0 for a program that was started by naming ld.so. */
	for (const struct link_map *module = hs_first_module(); module; module = module->l_next) {
		if (module->l_addr == loader_state->r_ldbase)
			hs_loader_range = hs_loader_extent_of(module);
	}
	const struct hs_dynamic_symbols libc = hs_symbols_of(hs_libc.module);
	find_object = hs_symbols_address(&libc, "_dl_find_object");
	return true;
}

bool hs_loader_is_busy(void)
{
	return loader_state->r_state != RT_CONSISTENT;
}

bool hs_loader_is_unloading(void)
{
	return loader_state->r_state == RT_DELETE;
}

bool hs_loader_is_entry_code(uint64_t address)
{
	const ElfW(Ehdr) *header = (const void *)hs_loader_range.start;
	return header && address - (hs_loader_range.start + header->e_entry) < ENTRY_CODE_BYTES;
}

bool hs_loader_may_know(uint64_t address)
{
	uint64_t result[32];
	return !find_object || find_object((void *)address, result) == 0;
}
