/* decoder/symbols/dwarf/lines.h: one unit's line table. */
#pragma once

#include "decoder/symbols/dwarf/file.h"

struct hs_line_row {
	uint64_t address;
	uint32_t file;
	uint32_t line;
};

struct hs_line_table {
	HS_VECTOR(const char *) files; /* Pooled, by their numbers. */
	HS_VECTOR(struct hs_line_row) rows;
	struct hs_range_index sequences; /* To a pair: the first row, and the one that ends it. */
};

/* What cannot be read is left out. */
struct hs_line_table hs_line_table_read(struct hs_die root);
void hs_line_table_free(struct hs_line_table *table);

/* NULL if there is none. */
const struct hs_line_row *hs_line_table_find(struct hs_line_table *table, uint64_t address);
const char *hs_line_table_file(const struct hs_line_table *table, uint64_t number);
