/* decoder/query/followed.h: the sites of a trace, or of a folder's running traces, kept current. */
#pragma once

#include <sys/stat.h>

#include "decoder/query/input.h"

enum {
	HS_MOST_FOLLOWED = 256
};

struct hs_followed_trace {
	char *path;
	struct stat file;
	struct hs_input *input;
	struct hs_profile_sites sites; /* Only the heap's listen. */
	bool has_caught_up; /* It has been read to its end, and can be read on from there. */
	bool is_due;        /* It has not been since the last hs_followed_look(). */
};

/* Set the first two members, and leave the rest zero. */
struct hs_followed {
	struct hs_query *query;
	const char *path; /* Borrowed. */

	bool is_folder;
	HS_VECTOR(struct hs_followed_trace *) traces;
	size_t left_out; /* Running traces beyond HS_MOST_FOLLOWED. */

	/* Private. The folder's files that need no second look, by inode and time of change. */
	struct hs_hash_map passed_over;
};

/* Fails if the path is neither a folder nor a trace in a regular file. Free it even then. */
bool hs_followed_open(struct hs_followed *followed, struct hs_error *err);

/*
 * Makes due what has been recorded by now. In a folder, it takes up new traces and drops those that
 * have ended. A single trace stays until another takes its name.
 */
void hs_followed_look(struct hs_followed *followed);

/* Plays a few milliseconds' worth of each trace that is due. Says whether more is due. */
bool hs_followed_play(struct hs_followed *followed);

void hs_followed_free(struct hs_followed *followed);
