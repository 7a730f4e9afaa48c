/* decoder/symbols/module.h: what lies behind the handles of symbols.h. For this folder only. */
#pragma once

#include "decoder/base/worker.h"
#include "decoder/symbols/dwarf/debug_info.h"
#include "decoder/symbols/module_files.h"
#include "decoder/symbols/perf_map.h"
#include "decoder/symbols/symbol_table.h"

struct hs_symbols {
	struct hs_search search;
	struct hs_string_pool strings;
	struct hs_hash_map modules; /* By a hash of path and identity. */
	struct hs_frame_list scratch;

	/* For reading ahead; NULL until then. The worker has `aside` to itself. */
	struct hs_worker *worker;
	struct hs_symbols *aside;
};

struct hs_resolved {
	size_t count;
	struct hs_source_frame frames[];
};

/* What packed traces have brought. */
struct hs_answers {
	struct hs_hash_map frames;       /* Offsets to owned struct hs_resolved. */
	struct hs_range_index variables; /* To owned struct hs_variable. */
};

struct hs_lazy_table {
	bool is_read;
	struct hs_symbol_table table;
};

struct hs_symbol_module {
	struct hs_symbols *symbols;
	struct hs_recorded_module recorded;

	bool is_jit;
	struct hs_perf_map_owner jit_owner;
	struct hs_perf_map perf_map;
	/* By offset: the two members of its struct hs_perf_map_span. */
	struct hs_hash_map first_map_bytes;
	struct hs_hash_map last_map_bytes;
	bool has_all_uses;

	/* A copy in `aside`, which the job reads the files into. */
	struct hs_symbol_module *twin;
	struct hs_job job;

	bool has_checked_file;
	bool has_sought_files;
	struct hs_module_files files;
	struct hs_elf_file *mini_debug_info;
	struct hs_lazy_table tables[2]; /* By enum hs_symbol_type. */
	struct hs_debug_info *debug_info;
	bool has_warned;
	bool has_warned_of_damage;
	struct hs_hash_map frames;    /* Offsets to owned struct hs_resolved. */
	struct hs_hash_map variables; /* Symbol numbers to owned struct hs_variable. */

	struct hs_module_verdict packed_verdict; /* Counts if its `packed` is set. */
	struct hs_answers packed;
	bool has_packed_variables;
};

/* A copy for the caller to free. An empty list gives one frame of which nothing is known. */
struct hs_resolved *hs_resolved_new(const struct hs_frame_list *frames);

/* Reads the module's symbols of that type, if that has not been done. */
struct hs_symbol_table *hs_symbol_module_table(struct hs_symbol_module *module,
                                               enum hs_symbol_type type);

/* Whether answers come from the trace: not if the user points to files with better ones. */
bool hs_symbol_module_uses_packed(struct hs_symbol_module *module);
