/* preload/hooks/descriptors.h: what the hooks on descriptors share with the one on syscall(). */
#pragma once

#include <stdbool.h>

/* Linux has had it since 5.9, under one number on every processor. */
enum {
	HS_SYS_CLOSE_RANGE = 436
};

bool hs_descriptor_is_ours(int fd);

/* These give the descriptor to pass to the real call: -1 for one of ours, so that it fails. */
int hs_descriptor_as_seen(int fd);
/* These also move ours away from the number that the program wants. */
int hs_prepare_dup(int from, int to);
int hs_prepare_fcntl(int fd, int command, long argument);

/* Takes the result of a real close, and returns it. */
int hs_note_close(int result);

/* These two give the call's result, and set the program's errno. */
int hs_pretend_to_close(int fd);
int hs_close_range(unsigned first, unsigned last, int flags);
