#include "preload/modules/modules.h"

#include <sys/auxv.h>

#include "preload/base/fresh.h"
#include "preload/base/log.h"
#include "preload/base/pages.h"
#include "preload/modules/loader.h"
#include "preload/modules/module_file.h"
#include "preload/modules/tree_cache.h"
#include "preload/record/trace.h"

/* In the loader's order. Guarded by HS_LOCK_MODULES, as is the rest. */
static struct hs_module *loaded;
static struct hs_module *spare;
static uint32_t load_count;
static unsigned long long adds_seen, removals_seen;

struct scan {
	bool holds_lock;
	bool has_changed;
	bool is_out_of_memory;
	struct hs_module **place; /* After the module that was met last. */
};

struct hs_module *hs_modules_first_locked(void)
{
	return loaded;
}

struct hs_module *hs_modules_find_locked(uint64_t address)
{
	struct hs_module *module = loaded;
	while (module && !hs_range_holds(hs_module_range(module), address))
		module = module->next;
	return module;
}

struct hs_range hs_module_readable_at(const struct hs_module *module, uint64_t address)
{
	for (uint32_t i = 0; i < module->note.segment_count; i++) {
		const struct hs_segment *segment = &module->note.segments[i];
		uint64_t start = module->note.bias + segment->address;
		uint64_t low = hs_align_down(start, HS_PAGE_BYTES);
		uint64_t high = hs_align_up(start + segment->size, HS_PAGE_BYTES);
		if (segment->flags & PF_R && address >= low && address < high)
			return (struct hs_range){ low, high - low };
	}
	return (struct hs_range){ 0 };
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
	struct hs_range extent = hs_loader_extent(info);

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

/* A reload can reuse the address and the loader's own records, so those alone prove nothing. */
static bool is_same_module(const struct hs_module *module, const struct dl_phdr_info *info)
{
	if (module->note.bias != info->dlpi_addr || module->program_headers != info->dlpi_phdr ||
	    module->loader_name != info->dlpi_name ||
	    module->loader_name_hash != hash_name(info->dlpi_name))
		return false;
	const struct hs_build_id id = build_id_in_memory(info);
	return hs_build_id_equal(&id, &module->note.identity.build_id);
}

static enum hs_module_role role_of(const struct dl_phdr_info *info, struct hs_range extent)
{
	if (hs_range_holds(extent, getauxval(AT_SYSINFO_EHDR)))
		return HS_MODULE_VDSO;
	if (hs_range_holds(extent, (uintptr_t)&loaded))
		return HS_MODULE_TRACER;
	return info->dlpi_name[0] ? HS_MODULE_LIBRARY : HS_MODULE_EXECUTABLE;
}

static void describe(struct hs_module *module, const struct dl_phdr_info *info)
{
	struct hs_range extent = hs_loader_extent(info);
	*module = (struct hs_module){
		.note = { .role = role_of(info, extent),
		          .bias = info->dlpi_addr,
		          .start = extent.start,
		          .size = extent.size,
		          .identity.build_id = build_id_in_memory(info) },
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

static struct hs_module *take_module(void)
{
	struct hs_module *module = spare;
	if (!module)
		return hs_pages_take(sizeof(*module));
	spare = module->next;
	return module;
}

static int visit_module(struct dl_phdr_info *info, size_t size, void *context)
{
	(void)size;
	struct scan *scan = context;

	/* Ours comes second, since the program may allocate inside a callback of its own. */
	if (!scan->holds_lock) {
		hs_lock(HS_LOCK_MODULES);
		scan->holds_lock = true;
		scan->has_changed =
			info->dlpi_adds != adds_seen || info->dlpi_subs != removals_seen;
		adds_seen = info->dlpi_adds;
		removals_seen = info->dlpi_subs;
		if (!scan->has_changed)
			return 1;
	}

	struct hs_module *module = *scan->place;
	while (module && !is_same_module(module, info))
		module = module->next;
	if (!module) {
		module = take_module();
		scan->is_out_of_memory = !module;
		if (!module)
			return 1;
		describe(module, info);
		module->next = *scan->place;
		*scan->place = module;
	}
	module->is_still_there = true;
	scan->place = &module->next;
	return 0;
}

static void log_unloads(struct hs_lane *lane, hs_module_change *on_change)
{
	for (struct hs_module **place = &loaded; *place;) {
		struct hs_module *module = *place;
		if (module->is_still_there) {
			module->is_still_there = false;
			place = &module->next;
			continue;
		}

		hs_log_debug("unloaded %s", module->note.path.bytes);
		hs_lane_note(lane, &(struct hs_note){ .type = HS_NOTE_MODULE_UNLOAD,
		                                      .unloaded_module = module->note.serial });
		on_change(module, false);
		*place = module->next;
		module->next = spare;
		spare = module;
	}
}

static void log_load(struct hs_lane *lane, const struct hs_module *module)
{
	hs_lane_note(lane,
	             &(struct hs_note){ .type = HS_NOTE_MODULE_LOAD, .module = module->note });
}

static void log_loads(struct hs_lane *lane, hs_module_change *on_change)
{
	hs_module_files_identify(loaded);
	for (struct hs_module *module = loaded; module; module = module->next) {
		if (!module->is_new)
			continue;
		module->is_new = false;
		module->note.serial = ++load_count;
		hs_log_debug("loaded %s, CRC %08x", module->note.path.bytes,
		             module->note.identity.crc32);
		log_load(lane, module);
		on_change(module, true);
	}
}

void hs_modules_scan(struct hs_lane *lane, hs_module_change *on_change)
{
	struct scan scan = { .place = &loaded };

	hs_fork_gate_enter();
	dl_iterate_phdr(visit_module, &scan);
	if (scan.is_out_of_memory) {
		hs_trace_stop("there was no memory for its table of modules", ENOMEM);
	} else if (scan.has_changed) {
		hs_tree_cache_open();
		log_unloads(lane, on_change);
		log_loads(lane, on_change);
		hs_tree_cache_close();
		hs_epoch_raise();
	}
	if (scan.holds_lock)
		hs_unlock(HS_LOCK_MODULES);
	hs_fork_gate_leave();
}

void hs_modules_announce(struct hs_lane *lane)
{
	for (struct hs_module *module = loaded; module; module = module->next) {
		/* Another thread was in a scan at the fork; the next one will finish it. */
		if (module->is_new)
			adds_seen = 0;
		else
			log_load(lane, module);
		module->is_still_there = false;
		module->learned_rules = 0;
	}
}
