/* decoder/output/modules.h: every load of a module, with its verdict and its source of symbols. */
#pragma once

#include "decoder/analysis/names.h"
#include "decoder/output/json.h"
#include "decoder/output/printer.h"

/* The replay has ended. */
void hs_modules_print(const struct hs_printer *out, struct hs_names *names);
void hs_modules_write_json(struct hs_json *json, struct hs_names *names);
