/* decoder/query/operands.h: opens what the user has named, be it one trace or a whole run. */
#pragma once

#include "decoder/query/input.h"

/*
 * The traces that the words stand for: a folder for those in it, and with --merge a single trace
 * for those of its run that lie beside it.
 */
bool hs_operands_expand(const struct hs_query *query, const hs_word_list *words,
                        hs_path_list *paths, struct hs_error *err);

/* Several are merged, unless the flags have HS_INPUT_ONE_PROCESS. Returns NULL on failure. */
struct hs_input *hs_operands_open(struct hs_query *query, const hs_word_list *words, unsigned flags,
                                  struct hs_error *err);

/* Opens a trace, a folder or a saved report as `input->baseline`. */
bool hs_input_open_baseline(struct hs_input *input, const char *path, struct hs_error *err);

/* As hs_replay_follow(). A merged input also takes the traces that have appeared in its folder. */
bool hs_input_follow(struct hs_input *input);
