/*
 * common/cfi.h: what a module's call frame information (.eh_frame) says of an address.
 *
 * The terms are those of DWARF 5, section 6.4. The CFA is the stack pointer before the call.
 */
#pragma once

#include "common/address_range.h"

/* The general registers and the program counter, by DWARF's numbers. */
#ifdef __aarch64__
#define HS_CFI_REGISTER_COUNT 33
#else
#define HS_CFI_REGISTER_COUNT 17
#endif

/* Unwind data in this process's memory. */
struct hs_cfi_module {
	uint64_t eh_frame_header; /* 0 if it has none. */
	/* The stretch of the module around the address that can be read; empty if there is none. */
	struct hs_address_range (*readable_at)(const void *context, uint64_t address);
	const void *context;
};

enum hs_cfi_rule_kind {
	HS_CFI_SAME_VALUE,
	HS_CFI_UNDEFINED,
	HS_CFI_OFFSET,         /* Saved at the CFA plus `offset`. */
	HS_CFI_VAL_OFFSET,     /* It is that address itself. */
	HS_CFI_REGISTER,       /* It is register `number` plus `offset`. */
	HS_CFI_EXPRESSION,     /* Saved at the address that `expression` gives. */
	HS_CFI_VAL_EXPRESSION, /* It is that address itself. */
};

struct hs_cfi_rule {
	enum hs_cfi_rule_kind kind;
	uint32_t number;
	int64_t offset;
	struct hs_address_range expression; /* All of it can be read. */
};

/* How to find the caller's value of each register. */
struct hs_cfi_row {
	struct hs_cfi_rule cfa;
	struct hs_cfi_rule registers[HS_CFI_REGISTER_COUNT];
	uint32_t return_register;
	bool is_signal_frame;
	struct hs_address_range function;
};

/*
 * False if the module has no information on the address, or none that makes sense. It reads only
 * the module's own segments. It takes some 16 KiB of stack.
 */
bool hs_cfi_find_row(const struct hs_cfi_module *module, uint64_t address, struct hs_cfi_row *row);

/* The seldom run code that a compiler has moved out of the function; empty if there is none. */
struct hs_address_range hs_cfi_cold_part(const struct hs_cfi_module *module, uint64_t function);

/*
 * These are for a table in no module, which starts at `table` and ends with an entry of length 0.
 * They ask `probe` whether each page of it can be read.
 */
typedef bool hs_cfi_probe(uint64_t address);

bool hs_cfi_find_row_in_table(uint64_t table, hs_cfi_probe *probe, uint64_t address,
                              struct hs_cfi_row *row);

/* From the lowest to the highest address that it describes. */
struct hs_address_range hs_cfi_table_extent(uint64_t table, hs_cfi_probe *probe);
