#include "preload/stack/generated.h"

#include "preload/base/pages.h"
#include "preload/base/symbols.h"

/* Beyond this many tables at once, further code is left to its frame pointers. */
enum {
	MAX_TABLES = 1 << 16
};

struct table {
	uint64_t start;
	struct hs_address_range code;
};

static struct table *tables;
static size_t table_count;

/* V8 generates its built-in functions when it is compiled, and they lie in its module. */
static const struct hs_loaded_module *_Atomic v8;

bool hs_generated_has_v8(void)
{
	return v8 != NULL;
}

void hs_generated_follow_module(const struct hs_loaded_module *module, bool is_loaded)
{
	if (!is_loaded) {
		v8 = module == v8 ? NULL : v8;
	} else if (!v8) {
		const struct hs_dynamic_symbols symbols = hs_symbols_of(module->link_map);
		if (hs_symbols_find(&symbols, "_ZN2v87Isolate10GetCurrentEv", NULL))
			v8 = module;
	}
}

static struct table *table_at(uint64_t start)
{
	for (size_t i = table_count; i-- > 0;) {
		if (tables[i].start == start)
			return &tables[i];
	}
	return NULL;
}

struct hs_address_range hs_generated_add_table(uint64_t table)
{
	if (!tables)
		tables = hs_pages_take(MAX_TABLES * sizeof(*tables));
	if (!tables || table_count == MAX_TABLES)
		return (struct hs_address_range){ 0 };

	tables[table_count] =
		(struct table){ table, hs_cfi_table_extent(table, hs_sys_is_readable) };
	/* Another thread may fork at any moment. */
	atomic_signal_fence(memory_order_seq_cst);
	return tables[table_count++].code;
}

struct hs_address_range hs_generated_remove_table(uint64_t table)
{
	struct table *found = table_at(table);
	if (!found)
		return (struct hs_address_range){ 0 };
	const struct hs_address_range code = found->code;
	*found = tables[table_count - 1];
	atomic_signal_fence(memory_order_seq_cst);
	table_count--;
	return code;
}

bool hs_may_be_code(const struct hs_loaded_module *module, uint64_t address)
{
	if (!module)
		return hs_sys_is_readable(hs_align_down(address, sizeof(uint64_t)));

	for (uint32_t i = 0; i < module->note.segment_count; i++) {
		const struct hs_segment *segment = &module->note.segments[i];
		if (segment->flags & PF_X &&
		    address - module->note.bias - segment->address < segment->size)
			return true;
	}
	return false;
}

/* The frame pointer leads to the caller's, and the return address lies just above that. */
static struct hs_cfi_row frame_pointer_row(void)
{
	const int64_t word = sizeof(uint64_t);
	return (struct hs_cfi_row){
		.cfa = { HS_CFI_REGISTER, HS_REGISTER_FP, .offset = 2 * word },
		.registers = { [HS_REGISTER_FP] = { HS_CFI_OFFSET, .offset = -2 * word },
		               [HS_REGISTER_PC] = { HS_CFI_OFFSET, .offset = -word } },
		.return_register = HS_REGISTER_PC,
	};
}

bool hs_generated_find_row(const struct hs_loaded_module *module, uint64_t address,
                           struct hs_cfi_row *row)
{
	for (size_t i = table_count; i-- > 0;) {
		if (hs_range_holds(tables[i].code, address) &&
		    hs_cfi_find_row_in_table(tables[i].start, hs_sys_is_readable, address, row))
			return true;
	}
	if ((module && module != v8) || !hs_may_be_code(module, address))
		return false;
	*row = frame_pointer_row();
	return true;
}
