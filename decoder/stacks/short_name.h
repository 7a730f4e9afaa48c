/* decoder/stacks/short_name.h: a function's name as a person would say it. */
#pragma once

/*
 * Drops the return type, template arguments, parameters, qualifiers and inline namespaces of a
 * demangled C++ or Rust name: "std::vector::push_back". The caller frees the result.
 */
char *hs_short_name(const char *function);
