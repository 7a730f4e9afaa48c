/* preload/hooks/signals.h: a snapshot at exit for a server, which is ended by a signal. */
#pragma once

/* Call from the constructor. It does nothing unless such a snapshot has been asked for. */
void hs_signals_start(void);
