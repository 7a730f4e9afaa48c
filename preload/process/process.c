#include "preload/process/process.h"

uint32_t hs_process_generation;
pid_t hs_process_pid;
atomic_bool hs_process_is_untraced;
void (*hs_process_starter)(void);

HS_COLD bool hs_process_start(void)
{
	hs_process_starter();
	return !hs_process_is_untraced;
}
