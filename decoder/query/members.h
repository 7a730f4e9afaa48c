/* decoder/query/members.h: what an input keeps of each of the traces that it merges. */
#pragma once

#include "decoder/query/state.h"
#include "decoder/replay/merge.h"

struct hs_merge_hooks hs_member_hooks(struct hs_input *input);

/* Takes the names that a packed trace carries, and warns of what it could not see. */
void hs_input_note_opened(struct hs_input *input, const struct hs_replay *replay);

/* Counts the member's caveats, once for each process. */
void hs_input_note_member(struct hs_input *input, const struct hs_input *member);
void hs_input_leave_out(struct hs_input *input, const struct hs_error *err);
