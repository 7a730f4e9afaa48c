/* preload/record/clock.h: the time of events, for the price of a load. */
#pragma once

#include "preload/base/proc.h"

/*
 * Changes at each tick of the kernel's clock, so the time need not be asked for until it does.
 * It is the coarse clock's own word, in the page that the kernel shares with the vDSO. Where that
 * cannot be found it never equals what hs_clock_tick() returns, and each event asks.
 */
extern HS_HIDDEN const volatile uint64_t *hs_tick_word;

/* Equals no tick, so a lane that holds it reads the clock at its next event. */
#define HS_NO_TICK UINT64_MAX

/* Sets the time to 0, and returns it in nanoseconds since 1970. Call in a critical section. */
uint64_t hs_clock_start(void);

/*
 * The list of areas is dear to read, so the search for modules' files shows it to the clock too.
 * Says whether that still lacks its page.
 */
bool hs_clock_look_at_area(const struct hs_area *area);

uint64_t hs_clock_tick(void);
uint64_t hs_clock_now_us(void);
int64_t hs_clock_unix_seconds(void);

/* For a program that has forbidden itself the processor's counter. */
void hs_clock_keep_to_ticks(void);
