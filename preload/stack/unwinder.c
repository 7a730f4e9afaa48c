#include "preload/stack/unwinder.h"

#include <dlfcn.h>
#include <libunwind.h>

#include "preload/base/fresh.h"
#include "preload/base/log.h"

#define QUOTE(name) #name
#define SYMBOL_OF(macro) QUOTE(macro)

/* The start of .eh_frame_hdr, in the one encoding that linkers write. */
struct search_header {
	uint8_t version;
	uint8_t pointer_encoding;
	uint8_t count_encoding;
	uint8_t table_encoding;
	int32_t eh_frame;
	uint32_t count;
};

enum {
	ENCODING_SIZE_BITS = 0x07,
	ENCODING_4_BYTES = 0x03,
	ENCODING_DATAREL_SDATA4 = 0x3b
};

static struct {
	__typeof__(unw_init_remote) *init_remote;
	__typeof__(unw_step) *step;
	__typeof__(unw_get_reg) *get_reg;
	__typeof__(unw_is_signal_frame) *is_signal_frame;
	int (*search_table)(unw_addr_space_t, unw_word_t, unw_dyn_info_t *, unw_proc_info_t *, int,
	                    void *);
} library;

static _Atomic(unw_addr_space_t) address_space;
static atomic_bool is_in_use;

struct search_entry {
	int32_t function; /* Both count from the header. */
	int32_t description;
};

struct target {
	const struct hs_module *module;
	struct hs_range
		last_segment; /* libunwind asks for each byte apart, and most lie together. */
	struct hs_unwind_step *step;
	bool has_info;
};

/* libunwind would search the same table, but through a call for each byte. */
static const struct search_entry *find_entry(const struct hs_module *module, uint64_t address)
{
	uint64_t header_at = module->eh_frame_header;
	struct hs_range segment = hs_module_readable_at(module, header_at);
	const struct search_header *header = (const struct search_header *)header_at;

	if (!hs_range_holds(segment, header_at + sizeof(*header)) || header_at % sizeof(int32_t) ||
	    header->version != 1 || header->table_encoding != ENCODING_DATAREL_SDATA4 ||
	    (header->pointer_encoding & ENCODING_SIZE_BITS) != ENCODING_4_BYTES ||
	    header->count_encoding != ENCODING_4_BYTES || header->count == 0)
		return NULL;
	const struct search_entry *entry = (const struct search_entry *)(header + 1);
	if (!hs_range_holds(segment, (uintptr_t)(entry + header->count) - 1))
		return NULL;

	for (size_t count = header->count; count > 1; count -= count / 2) {
		if (entry[count / 2].function <= (int64_t)(address - header_at))
			entry += count / 2;
	}
	return entry;
}

static int find_proc_info(unw_addr_space_t space, unw_word_t address, unw_proc_info_t *info,
                          int needs_unwind_info, void *argument)
{
	struct target *target = argument;
	const struct hs_module *module = target->module;
	const struct search_entry *entry = find_entry(module, address);

	/* Not UNW_ENOINFO: that would send libunwind guessing. */
	if (!entry)
		return -UNW_EINVAL;

	unw_dyn_info_t table = {
		.start_ip = module->note.start,
		.end_ip = module->note.start + module->note.size,
		.format = UNW_INFO_FORMAT_REMOTE_TABLE,
		.u.rti = { .segbase = module->eh_frame_header,
		           .table_data = (uintptr_t)entry,
		           .table_len = sizeof(*entry) / sizeof(unw_word_t) },
	};
	target->has_info =
		library.search_table(space, address, &table, info, needs_unwind_info, target) >= 0;
	return target->has_info ? 0 : -UNW_EINVAL;
}

static void put_unwind_info(unw_addr_space_t space, unw_proc_info_t *info, void *argument)
{
	(void)space, (void)info, (void)argument;
}

static int get_dyn_info_list(unw_addr_space_t space, unw_word_t *list, void *argument)
{
	(void)space, (void)argument;
	*list = 0;
	return -UNW_ENOINFO;
}

static int access_memory(unw_addr_space_t space, unw_word_t address, unw_word_t *value, int writes,
                         void *argument)
{
	(void)space;
	struct target *target = argument;
	if (writes || address % sizeof(*value))
		return -UNW_EINVAL;

	if (!hs_range_holds(target->last_segment, address))
		target->last_segment = hs_module_readable_at(target->module, address);
	if (!target->last_segment.size)
		return target->step->read(address, value, target->step->context) ? 0 : -UNW_EINVAL;
	*value = *(const unw_word_t *)address;
	return 0;
}

static int access_register(unw_addr_space_t space, unw_regnum_t number, unw_word_t *value,
                           int writes, void *argument)
{
	(void)space;
	const struct target *target = argument;
	if (writes || number < 0 || number >= HS_REGISTER_COUNT)
		return -UNW_EBADREG;
	*value = target->step->registers[number];
	return 0;
}

static unw_addr_space_t make_address_space(void *handle)
{
	static unw_accessors_t accessors = {
		.find_proc_info = find_proc_info,
		.put_unwind_info = put_unwind_info,
		.get_dyn_info_list_addr = get_dyn_info_list,
		.access_mem = access_memory,
		.access_reg = access_register,
	};
	__typeof__(unw_create_addr_space) *create = dlsym(handle, SYMBOL_OF(unw_create_addr_space));
	__typeof__(unw_set_caching_policy) *set_caching =
		dlsym(handle, SYMBOL_OF(unw_set_caching_policy));
	if (!create || !set_caching)
		return NULL;

	unw_addr_space_t space = create(&accessors, 0);
	if (space)
		set_caching(space, UNW_CACHE_NONE);
	return space;
}

bool hs_unwinder_load(void)
{
	void *handle = dlopen(HS_UNWIND_LIBRARY, RTLD_NOW | RTLD_LOCAL);
	if (handle) {
		library.init_remote = dlsym(handle, SYMBOL_OF(unw_init_remote));
		library.step = dlsym(handle, SYMBOL_OF(unw_step));
		library.get_reg = dlsym(handle, SYMBOL_OF(unw_get_reg));
		library.is_signal_frame = dlsym(handle, SYMBOL_OF(unw_is_signal_frame));
		library.search_table = dlsym(handle, SYMBOL_OF(UNW_OBJ(dwarf_search_unwind_table)));
	}
	if (library.init_remote && library.step && library.get_reg && library.is_signal_frame &&
	    library.search_table)
		address_space = make_address_space(handle);

	if (!address_space) {
		const char *reason = dlerror();
		hs_log_warn(
			"stacks will have only one frame, since libunwind cannot be loaded (%s). "
			"Install it: on Debian, the package libunwind8.",
			reason ? reason : "out of memory");
	}
	return address_space;
}

bool hs_unwinder_is_loaded(void)
{
	return address_space;
}

void hs_unwinder_after_fork(void)
{
	if (is_in_use)
		address_space = NULL;
}

static enum hs_step_result step_cursor(struct target *target)
{
	struct hs_unwind_step *step = target->step;
	unw_cursor_t cursor;
	if (library.init_remote(&cursor, address_space, target) < 0)
		return HS_STEP_FAILED;

	int result = library.step(&cursor);
	if (!target->has_info)
		return HS_STEP_NO_INFO;
	if (result <= 0)
		return result == 0 ? HS_STEP_OUTERMOST : HS_STEP_FAILED;

	uint32_t wanted = step->wanted_registers | 1U << HS_REGISTER_SP | 1U << HS_REGISTER_PC;
	unw_word_t callers[HS_REGISTER_COUNT] = { 0 };
	for (int number = 0; number < HS_REGISTER_COUNT; number++) {
		if (wanted >> number & 1 && library.get_reg(&cursor, number, &callers[number]) < 0)
			callers[number] = 0;
	}
	memcpy(step->registers, callers, sizeof(callers));
	step->left_signal_frame = library.is_signal_frame(&cursor) > 0;
	return HS_STEPPED;
}

enum hs_step_result hs_unwinder_step(const struct hs_module *module, struct hs_unwind_step *step)
{
	if (!module || !address_space)
		return HS_STEP_NO_INFO;

	is_in_use = true;
	enum hs_step_result result =
		step_cursor(&(struct target){ .module = module, .step = step });
	is_in_use = false;
	return result;
}
