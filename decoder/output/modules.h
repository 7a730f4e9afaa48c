/* decoder/output/modules.h: every load of a module, with its verdict and its source of symbols. */
#pragma once

#include "decoder/output/preamble.h"

/* The input has been played. */
void hs_print_modules(const struct hs_printer *out, const struct hs_input *input);
/* A whole document. */
void hs_json_modules(struct hs_json *json, const struct hs_input *input);
