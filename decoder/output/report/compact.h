/* decoder/output/report/compact.h: sites with each frame written once. json.md has the form. */
#pragma once

#include "decoder/output/json/json.h"
#include "decoder/profile/ranking.h"

/* The member "compact_sites". The rows are stacks. */
void hs_json_compact_sites(struct hs_json *json, struct hs_stacks *stacks,
                           const struct hs_ranking *ranking);
