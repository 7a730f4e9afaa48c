/*
 * preload/stack/cached_stack.h: a stack, remembered as every word that its walk has read.
 *
 * A walk is decided by those words alone, so if they are all still there, it is still the stack.
 * Return addresses would not be enough: with alloca, a saved frame pointer decides where they are.
 *
 * A new stack differs from the one before in three words or so. So it may keep only its inner
 * words, and a link to the rest in an older stack, which is likely to be in the processor's cache.
 */
#pragma once

#include "common/record.h"
#include "preload/base/arch.h"
#include "preload/stack/bounds.h"

enum hs_stack_word_kind {
	/* These two repeat the word before with another value, so that verifying needs no count. */
	HS_WORD_END,
	HS_WORD_LINK,
	HS_WORD_DATA,        /* No frame: a saved sp, or what ended the walk. */
	HS_WORD_FP,          /* No frame: a saved fp. */
	HS_WORD_RETURN,      /* A frame. */
	HS_WORD_INTERRUPTED, /* A frame that a signal stopped at this address. */
	HS_WORD_MERGED,      /* A frame as the trace has it, which was read from no place. */
};

struct hs_stack_word {
	uint64_t value; /* As it lies in memory: a return address may be signed. */
	int32_t offset; /* In words from hs_stack_origin(). */
	uint8_t kind;
	uint8_t sp_distance; /* For a return address: see hs_sp_distance(). */
	union {
		/* For a frame: the next HS_WORD_FP outwards was saved by a frame further in. */
		uint16_t passes_fp;
		uint16_t link_distance; /* How many words before this one the stack goes on. */
	};
};

/* Each frame takes a word, and perhaps one for fp and one for an indirect CFA. */
enum {
	HS_MAX_WORDS_PER_FRAME = 3
};

enum {
	HS_SUCCESSOR_BITS = 3
};

struct hs_cached_stack {
	_Alignas(16) uint16_t slot; /* Its number in the trace. */
	uint8_t function;
	uint8_t end; /* enum hs_stack_end */
	uint16_t depth;
	uint16_t word_count; /* Before its end or its link. */
	bool has_offsets;    /* Otherwise it has only its values, and serves for one event. */
	/* It has offsets, and no word on another stack, which the program may have unmapped. */
	bool is_on_own_stack;
	bool has_link;         /* What that leads to has none. */
	bool runs_interpreter; /* See stack/mixed.h. */
	/* The places of the latest stack to come after it, and of others by their call sites. */
	uint16_t latest_successor;
	uint16_t successors[1 << HS_SUCCESSOR_BITS];
	/* Innermost first. Each may be read only if all before it have matched. */
	struct hs_stack_word words[];
};

static inline size_t hs_cached_stack_bytes(size_t word_count)
{
	return sizeof(struct hs_cached_stack) + (word_count + 1) * sizeof(struct hs_stack_word);
}

/* Stacks that share words must count from one place, whatever the depth of their hooks. */
HS_INLINE const uint64_t *hs_stack_origin(bool is_on_own_stack, const struct hs_own_stack *own,
                                          const struct hs_hook_frame *frame)
{
	return is_on_own_stack ? own->top : (const uint64_t *)frame;
}

HS_INLINE const struct hs_stack_word *hs_stack_word_next(const struct hs_stack_word *word)
{
	word++;
	return word->kind == HS_WORD_LINK ? word - word->link_distance : word;
}

HS_INLINE bool hs_stack_word_is_frame(const struct hs_stack_word *word)
{
	return word->kind >= HS_WORD_RETURN;
}

/* A frame's address as the trace has it: one more than where to look it up. */
HS_INLINE uint64_t hs_stack_word_frame(const struct hs_stack_word *word)
{
	uint64_t address =
		word->kind == HS_WORD_MERGED ? word->value : hs_code_address(word->value);
	return address + (word->kind == HS_WORD_INTERRUPTED);
}

/* Words from a return address up to its frame's sp. 0 if too many, or if there is no need. */
HS_INLINE uint8_t hs_sp_distance(uint64_t return_slot, uint64_t sp)
{
	uint64_t words = (sp - return_slot) / sizeof(uint64_t);
	return HS_RETURN_TELLS_SP || words > UINT8_MAX ? 0 : (uint8_t)words;
}

/* Whether the frame whose return address `word` found at `return_slot` surely had this sp. */
HS_INLINE bool hs_stack_word_has_sp(const struct hs_stack_word *word, uint64_t return_slot,
                                    uint64_t sp)
{
	return HS_RETURN_TELLS_SP ||
	       (word->sp_distance && word->sp_distance == hs_sp_distance(return_slot, sp));
}

HS_INLINE const struct hs_stack_word *hs_first_changed_word(const struct hs_stack_word *word,
                                                            const uint64_t *origin)
{
	for (;; word += 8) {
#pragma GCC unroll 8
		for (int i = 0; i < 8; i++) {
			if (origin[word[i].offset] != word[i].value)
				return &word[i];
		}
	}
}

/* The first word from `word` on that differs from memory: the end, if no other. */
HS_INLINE const struct hs_stack_word *hs_stack_words_verify(const struct hs_stack_word *word,
                                                            const uint64_t *origin)
{
	word = hs_first_changed_word(word, origin);
	/* A loop of its own, as its branches go another way than those of the first. */
	return word->kind == HS_WORD_LINK
	               ? hs_first_changed_word(word - word->link_distance, origin)
	               : word;
}

/* The same on a stack that may be gone, and has no link. NULL at a word that cannot be read. */
static inline const struct hs_stack_word *
hs_stack_words_verify_within(const struct hs_stack_word *word, const uint64_t *origin,
                             struct hs_bounds *bounds)
{
	for (; hs_bounds_allow(bounds, (uintptr_t)(origin + word->offset)); word++) {
		if (origin[word->offset] != word->value)
			return word;
	}
	return NULL;
}
