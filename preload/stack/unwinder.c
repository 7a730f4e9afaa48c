#include "preload/stack/unwinder.h"

#include <dlfcn.h>
#include <libunwind.h>

#include "preload/base/fresh.h"
#include "preload/base/log.h"
#include "preload/stack/cfi_filter.h"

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
	/* libunwind asks for each byte apart, and most lie together. */
	struct hs_range last_segment;
	struct hs_unwind_step *step;
	struct hs_range programs[2]; /* The instructions of the CIE and of the FDE. */
	bool has_info;
	bool has_guessed;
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

/* libunwind's own record of a function begins with where its two programs start and end. */
static void find_programs(struct target *target, const unw_proc_info_t *info)
{
	const unw_word_t *limits = info->unwind_info;
	if (!limits || (size_t)info->unwind_info_size < sizeof(target->programs))
		return;
	for (size_t i = 0; i < HS_COUNT_OF(target->programs); i++, limits += 2) {
		struct hs_range segment = hs_module_readable_at(target->module, limits[0]);
		if (limits[0] < limits[1] && hs_range_holds(segment, limits[1] - 1))
			target->programs[i] = (struct hs_range){ limits[0], limits[1] - limits[0] };
	}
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
	if (HS_CFI_SIGNING_OPCODE != 0 && target->has_info && needs_unwind_info)
		find_programs(target, info);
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

	/*
	 * On aarch64 libunwind looks at the code: first for a signal frame, which we have ruled
	 * out, and again only to guess, when it has failed to follow the unwind data.
	 */
	if (address == target->step->registers[HS_REGISTER_PC]) {
		target->has_guessed |= target->has_info;
		*value = 0;
		return 0;
	}
	if (writes || address % sizeof(*value))
		return -UNW_EINVAL;

	if (!hs_range_holds(target->last_segment, address))
		target->last_segment = hs_module_readable_at(target->module, address);
	if (!target->last_segment.size)
		return target->step->read(address, value, target->step->context) ? 0 : -UNW_EINVAL;
	*value = *(const unw_word_t *)address;
	for (size_t i = 0; HS_CFI_SIGNING_OPCODE != 0 && i < HS_COUNT_OF(target->programs); i++)
		*value = hs_cfi_hide(target->programs[i], HS_CFI_SIGNING_OPCODE, address, *value);
	return 0;
}

static int access_register(unw_addr_space_t space, unw_regnum_t number, unw_word_t *value,
                           int writes, void *argument)
{
	(void)space;
	const struct target *target = argument;
	if (writes || number < 0 || number >= HS_REGISTER_COUNT)
		return -UNW_EBADREG;
	/* A call overwrites it. Only an interrupted frame is looked up at a whole instruction. */
	if (number == HS_REGISTER_LINK && target->step->registers[HS_REGISTER_PC] % 4)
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

static bool is_wanted(const struct hs_unwind_step *step, int number)
{
	return step->wanted_registers >> number & 1 || number == HS_REGISTER_SP ||
	       number == HS_REGISTER_PC;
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
	if (result < 0 || target->has_guessed)
		return HS_STEP_FAILED;
	if (result == 0)
		return HS_STEP_OUTERMOST;

	unw_word_t callers[HS_REGISTER_COUNT] = { 0 };
	for (int number = 0; number < HS_REGISTER_COUNT; number++) {
		int name = number == HS_REGISTER_PC ? UNW_REG_IP : number;
		if (is_wanted(step, number) && library.get_reg(&cursor, name, &callers[number]) < 0)
			callers[number] = 0;
	}
	if (!step->is_made_up)
		callers[HS_REGISTER_PC] = hs_code_address(callers[HS_REGISTER_PC]);
	step->left_signal_frame = HS_SIGNAL_FRAMES_HAVE_CFI && library.is_signal_frame(&cursor) > 0;
	memcpy(step->registers, callers, sizeof(callers));
	return HS_STEPPED;
}

/* The kernel has saved the registers at `saved`, in the order of their numbers. */
static enum hs_step_result leave_signal_frame(struct hs_unwind_step *step, uint64_t saved)
{
	for (int number = 0; number < HS_REGISTER_COUNT; number++, saved += sizeof(uint64_t)) {
		step->registers[number] = 0;
		if (is_wanted(step, number) &&
		    !step->read(saved, &step->registers[number], step->context))
			return HS_STEP_FAILED;
	}
	step->left_signal_frame = true;
	return HS_STEPPED;
}

enum hs_step_result hs_unwinder_step(const struct hs_module *module, struct hs_unwind_step *step)
{
	size_t saved_at = hs_signal_registers_offset(step->registers[HS_REGISTER_PC]);
	if (saved_at)
		return leave_signal_frame(step, step->registers[HS_REGISTER_SP] + saved_at);
	if (!module || !address_space)
		return HS_STEP_NO_INFO;

	is_in_use = true;
	enum hs_step_result result =
		step_cursor(&(struct target){ .module = module, .step = step });
	is_in_use = false;
	return result;
}
