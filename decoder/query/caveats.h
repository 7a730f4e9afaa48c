/*
 * decoder/query/caveats.h: whatever makes an answer less than the whole truth. Every text, JSON
 * document, export and page takes these from here.
 */
#pragma once

#include "decoder/query/state.h"

struct hs_caveat {
	const char *kind; /* As JSON has it. It lives as long as the input. */
	char *text;       /* Whole sentences. */
};

typedef HS_VECTOR(struct hs_caveat) hs_caveats;

/*
 * As far as the input has been played, and then its baseline's. It takes the checksum of each
 * module that has frames.
 */
hs_caveats hs_caveats_of(const struct hs_input *input);

void hs_caveats_free(hs_caveats *caveats);

#define hs_auto_caveats __attribute__((cleanup(hs_caveats_free)))

/* Completes "The process ...", as in "exited with status 0". The caller frees it. */
char *hs_ending_text(const struct hs_ending *ending);
