/* preload/process/recorder_pool.h: all recorders, so that memory follows live threads only. */
#pragma once

#include "preload/process/recorder.h"

/* A dead thread's recorder or a new one, idle and not introduced. NULL if out of memory. Aside. */
struct hs_recorder *hs_recorder_pool_take(void);

/* In a forked child: marks every one as nobody's. */
void hs_recorder_pool_free_all(void);
