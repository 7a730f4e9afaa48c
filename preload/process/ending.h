/* preload/process/ending.h: the END block. Events go on being recorded after it. */
#pragma once

#include "common/process_record.h"

/* Arranges to hear of exit(), after every destructor. Call from the constructor. */
void hs_ending_start(void);

/* Says how the image is about to end; HS_END_NONE takes back an exec. Keeps errno. */
void hs_ending_announce(enum hs_end_reason reason, int status, const char *detail);

/* daemon() forks and ends the parent without passing a hook. Set this around it. */
void hs_ending_expect_after_fork(bool expects);
void hs_ending_after_fork(void);
