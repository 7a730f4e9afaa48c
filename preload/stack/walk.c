#include "preload/stack/walk.h"

#include "preload/stack/rule_table.h"
#include "preload/stack/walk_slowly.h"

enum {
	/* A stack with more words of its own takes all, and later ones can link to it. */
	MAX_WORDS_BEFORE_LINK = 12,
	MIN_LINKED_FRAMES = 6,
};

struct walk {
	const struct hs_hook_frame *frame;
	const uint64_t *origin;
	struct hs_stack_word *next; /* Where the next word goes. */
	unsigned depth;
	bool has_offsets;
	bool leaves_own_stack;
	struct hs_bounds bounds;

	uint64_t sp;
	uint64_t fp_slot;                  /* Where the present frame's fp is; 0 if that is lost. */
	struct hs_stack_word *fp_watchers; /* The first frame whose fp comes from there. */

	/* The first word of the previous stack that the walk has not passed, or NULL. */
	const struct hs_stack_word *old;
	unsigned old_frames_passed;
};

HS_INLINE int64_t offset_of(const uint64_t *origin, uint64_t address)
{
	return (int64_t)(address - (uintptr_t)origin) >> 3;
}

/* Leaves room in 32 bits for an offset to be counted from another place, which is near too. */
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
	int64_t offset = offset_of(walk->origin, address);
	walk->has_offsets &= is_near(offset);
	*value = *(const volatile uint64_t *)address;
	*walk->next++ = (struct hs_stack_word){ .value = *value,
		                                .offset = (int32_t)offset,
		                                .kind = kind,
		                                .sp_distance = hs_sp_distance(address, walk->sp) };
	return true;
}

/* The frames since fp was last saved have passed it on to the one that needs it. */
HS_INLINE void mark_watchers(struct walk *walk, const struct hs_stack_word *end)
{
	for (struct hs_stack_word *word = walk->fp_watchers; word < end; word++)
		word->passes_fp = true;
}

HS_INLINE void pass_old_word(struct walk *walk)
{
	walk->old_frames_passed += hs_stack_word_is_frame(walk->old);
	walk->old = hs_stack_word_next(walk->old);
}

/*
 * The first of the previous stack's words beyond `walk->old` that has changed, or its end. An fp
 * that the frames before saved has moved with them, so only its value must agree.
 */
HS_INLINE const struct hs_stack_word *verify_rest(struct walk *walk)
{
	const struct hs_stack_word *word = walk->old;
	if (word->passes_fp) {
		for (; word->kind != HS_WORD_FP; word = hs_stack_word_next(word)) {
			if (walk->origin[word->offset] != word->value)
				return word;
		}
		if (!walk->fp_slot || !hs_bounds_allow(&walk->bounds, walk->fp_slot) ||
		    *(const volatile uint64_t *)walk->fp_slot != word->value)
			return word;
	}
	word = hs_stack_word_next(word);
	return word->kind == HS_WORD_END ? word : hs_stack_words_verify(word, walk->origin);
}

/*
 * Whether the frame just added, whose return address is at `slot`, starts the previous stack's
 * rest.
 */
HS_INLINE bool meets_previous(struct walk *walk, const struct hs_walk_request *request,
                              uint64_t slot)
{
	if (!walk->old)
		return false;
	const struct hs_stack_word *added = walk->next - 1;
	while (walk->old->kind != HS_WORD_END &&
	       (walk->old->offset < added->offset || walk->old->kind != HS_WORD_RETURN))
		pass_old_word(walk);
	if (walk->old->value != added->value || walk->old->offset != added->offset ||
	    walk->old->kind == HS_WORD_END || !hs_stack_word_has_sp(walk->old, slot, walk->sp) ||
	    !walk->has_offsets || walk->leaves_own_stack)
		return false;

	const struct hs_cached_stack *previous = request->previous;
	unsigned depth = walk->depth - 1 + previous->depth - walk->old_frames_passed;
	if (depth != request->max_depth &&
	    (depth > request->max_depth || previous->end == HS_STACK_CUT_AT_DEPTH)) {
		walk->old = NULL;
		return false;
	}

	/* No join can come before a word that has changed, so each is verified once at most. */
	const struct hs_stack_word *failed = verify_rest(walk);
	if (failed->kind == HS_WORD_END)
		return true;
	while (walk->old != failed)
		pass_old_word(walk);
	return false;
}

/*
 * Puts the previous stack's words from `walk->old` on in place of the frame just added. Returns the
 * first of them that is left to a link, or NULL.
 */
HS_INLINE const struct hs_stack_word *take_rest(struct walk *walk,
                                                const struct hs_walk_request *request,
                                                const struct hs_cached_stack *stack)
{
	const struct hs_cached_stack *previous = request->previous;
	const struct hs_stack_word *old = walk->old;
	struct hs_stack_word *next = walk->next - 1;

	if (old->passes_fp) {
		mark_watchers(walk, next);
		for (; old->kind != HS_WORD_FP; old = hs_stack_word_next(old))
			*next++ = *old;
		*next = *old;
		next++->offset = (int32_t)offset_of(walk->origin, walk->fp_slot);
	} else {
		*next++ = *old;
	}
	/* A link leads backwards, so these are the words before the previous stack's own. */
	for (old = hs_stack_word_next(old); previous->has_link && old >= previous->words;
	     old = hs_stack_word_next(old))
		*next++ = *old;

	bool links = request->may_link && old->kind != HS_WORD_END &&
	             next - stack->words <= MAX_WORDS_BEFORE_LINK &&
	             previous->depth - walk->old_frames_passed >= MIN_LINKED_FRAMES;
	while (!links && old->kind != HS_WORD_END)
		*next++ = *old++;
	walk->next = next;
	return links ? old : NULL;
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
		if (!add_word(walk, walk->fp_slot, HS_WORD_FP, &base))
			return STEP_FAILED;
		mark_watchers(walk, walk->next - 1);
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

HS_INLINE void add_last_word(struct walk *walk, const struct hs_stack_word *linked)
{
	struct hs_stack_word *last = walk->next;
	*last = (struct hs_stack_word){ .kind = linked ? HS_WORD_LINK : HS_WORD_END,
		                        .link_distance = linked ? (uint16_t)(last - linked) : 0 };
	if (!walk->has_offsets)
		return;
	/* A saved fp would not do, as a later stack may have that in another place. */
	const struct hs_stack_word *repeated = last - 1;
	while (!hs_stack_word_is_frame(repeated))
		repeated--;
	last->value = ~repeated->value;
	last->offset = repeated->offset;
}

HS_COLD static void count_from_frame(struct hs_cached_stack *stack, const uint64_t *origin,
                                     const struct hs_hook_frame *frame)
{
	uint32_t shift = (uint32_t)offset_of(origin, (uintptr_t)frame);
	for (size_t i = 0; i <= stack->word_count; i++)
		stack->words[i].offset = (int32_t)((uint32_t)stack->words[i].offset - shift);
}

struct hs_walk_result hs_walk_stack(const struct hs_walk_request *request,
                                    struct hs_cached_stack *stack)
{
	const struct hs_cached_stack *previous = request->previous;
	const struct hs_hook_frame *frame = request->frame;
	struct walk walk = {
		.frame = frame,
		.next = stack->words,
		.has_offsets = true,
		.bounds = hs_bounds_at(request->own_stack, (uintptr_t)frame),
		.sp = hs_hook_frame_caller_sp(frame),
		.fp_slot = (uintptr_t)&frame->caller_fp,
		.fp_watchers = stack->words,
		.old = previous->is_on_own_stack ? previous->words : NULL,
	};
	walk.leaves_own_stack = !walk.bounds.is_own_stack ||
	                        !is_near(offset_of(request->own_stack->top, (uintptr_t)frame));
	walk.origin = hs_stack_origin(!walk.leaves_own_stack, request->own_stack, frame);

	int end = walk_frames(&walk, request);
	if (hs_unlikely(end == NEEDS_REGISTERS)) {
		hs_walk_slowly(request, stack);
		return (struct hs_walk_result){ previous->depth, stack->word_count };
	}

	struct hs_walk_result result = { previous->depth, (unsigned)(walk.next - stack->words) };
	const struct hs_stack_word *linked = NULL;
	if (end == JOINED) {
		result = (struct hs_walk_result){ walk.old_frames_passed, result.new_words - 1 };
		linked = take_rest(&walk, request, stack);
		walk.depth += previous->depth - walk.old_frames_passed - 1;
		end = previous->end;
	}
	walk.has_offsets &= walk.depth > 0;
	add_last_word(&walk, linked);

	*stack = (struct hs_cached_stack){
		.end = (uint8_t)end,
		.depth = (uint16_t)walk.depth,
		.word_count = (uint16_t)(walk.next - stack->words),
		.has_offsets = walk.has_offsets,
		.is_on_own_stack = walk.has_offsets && !walk.leaves_own_stack,
		.has_link = linked != NULL,
	};
	if (hs_unlikely(!stack->is_on_own_stack))
		count_from_frame(stack, walk.origin, frame);
	return result;
}
