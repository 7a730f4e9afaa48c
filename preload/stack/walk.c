#include "preload/stack/walk.h"

#include "preload/stack/rule_table.h"
#include "preload/stack/walk_slowly.h"

struct walk {
	const struct hs_hook_frame *frame;
	struct hs_stack_word *next; /* Where the next word goes. */
	unsigned depth;
	bool has_offsets;
	bool leaves_own_stack;
	struct hs_bounds bounds;

	uint64_t sp;
	uint64_t fp_slot;                  /* Where the present frame's fp is; 0 if that is lost. */
	struct hs_stack_word *fp_watchers; /* The first frame whose fp comes from there. */

	/* The first word of the previous stack that the walk has not passed, and its end. */
	const struct hs_stack_word *old;
	const struct hs_stack_word *old_end;
	unsigned old_frames_passed;
};

HS_INLINE int64_t offset_of(const struct hs_hook_frame *frame, uint64_t address)
{
	return (int64_t)(address - (uintptr_t)frame) >> 3;
}

HS_INLINE uint64_t address_of(const struct hs_hook_frame *frame, const struct hs_stack_word *word)
{
	return (uintptr_t)frame + (uint64_t)word->offset * sizeof(uint64_t);
}

/* Leaves room in 32 bits for an offset to be counted from another frame, which is near too. */
HS_INLINE bool is_near(int64_t offset)
{
	return (uint64_t)offset + (1 << 29) < 1 << 30;
}

/* Reads a word and remembers it. */
HS_INLINE bool add_word(struct walk *walk, uint64_t address, enum hs_stack_word_kind kind,
                        uint64_t *value)
{
	if (hs_unlikely(!hs_bounds_allow(&walk->bounds, address)))
		return false;
	int64_t offset = offset_of(walk->frame, address);
	walk->has_offsets &= is_near(offset);
	*value = *(const volatile uint64_t *)address;
	*walk->next++ = (struct hs_stack_word){ .value = *value,
		                                .offset = (int32_t)offset,
		                                .kind = kind,
		                                .sp_distance = hs_sp_distance(address, walk->sp) };
	return true;
}

HS_INLINE void point_watchers_at(struct walk *walk, const struct hs_stack_word *fp_word)
{
	for (struct hs_stack_word *word = walk->fp_watchers; word < walk->next && word < fp_word;
	     word++)
		word->fp_distance = (uint16_t)(fp_word - word);
}

/* Takes the previous stack's words from `walk->old` on, which is the frame just added. */
HS_INLINE void copy_rest(struct walk *walk, const struct hs_walk_request *request)
{
	struct hs_stack_word *joint = --walk->next;
	size_t count = (size_t)(walk->old_end - walk->old);
	const struct hs_stack_word *old = walk->old;

	/* An entry as a vector of four, of which the third is its offset. */
	typedef uint32_t vector
		__attribute__((vector_size(sizeof(struct hs_stack_word)), may_alias));
	const vector shift = { 0, 0,
		               (uint32_t)offset_of(walk->frame, (uintptr_t)request->previous_frame),
		               0 };
#pragma GCC unroll 4
	for (size_t i = 0; i <= count; i++)
		((vector *)joint)[i] = ((const vector *)old)[i] + shift;

	if (joint->fp_distance) {
		struct hs_stack_word *fp_word = joint + joint->fp_distance;
		fp_word->offset = (int32_t)offset_of(walk->frame, walk->fp_slot);
		point_watchers_at(walk, fp_word);
	}
}

/* The first of the previous stack's words beyond `walk->old` that has changed, or its end. */
HS_INLINE const struct hs_stack_word *verify_rest(struct walk *walk,
                                                  const struct hs_hook_frame *old_frame)
{
	const struct hs_stack_word *word = walk->old + 1;

	/* An fp that the frames before saved has moved with them, so only its value must agree. */
	if (walk->old->fp_distance) {
		const struct hs_stack_word *fp_word = walk->old + walk->old->fp_distance;
		while (word < fp_word && hs_stack_word_read(word, old_frame) == word->value)
			word++;
		if (word < fp_word || !walk->fp_slot ||
		    !hs_bounds_allow(&walk->bounds, walk->fp_slot) ||
		    *(const volatile uint64_t *)walk->fp_slot != fp_word->value)
			return word;
		word++;
	}
	return hs_stack_words_verify(word, old_frame);
}

HS_INLINE void pass_old_word(struct walk *walk)
{
	walk->old_frames_passed += walk->old++->kind != HS_WORD_DATA;
}

/*
 * Whether the frame just added, whose return address is at `slot`, starts the previous stack's
 * rest.
 */
HS_INLINE bool meets_previous(struct walk *walk, const struct hs_walk_request *request,
                              uint64_t slot)
{
	const struct hs_hook_frame *old_frame = request->previous_frame;
	while (walk->old < walk->old_end &&
	       (address_of(old_frame, walk->old) < slot || walk->old->kind != HS_WORD_RETURN))
		pass_old_word(walk);
	if (walk->old == walk->old_end || address_of(old_frame, walk->old) != slot ||
	    walk->old->value != walk->next[-1].value ||
	    !hs_stack_word_has_sp(walk->old, slot, walk->sp) || !walk->has_offsets)
		return false;

	const struct hs_cached_stack *previous = request->previous;
	unsigned depth = walk->depth - 1 + previous->depth - walk->old_frames_passed;
	if (depth != request->max_depth &&
	    (depth > request->max_depth || previous->end == HS_STACK_CUT_AT_DEPTH)) {
		walk->old = walk->old_end;
		return false;
	}

	/*
	 * The stacks cannot join before a word that has changed, so each is verified once at most.
	 */
	const struct hs_stack_word *failed = verify_rest(walk, old_frame);
	if (failed == walk->old_end)
		return true;
	while (walk->old < failed)
		pass_old_word(walk);
	return false;
}

enum step {
	STEP_FAILED,
	STEP_NEEDS_REGISTERS,
	STEP_TAKEN
};

/* The kernel has saved the link register beside the address that it interrupted. */
HS_INLINE enum step step_by_link(struct walk *walk, const struct hs_rule *rule,
                                 uint64_t *return_slot)
{
	walk->sp += (uint64_t)rule->cfa_offset;
	*return_slot -= (HS_REGISTER_PC - HS_REGISTER_LINK) * sizeof(uint64_t);
	return hs_bounds_allow(&walk->bounds, *return_slot) ? STEP_TAKEN : STEP_NEEDS_REGISTERS;
}

/* Moves to the caller by `rule`, and `*return_slot` on to the place of the caller's address. */
HS_INLINE enum step step_out(struct walk *walk, const struct hs_rule *rule, uint64_t *return_slot)
{
	if (HS_REGISTER_LINK >= 0 && hs_unlikely(rule->kind == HS_RULE_LINKED))
		return step_by_link(walk, rule, return_slot);

	uint64_t base = walk->sp;
	if (rule->base_is_fp) {
		if (hs_unlikely(!walk->fp_slot))
			return STEP_NEEDS_REGISTERS;
		if (!add_word(walk, walk->fp_slot, HS_WORD_DATA, &base))
			return STEP_FAILED;
		point_watchers_at(walk, walk->next - 1);
	}

	uint64_t cfa = base + (uint64_t)rule->cfa_offset;
	if (hs_unlikely(rule->kind != HS_RULE_PLAIN)) {
		if (!add_word(walk, cfa, HS_WORD_DATA, &cfa))
			return STEP_FAILED;
		cfa += (uint64_t)rule->cfa_addend;
	}

	bool is_signal = rule->kind == HS_RULE_SIGNAL;
	if (hs_unlikely(cfa <= walk->sp && !is_signal))
		return STEP_FAILED;
	*return_slot = (is_signal ? base : cfa) + (uint64_t)rule->return_offset;
	walk->sp = cfa;

	if (rule->fp_fate != HS_FP_KEPT) {
		uint64_t near = rule->fp_fate == HS_FP_SAVED_NEAR_CFA ? cfa : base;
		walk->fp_slot = rule->fp_fate == HS_FP_LOST ? 0 : near + (uint64_t)rule->fp_offset;
		walk->fp_watchers = walk->next;
	}
	return STEP_TAKEN;
}

enum {
	JOINED = -1,
	NEEDS_REGISTERS = -2
};

/* For the frame just added, whose rule leads to no caller. */
HS_INLINE enum hs_stack_end end_at(struct walk *walk, const struct hs_rule *rule)
{
	if (rule->kind == HS_RULE_NO_CODE && walk->depth > 1) {
		walk->next[-1].kind = HS_WORD_DATA;
		walk->depth--;
	}
	return rule->kind == HS_RULE_OUTERMOST ? HS_STACK_WHOLE : HS_STACK_CUT_UNWINDING;
}

/* Returns an enum hs_stack_end, or one of the two above. */
HS_INLINE int walk_frames(struct walk *walk, const struct hs_walk_request *request)
{
	uint64_t slot = (uintptr_t)&walk->frame->return_address;

	for (enum hs_stack_word_kind kind = HS_WORD_RETURN;;) {
		uint64_t address;
		if (!add_word(walk, slot, kind, &address))
			return HS_STACK_CUT_UNWINDING;
		if (hs_unlikely(!address)) {
			walk->next[-1].kind = HS_WORD_DATA;
			return HS_STACK_WHOLE;
		}
		walk->depth++;
		address = hs_code_address(address);

		if (hs_unlikely(kind == HS_WORD_INTERRUPTED)) {
			walk->bounds = hs_bounds_at(request->own_stack, walk->sp);
			walk->leaves_own_stack |= !walk->bounds.is_own_stack;
			address++;
		} else if (meets_previous(walk, request, slot)) {
			return JOINED;
		}

		const struct hs_rule *rule = hs_rule_of(request->lane, address);
		if (hs_unlikely(rule->kind >= HS_RULE_OUTERMOST && rule->kind <= HS_RULE_NO_CODE))
			return end_at(walk, rule);
		if (hs_unlikely(walk->depth == request->max_depth))
			return HS_STACK_CUT_AT_DEPTH;
		if (hs_unlikely(rule->kind == HS_RULE_UNUSUAL))
			return NEEDS_REGISTERS;

		enum step step = step_out(walk, rule, &slot);
		if (hs_unlikely(step != STEP_TAKEN))
			return step == STEP_FAILED ? HS_STACK_CUT_UNWINDING : NEEDS_REGISTERS;
		kind = rule->kind == HS_RULE_SIGNAL ? HS_WORD_INTERRUPTED : HS_WORD_RETURN;
	}
}

HS_INLINE void add_sentinel(struct walk *walk)
{
	walk->has_offsets &= walk->depth > 0;
	if (!walk->has_offsets)
		return;
	const struct hs_stack_word *outermost = walk->next - 1;
	while (outermost->kind == HS_WORD_DATA)
		outermost--;
	*walk->next =
		(struct hs_stack_word){ ~outermost->value, outermost->offset, 0, HS_WORD_DATA, 0 };
}

struct hs_walk_result hs_walk_stack(const struct hs_walk_request *request,
                                    struct hs_cached_stack *stack)
{
	const struct hs_cached_stack *previous = request->previous;
	const struct hs_hook_frame *frame = request->frame;
	bool may_join = previous->has_offsets && !previous->leaves_own_stack &&
	                is_near(offset_of(frame, (uintptr_t)request->previous_frame));
	struct walk walk = {
		.frame = frame,
		.next = stack->words,
		.has_offsets = true,
		.bounds = hs_bounds_at(request->own_stack, (uintptr_t)frame),
		.sp = hs_hook_frame_caller_sp(frame),
		.fp_slot = (uintptr_t)&frame->caller_fp,
		.fp_watchers = stack->words,
		.old = previous->words,
		.old_end = previous->words + (may_join ? previous->word_count : 0),
	};
	walk.leaves_own_stack = !walk.bounds.is_own_stack;

	int end = walk_frames(&walk, request);
	if (hs_unlikely(end == NEEDS_REGISTERS)) {
		hs_walk_slowly(request, stack);
		return (struct hs_walk_result){ previous->depth, stack->word_count };
	}

	struct hs_walk_result result = { .dropped_frames = previous->depth };
	size_t kept_words = 0;
	if (end == JOINED) {
		copy_rest(&walk, request);
		kept_words = (size_t)(walk.old_end - walk.old);
		result.dropped_frames = walk.old_frames_passed;
		walk.depth += previous->depth - walk.old_frames_passed - 1;
		end = previous->end;
	} else {
		add_sentinel(&walk);
	}
	result.new_words = (unsigned)(walk.next - stack->words);

	stack->end = (uint8_t)end;
	stack->depth = (uint16_t)walk.depth;
	stack->word_count = (uint16_t)(result.new_words + kept_words);
	stack->has_offsets = walk.has_offsets;
	stack->leaves_own_stack = walk.leaves_own_stack;
	return result;
}
