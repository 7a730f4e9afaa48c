/*
 * decoder/query/profile.h: an input's figures by stack. What is lost and what is resident cost more
 * to find, and are there only if --by names them.
 */
#pragma once

#include "decoder/query/leaks.h"

/*
 * Plays the range, with the peak of what is kept. Call it once, on an input that has
 * HS_INPUT_PROFILE; the input keeps the result. Returns NULL if what --by names cannot be known.
 */
const struct hs_profile *hs_input_profile(struct hs_input *input, struct hs_error *err);

/* Likewise of the baseline. Call it second, so that the input's stacks keep their order. */
const struct hs_profile *hs_input_baseline_profile(struct hs_input *input, struct hs_error *err);

void hs_input_listen_for_profile(struct hs_input *input, struct hs_profile_sites *sites);
