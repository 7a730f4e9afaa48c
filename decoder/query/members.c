#include "decoder/query/members.h"

#include "decoder/query/caveats.h"
#include "decoder/query/warnings.h"
#include "decoder/symbols/packed.h"

enum {
	/* The caveats count the rest. */
	MOST_WARNED_OF = 5
};

void hs_input_note_opened(struct hs_input *input, const struct hs_replay *replay)
{
	hs_symbols_unpack(input->query->symbols, hs_trace_packing(hs_replay_trace(replay)));
	hs_warn_of_blind_spots(&input->query->warner, replay);
}

static void count_caveat(struct hs_input *input, uint64_t trace_id, const struct hs_caveat *caveat)
{
	const char *text = hs_stacks_string(input->stacks, caveat->text);
	bool is_new;
	hs_hash_map_put(&input->counted_caveats, hs_mix(trace_id) ^ (uintptr_t)text, &is_new);
	if (!is_new)
		return;
	uint64_t *index = hs_hash_map_put(&input->counted_caveats, (uintptr_t)text, &is_new);
	if (is_new) {
		*index = input->member_caveats.count;
		hs_vector_push(&input->member_caveats,
		               { hs_stacks_string(input->stacks, caveat->kind), text, 0 });
	}
	input->member_caveats.items[*index].count++;
}

void hs_input_note_member(struct hs_input *input, const struct hs_input *member)
{
	hs_auto_caveats hs_caveats caveats = hs_caveats_of(member);
	hs_vector_for_each(caveat, &caveats) {
		if (strcmp(caveat->kind, "forked") != 0 &&
		    strcmp(caveat->kind, "dropped_events") != 0)
			count_caveat(input, member->process->trace_id, caveat);
	}
}

void hs_input_leave_out(struct hs_input *input, const struct hs_error *err)
{
	input->left_out_count++;
	input->query->leave_out(input->query, err);
}

static void on_note(void *context, struct hs_replay *member, uint32_t type, const void *fields,
                    size_t size)
{
	(void)member, (void)fields, (void)size;
	((struct hs_input *)context)->has_member_snapshot |= type == HS_NOTE_SNAPSHOT;
}

static void on_opened(void *context, struct hs_replay *member)
{
	hs_replay_listen(member, (struct hs_listener){ context, .other_note = on_note });
	hs_input_note_opened(context, member);
}

static void on_ended(void *context, struct hs_replay *member)
{
	struct hs_input *input = context;
	const struct hs_ending *ending = &member->ending;
	if (input->replay)
		input->replay->has_bypass_note |= hs_replay_is_bypassed(member);
	hs_input_note_member(input, &(struct hs_input){ .flags = input->flags,
	                                                .process = member->process,
	                                                .replay = member,
	                                                .has_ended = true,
	                                                .ending = *ending });
	if ((hs_ending_is_broken(ending) || ending->record.reason == HS_END_STOPPED) &&
	    input->warned_count++ < MOST_WARNED_OF)
		hs_warn_of_ending(&input->query->warner, member);
}

static void on_failed(void *context, const struct hs_error *err)
{
	hs_input_leave_out(context, err);
}

struct hs_merge_hooks hs_member_hooks(struct hs_input *input)
{
	return (struct hs_merge_hooks){ input, on_opened, on_ended, on_failed };
}
