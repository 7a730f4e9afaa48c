/*
 * decoder/symbols/symbols.h: names for addresses, from files that are proved to be the modules.
 *
 * Everything is lazy: no file is opened until a module's verdict or one of its names is asked for,
 * and each answer is worked out once. Nothing here fails; what cannot be known is NULL, and the
 * reason goes to the warner. Handles, frames and strings live until hs_symbols_free(). Strings
 * come from one pool, so equal strings are equal pointers; they are untrusted bytes.
 *
 * Use from one thread.
 */
#pragma once

#include "decoder/symbols/types.h"

/* One serves any number of traces. */
struct hs_symbols;
/* A file as a trace recorded it, whatever the address that it was loaded at. */
struct hs_symbol_module;

struct hs_symbols *hs_symbols_new(const struct hs_symbol_options *options);
void hs_symbols_free(struct hs_symbols *symbols);

struct hs_string_pool *hs_symbols_strings(struct hs_symbols *symbols);

/* Equal paths and identities give the same handle. Cheap: it touches no file. */
struct hs_symbol_module *hs_symbols_module(struct hs_symbols *symbols, const char *path,
                                           const struct hs_identity *identity,
                                           enum hs_module_role role);

/*
 * Stands for the code of a process that lies in no module, which a JIT compiler may have named
 * in /tmp/perf-PID.map. Its "offsets" are the addresses themselves. Never NULL; cheap.
 */
struct hs_symbol_module *hs_symbols_jit_module(struct hs_symbols *symbols,
                                               const struct hs_process_record *process);

/*
 * A compiler may put new code where old code was. These tell such a module, in the order of events,
 * how long its map was when an offset was on a stack, and at last that there are no more events.
 */
void hs_symbol_module_used(struct hs_symbol_module *module, uint64_t offset, uint64_t least_bytes,
                           uint64_t most_bytes);
void hs_symbol_module_end_uses(struct hs_symbol_module *module);

/*
 * Says that names from this module will be asked for. Its files are then checked and indexed on
 * another thread, which changes no answer and no warning.
 */
void hs_symbol_module_read_ahead(struct hs_symbol_module *module);

/* "ok", "changed", "missing" or "unverified". */
const char *hs_module_status_name(enum hs_module_status status);

/* "none", "exported", "functions" or "lines". */
const char *hs_symbol_quality_name(enum hs_symbol_quality quality);

/* Checksums the file and searches for debug files, but reads no DWARF and does not warn. */
const struct hs_module_verdict *hs_symbol_module_verdict(struct hs_symbol_module *module);

/*
 * Is its file changed or missing, with no proved copy to stand in for it? For a file that is as it
 * was, this costs only the checksum.
 */
bool hs_symbol_module_has_changed(struct hs_symbol_module *module);

/*
 * `offset` is a return address minus the load bias; the call before it is what is looked up.
 *  The first use of a module that is changed or missing gives its warning.
 */
struct hs_source_frames hs_symbol_module_resolve(struct hs_symbol_module *module, uint64_t offset);

/*
 * The `function` of the last frame that hs_symbol_module_resolve() would give. Much cheaper where
 * a symbol table covers the address, for no DWARF is read then.
 */
const char *hs_symbol_module_function(struct hs_symbol_module *module, uint64_t offset);

/* The global or static variable that covers `offset` (an address minus the load bias), or NULL. */
const struct hs_variable *hs_symbol_module_variable(struct hs_symbol_module *module,
                                                    uint64_t offset);
