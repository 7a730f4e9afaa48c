#include "preload/modules/loader.h"

#include <dlfcn.h>

struct hs_range hs_loader_range;

static const volatile struct r_debug *loader_state = &_r_debug;

/* _dl_find_object, which glibc has had since 2.35. */
static int (*find_object)(void *address, void *result);

struct hs_range hs_loader_extent(const struct dl_phdr_info *info)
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
	return low < high ? (struct hs_range){ info->dlpi_addr + low, high - low }
	                  : (struct hs_range){ 0 };
}

struct module_search {
	uint64_t address;
	struct hs_loaded found;
};

static int stop_at_address(struct dl_phdr_info *info, size_t size, void *context)
{
	(void)size;
	struct module_search *search = context;
	struct hs_range range = hs_loader_extent(info);
	if (!hs_range_holds(range, search->address))
		return 0;
	search->found = (struct hs_loaded){ range, info->dlpi_name };
	return 1;
}

struct hs_loaded hs_loader_module_at(uint64_t address)
{
	struct module_search search = { address, { .name = "" } };
	dl_iterate_phdr(stop_at_address, &search);
	return search.found;
}

struct name_search {
	size_t modules_to_pass;
	const char *found;
};

static int stop_at_index(struct dl_phdr_info *info, size_t size, void *context)
{
	(void)size;
	struct name_search *search = context;
	if (search->modules_to_pass-- > 0)
		return 0;
	search->found = info->dlpi_name;
	return 1;
}

const char *hs_loader_module_name(size_t index)
{
	struct name_search search = { .modules_to_pass = index };
	dl_iterate_phdr(stop_at_index, &search);
	return search.found;
}

/* An executable that names _r_debug gets a stale copy of it; DT_DEBUG leads to the real one. */
static void find_loader_state(void)
{
	const struct link_map *executable = _r_debug.r_map;
	for (const ElfW(Dyn) *entry = executable ? executable->l_ld : NULL; entry && entry->d_tag;
	     entry++) {
		if (entry->d_tag == DT_DEBUG && entry->d_un.d_ptr)
			loader_state = (const struct r_debug *)entry->d_un.d_ptr;
	}
}

void hs_loader_start(void)
{
	find_loader_state();
	/* AT_BASE would be 0 for a program that was started by naming ld.so. */
	hs_loader_range = hs_loader_module_at(loader_state->r_brk).range;
	find_object = dlsym(RTLD_DEFAULT, "_dl_find_object");
}

bool hs_loader_is_busy(void)
{
	return loader_state->r_state != RT_CONSISTENT;
}

bool hs_loader_may_know(uint64_t address)
{
	uint64_t result[32];
	return !find_object || hs_loader_is_busy() || find_object((void *)address, result) == 0;
}
