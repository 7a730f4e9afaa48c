/* decoder/query/paths.h: operands that may be traces or folders of them. */
#pragma once

#include "decoder/base/error.h"
#include "decoder/base/vector.h"

typedef HS_VECTOR(char *) hs_path_list;

/* A folder stands for the .hst and .hst.zst files in it, by name. It is an error if it has none. */
bool hs_trace_paths_expand(const hs_word_list *operands, hs_path_list *paths, struct hs_error *err);

bool hs_is_named_as_trace(const char *name);

/* Adds the regular files in `folder` that `wanted` accepts, by name. False with errno set. */
bool hs_path_list_add_folder(hs_path_list *paths, const char *folder,
                             bool (*wanted)(const char *name, const void *context),
                             const void *context);

void hs_path_list_free(hs_path_list *paths);

#define hs_auto_paths __attribute__((cleanup(hs_path_list_free)))
