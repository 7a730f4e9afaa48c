/* decoder/output/address.h: the history of an address, as text and as JSON. */
#pragma once

#include "decoder/analysis/address.h"
#include "decoder/output/preamble.h"

void hs_print_address(const struct hs_printer *out, const struct hs_input *input,
                      const struct hs_address_search *search);
void hs_json_address_members(struct hs_json *json, const struct hs_input *input,
                             const struct hs_address_search *search);
