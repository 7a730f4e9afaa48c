/*
 * preload/stack/cached_stack.h: a stack, remembered as every word that its walk has read.
 *
 * A walk is decided by those words alone, so if they are all still there, it is still the stack.
 * Return addresses would not be enough: with alloca, a saved frame pointer decides where they are.
 */
#pragma once

#include "common/record.h"
#include "preload/base/arch.h"
#include "preload/stack/bounds.h"

enum hs_stack_word_kind {
	HS_WORD_RETURN,      /* A frame. */
	HS_WORD_INTERRUPTED, /* A frame that a signal stopped at this address. */
	HS_WORD_DATA,        /* No frame: a saved fp or sp. */
	HS_WORD_MERGED,      /* A frame as the trace has it, which was read from no place. */
};

struct hs_stack_word {
	uint64_t value; /* As it lies in memory: a return address may be signed. */
	int32_t offset; /* In words from the hook's frame. */
	/*
	 * For a frame: how many entries further on is the fp that an inner frame saved for an outer
	 * one.
	 */
	uint16_t fp_distance;
	uint8_t kind;
	uint8_t sp_distance; /* For a return address: see hs_sp_distance(). */
};

/* Each frame takes a word, and perhaps one for fp and one for an indirect CFA. */
enum {
	HS_MAX_WORDS_PER_FRAME = 3
};

struct hs_cached_stack {
	_Alignas(16) uint16_t slot; /* Its number in the trace. */
	uint8_t function;
	uint8_t end; /* enum hs_stack_end */
	uint16_t depth;
	uint16_t word_count;
	bool has_offsets; /* Otherwise it has only its values, and serves for one event. */
	/*
	 * Some words lie on a stack that is not the thread's own, which the program may have
	 * unmapped.
	 */
	bool leaves_own_stack;
	/*
	 * Innermost first. Each may be read only if all before it have matched. A sentinel follows
	 * them, which cannot match if the outermost frame does, so that verifying needs no count.
	 */
	struct hs_stack_word words[];
};

static inline size_t hs_cached_stack_bytes(size_t word_count)
{
	return sizeof(struct hs_cached_stack) + (word_count + 1) * sizeof(struct hs_stack_word);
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

HS_INLINE uint64_t hs_stack_word_read(const struct hs_stack_word *word,
                                      const struct hs_hook_frame *frame)
{
	return ((const uint64_t *)frame)[word->offset];
}

/* The first word from `word` on that differs from memory: the sentinel, if no other. */
HS_INLINE const struct hs_stack_word *hs_stack_words_verify(const struct hs_stack_word *word,
                                                            const struct hs_hook_frame *frame)
{
	for (;; word += 8) {
#pragma GCC unroll 8
		for (int i = 0; i < 8; i++) {
			if (hs_stack_word_read(&word[i], frame) != word[i].value)
				return &word[i];
		}
	}
}

/* The same on a stack that may be gone. NULL at a word that cannot be read. */
static inline const struct hs_stack_word *
hs_stack_words_verify_within(const struct hs_stack_word *word, const struct hs_hook_frame *frame,
                             struct hs_bounds *bounds)
{
	for (; hs_bounds_allow(bounds, (uintptr_t)((const uint64_t *)frame + word->offset));
	     word++) {
		if (hs_stack_word_read(word, frame) != word->value)
			return word;
	}
	return NULL;
}
