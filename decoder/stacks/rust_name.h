/* decoder/stacks/rust_name.h: the short form of a Rust function's name. */
#pragma once

/*
 * Takes a demangled name of either mangling, or one made of DWARF's scopes, and gives a plain path:
 * "<[u8]>::to_vec" becomes "std::slice::to_vec". The caller frees it.
 *
 * NULL if the name is not Rust's, or has nothing that a C++ name could not have.
 */
char *hs_rust_short_name(const char *function);
