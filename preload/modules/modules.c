/*
 * The loader's list is read without the loader's lock, and ours stands in for it. While the loader
 * is busy, each of its calls to malloc and free waits for a scan. So it cannot free a record that
 * we are reading, and we have seen a module before it can unmap that. It unmaps before it unlists,
 * so a scan reads the memory of new modules alone.
 */
#include "preload/modules/modules.h"

#include "preload/base/libc.h"
#include "preload/base/lock.h"
#include "preload/base/log.h"
#include "preload/base/pages.h"
#include "preload/base/wiped_on_fork.h"
#include "preload/modules/loader.h"
#include "preload/modules/module_file.h"
#include "preload/modules/tree_cache.h"
#include "preload/record/trace.h"

/* In the loader's order. Guarded by HS_LOCK_MODULES, as is the rest. */
static struct hs_loaded_module *loaded;
static struct hs_loaded_module *spare;
static uint32_t load_count;
static bool hears_loader;
static bool is_in_doubt;
static hs_module_change *listener;

struct scan {
	bool has_changed;
	bool is_out_of_memory;
	struct hs_loaded_module **place; /* After the module that was met last. */
};

void hs_modules_start(bool hears)
{
	hears_loader = hears;
}

void hs_modules_doubt(void)
{
	is_in_doubt = true;
}

void hs_modules_listen(hs_module_change *new_listener)
{
	listener = new_listener;
}

static void wait_for_scan(void *unused)
{
	(void)unused;
	hs_lock(HS_LOCK_MODULES);
	hs_unlock(HS_LOCK_MODULES);
}

void hs_modules_before_dlclose(void)
{
	hs_wiped_on_fork.closing_threads++;
	hs_run_critical(NULL, wait_for_scan, NULL);
}

void hs_modules_after_dlclose(void)
{
	hs_wiped_on_fork.closing_threads--;
}

struct hs_loaded_module *hs_modules_first_locked(void)
{
	HS_ASSERT(hs_holds_lock(HS_LOCK_MODULES));
	return loaded;
}

struct hs_loaded_module *hs_modules_find_locked(uint64_t address)
{
	struct hs_loaded_module *module = hs_modules_first_locked();
	while (module && !hs_range_holds(hs_module_range(module), address))
		module = module->next;
	return module;
}

struct hs_address_range hs_module_readable_at(const struct hs_loaded_module *module,
                                              uint64_t address)
{
	for (uint32_t i = 0; i < module->note.segment_count; i++) {
		const struct hs_segment *segment = &module->note.segments[i];
		uint64_t start = module->note.bias + segment->address;
		uint64_t low = hs_align_down(start, HS_PAGE_BYTES);
		uint64_t high = hs_align_up(start + segment->size, HS_PAGE_BYTES);
		if (segment->flags & PF_R && address >= low && address < high)
			return (struct hs_address_range){ low, high - low };
	}
	return (struct hs_address_range){ 0 };
}

static uint64_t hash_name(const char *name)
{
	uint64_t hash = 0;
	for (; *name; name++)
		hash = hash * 31 + (uint8_t)*name;
	return hash;
}

static struct hs_build_id build_id_in_memory(const struct dl_phdr_info *info)
{
	struct hs_build_id id = { 0 };
	struct hs_address_range extent = hs_loader_extent(info);

	for (int i = 0; i < info->dlpi_phnum && !id.size; i++) {
		const ElfW(Phdr) *header = &info->dlpi_phdr[i];
		uint64_t notes = info->dlpi_addr + header->p_vaddr;
		if (header->p_type == PT_NOTE && hs_range_holds(extent, notes) &&
		    hs_range_holds(extent, notes + header->p_filesz - 1))
			hs_build_id_from_notes(&id, (const void *)notes, header->p_filesz,
			                       header->p_align);
	}
	return id;
}

static bool is_same_module(const struct hs_loaded_module *module, const struct link_map *link_map)
{
	if (module->link_map != link_map || (hears_loader && !is_in_doubt))
		return module->link_map == link_map;

	/* A reload that we have not heard of can reuse the address and the loader's own records. */
	const struct dl_phdr_info info = hs_loader_describe(link_map);
	if (module->note.bias != info.dlpi_addr || module->program_headers != info.dlpi_phdr ||
	    module->loader_name != info.dlpi_name ||
	    module->loader_name_hash != hash_name(info.dlpi_name))
		return false;
	const struct hs_build_id id = build_id_in_memory(&info);
	return hs_build_id_equal(&id, &module->note.identity.build_id);
}

static enum hs_module_role role_of(const struct dl_phdr_info *info, struct hs_address_range extent)
{
	if (hs_range_holds(extent, hs_auxiliary_value(AT_SYSINFO_EHDR)))
		return HS_MODULE_VDSO;
	if (hs_range_holds(extent, (uintptr_t)&loaded))
		return HS_MODULE_TRACER;
	return info->dlpi_name[0] ? HS_MODULE_LIBRARY : HS_MODULE_EXECUTABLE;
}

static void describe(struct hs_loaded_module *module, const struct link_map *link_map)
{
	const struct dl_phdr_info described = hs_loader_describe(link_map), *info = &described;
	struct hs_address_range extent = hs_loader_extent(info);
	*module = (struct hs_loaded_module){
		.note = { .role = role_of(info, extent),
		          .bias = info->dlpi_addr,
		          .start = extent.start,
		          .size = extent.size,
		          .identity.build_id = build_id_in_memory(info) },
		.link_map = link_map,
		.loader_name = info->dlpi_name,
		.loader_name_hash = hash_name(info->dlpi_name),
		.program_headers = info->dlpi_phdr,
		.path = module->path,
		.path_capacity = module->path_capacity,
		.is_new = true,
	};

	for (int i = 0; i < info->dlpi_phnum; i++) {
		const ElfW(Phdr) *header = &info->dlpi_phdr[i];
		if (header->p_type == PT_GNU_EH_FRAME)
			module->eh_frame_header = info->dlpi_addr + header->p_vaddr;
		if (header->p_type == PT_LOAD &&
		    module->note.segment_count < HS_MODULE_MAX_SEGMENTS)
			module->note.segments[module->note.segment_count++] =
				(struct hs_segment){ header->p_vaddr, header->p_memsz,
				                     header->p_flags };
	}
}

static struct hs_loaded_module *take_module(void)
{
	struct hs_loaded_module *module = spare;
	if (!module)
		return hs_pages_take(sizeof(*module));
	spare = module->next;
	return module;
}

static void visit_module(struct scan *scan, const struct link_map *link_map)
{
	struct hs_loaded_module *module = *scan->place;
	while (module && !is_same_module(module, link_map))
		module = module->next;
	if (!module) {
		/* A load that fails is undone with no dlclose. */
		if (!hears_loader && load_count && hs_loader_is_busy() &&
		    !hs_loader_may_know((uintptr_t)link_map->l_ld))
			return;
		module = take_module();
		scan->is_out_of_memory = !module;
		if (!module)
			return;
		describe(module, link_map);
		module->next = *scan->place;
		/* Another thread may fork at any moment. */
		__atomic_store_n(scan->place, module, __ATOMIC_RELEASE);
	}
	module->is_still_there = true;
	scan->place = &module->next;
}

static bool may_read_list(void)
{
	return hears_loader || (hs_wiped_on_fork.closing_threads <= 0 && !hs_loader_is_unloading());
}

static void read_list(struct scan *scan)
{
	for (struct hs_loaded_module *module = loaded; module; module = module->next)
		module->is_still_there = false;

	const struct link_map *link_map = hs_first_module();
	for (; link_map && !scan->is_out_of_memory && may_read_list(); link_map = link_map->l_next)
		visit_module(scan, link_map);

	for (struct hs_loaded_module *module = loaded; module; module = module->next) {
		/* Of those that a broken-off scan has not reached, nothing is known. */
		module->is_still_there |= link_map != NULL;
		scan->has_changed |= module->is_new || !module->is_still_there;
	}
}

static void write_change(hs_module_change *on_change, const struct hs_loaded_module *module,
                         bool is_loaded)
{
	on_change(module, is_loaded);
	if (listener)
		listener(module, is_loaded);
}

static void log_unloads(struct hs_lane_writer *lane, hs_module_change *on_change)
{
	for (struct hs_loaded_module **place = &loaded; *place;) {
		struct hs_loaded_module *module = *place;
		if (module->is_still_there) {
			place = &module->next;
			continue;
		}

		if (!module->is_new && !is_in_doubt) {
			hs_log_debug("unloaded %s", module->note.path.bytes);
			hs_lane_note(lane,
			             &(struct hs_note){ .type = HS_NOTE_MODULE_UNLOAD,
			                                .unloaded_module = module->note.serial });
		}
		write_change(on_change, module, false);
		*place = module->next;
		atomic_signal_fence(memory_order_seq_cst);
		module->next = spare;
		spare = module;
	}
}

static void log_load(struct hs_lane_writer *lane, const struct hs_loaded_module *module)
{
	struct hs_note note = { .type = HS_NOTE_MODULE_LOAD, .module = module->note };
	/* With both names at their longest the note would not fit. */
	note.module.loaded_as =
		hs_text_of(strnlen(module->loader_name, 1024) < 1024 ? module->loader_name : NULL);
	hs_lane_note(lane, &note);
}

static void log_loads(struct hs_lane_writer *lane, hs_module_change *on_change)
{
	hs_module_files_identify(loaded);
	for (struct hs_loaded_module *module = loaded; module; module = module->next) {
		if (!module->is_new)
			continue;
		module->note.serial = ++load_count;
		atomic_signal_fence(memory_order_seq_cst);
		module->is_new = false;
		hs_log_debug("loaded %s, CRC %08x", module->note.path.bytes,
		             module->note.identity.crc32);
		log_load(lane, module);
		write_change(on_change, module, true);
	}
}

void hs_modules_scan(struct hs_lane_writer *lane, hs_module_change *on_change)
{
	struct scan scan = { .place = &loaded };

	hs_lock(HS_LOCK_MODULES);
	read_list(&scan);
	if (scan.is_out_of_memory) {
		hs_trace_stop("there was no memory for its table of modules", ENOMEM);
	} else if (scan.has_changed || is_in_doubt) {
		hs_tree_cache_open();
		log_unloads(lane, on_change);
		if (is_in_doubt)
			hs_modules_announce(lane);
		is_in_doubt = false;
		log_loads(lane, on_change);
		hs_tree_cache_close();
		hs_epoch_raise();
	}
	hs_unlock(HS_LOCK_MODULES);
}

void hs_modules_announce(struct hs_lane_writer *lane)
{
	for (struct hs_loaded_module *module = loaded; module; module = module->next) {
		/* Another thread was in a scan at the fork; the next one will finish it. */
		if (!module->is_new)
			log_load(lane, module);
		module->learned_rules = 0;
	}
}
